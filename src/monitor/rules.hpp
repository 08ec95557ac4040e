#pragma once

#include <streampca/monitor.hpp>

// What both monitors share.
namespace streampca::detail {

/// Throws InvalidInput for options that are wrong whatever the model.
void validate(const MonitorOptions& options);

/// Extends or ends the run of rows over a limit, and raises the check's alarm if the run is long enough.
inline void count_toward_alarm(Check& check, Index& run, const MonitorOptions& options) {
  run = check.over_limit() ? run + 1 : 0;
  check.alarm = run >= options.consecutive;
}

}  // namespace streampca::detail
