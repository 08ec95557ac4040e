#pragma once

#include "summary/truncated/stack.hpp"

namespace streampca::detail {

/// A direction that is weak in every block but strong in total never outweighs a kept one. So the last spare
/// directions, the scouts, age by how much more the `challenger`, the last block's best reject, would have
/// gained from this block. Returns the share of its energy that each of the first `rank` directions keeps.
Vector surviving_shares(const MergedStack& merged, const Stack& stack, const Vector& challenger, Index rank,
                        Index k);

}  // namespace streampca::detail
