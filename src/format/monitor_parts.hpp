#pragma once

#include "format/archive.hpp"
#include "monitor/monitor_state.hpp"

// What both kinds of monitor are made of. `d` is the number of sensors.
namespace streampca::detail {

void serialize(Archive& archive, MonitorOptions& options);
void serialize(Archive& archive, FreezeDetector& freezes, Index d);
void serialize(Archive& archive, std::shared_ptr<const Frame>& frame, Index d);
void serialize(Archive& archive, Trail& trail, const Frame& frame);
void serialize(Archive& archive, Track& track, const Frame& frame);
/// All but its options.
void serialize(Archive& archive, MonitorState& state);

}  // namespace streampca::detail
