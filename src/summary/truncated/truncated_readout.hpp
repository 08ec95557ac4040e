#pragma once

#include "summary/truncated/truncated_solver.hpp"

namespace streampca::detail {

/// The first `count` pairs, with their error estimates.
Readout read_truncated(const Plan& plan, TruncatedState state, const Totals& totals, Index count);

}  // namespace streampca::detail
