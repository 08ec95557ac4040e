#pragma once

#include <optional>

#include <streampca/adaptive_monitor.hpp>

#include "monitor/freeze_detector.hpp"

namespace streampca::detail {

struct AdaptiveCounters {
  Index over_limit = 0;
  /// Quiet rows still to pass before learning goes on.
  Index hold = 0;
  Index since_refresh = 0;
};

struct AdaptiveState {
  AdaptiveOptions adaptive;
  /// The caller's rule for gaps. The learner always imputes.
  Missing missing = Missing::reject;
  IncrementalPCA learner;
  /// Empty during the warm-up.
  std::optional<Monitor> monitor = std::nullopt;
  /// It has no sensors until the first row.
  FreezeDetector freezes = {};
  AdaptiveCounters counters = {};

  /// Room, so that an ordinary step allocates nothing. It is no part of the state.
  Vector row = {};
  FreezeDetector next_freezes = {};
};

/// Throws InvalidInput for options that no monitor can work with.
void validate(const Options& options, const AdaptiveOptions& adaptive);

/// A monitor that falls back to three moments where Jackson-Mudholkar does not hold.
Monitor monitor_for(const Model& model, MonitorOptions options);

}  // namespace streampca::detail
