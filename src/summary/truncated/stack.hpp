#pragma once

#include <cstdint>

#include "rows/centred_block.hpp"
#include "summary/truncated/policy.hpp"

namespace streampca::detail {

/// The stack S = [A; Z]: the kept directions, which are orthogonal, above the new rows.
struct Stack {
  const Matrix& kept;
  /// The squared lengths of the rows of A.
  Vector kept_energy;
  const CentredBlock& fresh;
  /// The reported directions, and the sum of all that was dropped before.
  Index n_components = 0;
  double dropped = 0;
  bool single_precision = false;

  [[nodiscard]] Index rows() const { return kept.rows() + fresh.rows(); }
  [[nodiscard]] double total() const { return kept_energy.sum() + fresh.total(); }

  /// For directions of about this energy: the digits with which Z may choose U, and enter the result.
  [[nodiscard]] Digits digits_for_choice(const Vector& energy) const;
  [[nodiscard]] Digits digits_for_result(const Vector& energy) const;

  /// out = coefficients S
  void combine(MatrixRef out, const ConstMatrixRef& coefficients, Digits digits) const;
  /// S itself.
  [[nodiscard]] Temporary<double> whole() const;
};

/// The strongest directions of a stack, as U^T S with U orthonormal. Whatever U is, their scatter never
/// exceeds the stack's: that is why no variance is ever overstated.
struct MergedStack {
  /// Orthogonal rows, strongest first, and their squared lengths.
  Matrix rows;
  Vector energy;
  /// U^T
  Matrix left;
  /// Cosines between the new directions (rows) and the old ones (columns).
  Matrix overlap;
  /// Omega S^T and Omega S^T S, for the test vectors Omega.
  Matrix tested;
  Matrix sketch;

  /// U is square, as in a rank-one update, so the rows hold all of S. The last two are then left empty.
  [[nodiscard]] bool is_complete() const { return left.rows() == left.cols(); }
};

struct MergeRequest {
  /// Directions to return.
  Index rank = 0;
  const Matrix& tests;
  std::uint64_t seed = 0;
  Policy policy;
};

/// A small stack is decomposed whole (Brand's update); a large one by probing, in time linear in its rows.
MergedStack merge_stack(const Stack& stack, const MergeRequest& request);

/// Whether products in floats with rows of energy `fresh` leave the k-th value, and all that is lost, intact.
inline bool floats_resolve(const Vector& energy, Index k, double fresh, double lost, double total) {
  // Floats move a row of U^T Z by about 1e-7 |Z|. That must stay far below the k-th singular value, and its
  // effect on the total far below what is lost, which is found by subtraction.
  return energy.size() >= k && fresh > 1e-200 && energy(k - 1) >= 1e-5 * fresh && lost >= 1e-3 * total;
}

inline Vector inverse_lengths(const Vector& energy) { return reciprocal_or_zero(energy.cwiseSqrt()); }

}  // namespace streampca::detail
