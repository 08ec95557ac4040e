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
  /// The digits with which Z may enter the result.
  Digits digits = Digits::full;

  [[nodiscard]] Index rows() const { return kept.rows() + fresh.rows(); }
  [[nodiscard]] double total() const { return kept_energy.sum() + fresh.total(); }

  /// out = coefficients S
  void combine(MatrixRef out, const ConstMatrixRef& coefficients) const;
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
};

struct MergeRequest {
  /// Directions to return, and how many of them the caller reports.
  Index rank = 0;
  Index n_components = 0;
  const Matrix& tests;
  std::uint64_t seed = 0;
  Policy policy;
};

/// A small stack is decomposed whole (Brand's update); a large one by probing, in time linear in its rows.
MergedStack merge_stack(const Stack& stack, const MergeRequest& request);

inline Vector inverse_lengths(const Vector& energy) { return reciprocal_or_zero(energy.cwiseSqrt()); }

}  // namespace streampca::detail
