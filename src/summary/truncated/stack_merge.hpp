#pragma once

#include <cstdint>

#include "linalg/matrix.hpp"

namespace streampca::detail {

/// The stack S = [A; Z]: the kept directions, which are orthogonal, above the new rows.
struct Stack {
  ConstMatrixRef kept;
  ConstMatrixRef fresh;
  /// The squared lengths of the rows of A and Z.
  Vector kept_energy;
  Vector fresh_energy;

  [[nodiscard]] Index rows() const { return kept.rows() + fresh.rows(); }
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
  std::uint64_t seed = 0;
};

/// A small stack is decomposed whole (Brand's update); a large one by probing, in time linear in its rows.
MergedStack merge_stack(const Stack& stack, const Matrix& test_vectors, const MergeRequest& request,
                        Workspace& workspace);

}  // namespace streampca::detail
