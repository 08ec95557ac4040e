#pragma once

#include "summary/truncated/stack_merge.hpp"
#include "summary/truncated/truncated_solver.hpp"

namespace streampca::detail {

/// In the stack, a kept direction carries its past and every other direction none, although what was dropped
/// lies almost evenly in all of them. That tilts a strong newcomer towards the spare directions. If one has
/// entered the first `n_components`, this chooses the directions again with the even part taken off the past.
void untilt_newcomers(MergedStack& merged, const Stack& stack, const Truncation& before,
                      const Matrix& test_vectors, Index n_components);

}  // namespace streampca::detail
