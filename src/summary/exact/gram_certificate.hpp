#pragma once

#include "format/archive.hpp"
#include "linalg/matrix.hpp"

namespace streampca::detail {

/// A proven lower bound on the scatter matrix C. While the data stays small against it, rounding in a Gram
/// matrix cannot disturb any reported singular value. Rows only add to C, so the proof is rarely repeated.
class GramCertificate {
 public:
  GramCertificate() = default;
  explicit GramCertificate(Index n_features) : feature_floors_(Vector::Zero(n_features)) {}

  /// Whether a scatter matrix with this diagonal is safe as a Gram matrix.
  [[nodiscard]] bool covers(const Vector& diagonal) const;

  /// Tries to prove a bound on the first `count` eigenvalues. With `count` = d the bound holds in any units.
  bool renew(const Matrix& lower, Index count);

  void decay(double factor);
  void transfer(Archive& archive, Index n_features);

 private:
  /// lambda_k(C) >= this
  double eigenvalue_floor_ = 0;
  /// C >= diag(these)
  Vector feature_floors_;
};

}  // namespace streampca::detail
