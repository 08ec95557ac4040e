#pragma once

#include "linalg/triangle.hpp"

namespace streampca::detail {

/// A proven lower bound on the scatter matrix C. While the data stays small against it, rounding in a Gram
/// matrix cannot disturb any reported singular value. Rows only add to C, so the proof is rarely repeated.
struct GramCertificate {
  /// The last eigenvalue that matters is at least this.
  double eigenvalue_floor = 0;
  /// C >= diag(these), unless there are none.
  Vector feature_floors;

  /// Whether a scatter matrix with this diagonal is safe as a Gram matrix.
  [[nodiscard]] bool covers(const Vector& diagonal) const;

  /// Tries to prove a bound on the first `count` eigenvalues. With `count` = d the bound holds in any units.
  bool renew(const Triangle& scatter, Index count);

  void decay(double factor) {
    eigenvalue_floor *= factor;
    feature_floors *= factor;
  }
};

}  // namespace streampca::detail
