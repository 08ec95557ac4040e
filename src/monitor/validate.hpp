#pragma once

#include <streampca/monitor.hpp>

namespace streampca::detail {

/// Throws InvalidInput for options that are wrong whatever the model.
void validate(const MonitorOptions& options);

}  // namespace streampca::detail
