#pragma once

#include <memory>

#include "format/archive.hpp"
#include "summary/readout.hpp"
#include "summary/truncated/stack_merge.hpp"
#include "summary/update.hpp"

namespace streampca::detail {

/// What the truncated solver knows about the scatter matrix, A^T A + E, in scaled units.
struct Truncation {
  /// A = Sigma V^T: orthogonal rows.
  Matrix kept;
  /// Omega E, where E is the sum of all that was dropped (Tropp et al. 2019).
  Matrix sketch;
  /// The trace of E.
  double dropped = 0;
  /// A guess at V E V^T: a direction admitted late has missed its share of what was dropped before.
  Matrix arrears;
  /// No stack has lost a row.
  bool exact = true;
};

/// Ross/Brand merges: each block is stacked under the kept directions, and the strongest `rank` remain.
class TruncatedSolver {
 public:
  TruncatedSolver(Index n_features, Index n_components, Index rank);

  void decay(double factor);
  /// Overwrites z.
  void absorb(MatrixRef z, const Update& update);
  void merge(TruncatedSolver other, const Vector& between, const Update& update);

  /// Rows F, in the input's units, with F^T F = the kept scatter; and the reverse.
  [[nodiscard]] Matrix factor() const;
  void set_factor(const Matrix& rows);

  [[nodiscard]] Readout read(const ReadRequest& request) &&;

  /// What is loaded must agree with `last`, the latest update.
  void transfer(Archive& archive, const Update& last);

 private:
  void rescale(const Vector& scale, double total);
  void restore_orthogonality();
  void absorb_scaled(const ConstMatrixRef& z, const Update& update, bool ages);
  /// The share of its energy that each of the merged directions keeps.
  [[nodiscard]] Vector survival(const MergedStack& merged, const ConstMatrixRef& z) const;

  Index n_components_;
  Index rank_;
  /// Omega: fixed random rows, shared between copies.
  std::shared_ptr<const Matrix> test_vectors_;
  Truncation state_;
  Vector scale_;
  /// The strongest direction that the last merge rejected, or zeros.
  Vector challenger_;
};

/// The reported pairs with their error estimates.
Readout read_truncation(Truncation state, const Matrix& test_vectors, const ReadRequest& request);

}  // namespace streampca::detail
