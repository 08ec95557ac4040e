#pragma once

#include "summary/plan.hpp"
#include "summary/truncated/stack.hpp"

// A sparse block has far more rows than a dense one of the same cost. So it is merged through products with
// Z^T Z, and nothing as long as its rows is formed.
namespace streampca::detail {

struct SparseMerge {
  /// A lower bound on the stack's scatter matrix, as orthogonal rows, strongest first.
  Matrix rows;
  /// Of the first k; see `Bound`.
  Vector residuals;
  /// Omega Z^T Z
  Matrix tested;
  /// How often the block was read.
  std::int64_t passes = 0;
};

bool suits_sparse_merge(const Stack& stack, Index rank);

/// Empty if products with a scatter matrix keep too few digits of the weakest value or of the loss.
std::optional<SparseMerge> merge_sparse(const Stack& stack, const Plan& plan, const Matrix& tests,
                                        std::uint64_t seed);

}  // namespace streampca::detail
