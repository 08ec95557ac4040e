#pragma once

#include "summary/truncated/stack.hpp"

namespace streampca::detail {

/// Subspace iteration on a stack. A pass takes U = orth(S [V, probes]), then the strongest part of U^T S.
MergedStack merge_by_probing(const Stack& stack, const MergeRequest& request);

}  // namespace streampca::detail
