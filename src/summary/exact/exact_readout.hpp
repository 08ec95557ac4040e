#pragma once

#include "summary/exact/exact_solver.hpp"
#include "summary/readout.hpp"

namespace streampca::detail {

Readout read_exact(const ExactState& state, const Totals& totals, const ReadRequest& request);

}  // namespace streampca::detail
