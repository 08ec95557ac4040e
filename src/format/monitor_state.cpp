#include "base/access.hpp"
#include "format/objects.hpp"
#include "monitor/adaptive_state.hpp"

namespace streampca::detail {
namespace {

/// A limit may be infinite, which a checkpoint holds as the largest double.
void serialize_limit(Archive& archive, std::optional<double>& limit) {
  constexpr double largest = std::numeric_limits<double>::max();
  std::optional<double> stored = limit ? std::optional(std::min(*limit, largest)) : std::nullopt;
  archive.field(stored);
  if (archive.loading()) {
    limit = stored == largest ? std::numeric_limits<double>::infinity() : stored;
  }
}

void serialize(Archive& archive, AdaptiveOptions& options) {
  MonitorOptions& limits = options.monitor;
  archive.fields(options.warmup, options.refresh, options.hold_off, options.stuck_after, limits.confidence,
                 limits.consecutive);
  serialize_limit(archive, limits.t2_limit);
  serialize_limit(archive, limits.spe_limit);
  archive.enumeration(limits.spe_method, 2);
}

void serialize(Archive& archive, AdaptiveState& state) {
  serialize(archive, state.adaptive);
  archive.field(state.missing);
  detail::serialize(archive, state.learner);
  Index width = state.freezes.n_sensors();
  bool ready = state.monitor.has_value();
  archive.fields(width, ready, state.counters.over_limit, state.counters.hold, state.counters.since_refresh);
  for (Vector* vector :
       {&state.freezes.last, &state.freezes.run, &state.freezes.readings, &state.freezes.changes}) {
    archive.field(*vector, width);
  }
  Model model = state.monitor ? state.monitor->model() : Model();
  if (ready) {
    detail::serialize(archive, model);
  }
  if (archive.loading()) {
    const IncrementalPCA& learner = state.learner;
    validate(learner.options(), state.adaptive);
    archive.check((learner.n_features() == width || learner.n_features() == 0) &&
                      (!ready || model.n_features() == width) && learner.options().missing == Missing::impute,
                  "parts that do not belong together");
    state.monitor = ready ? std::optional(monitor_for(model, state.adaptive.monitor)) : std::nullopt;
  }
}

}  // namespace

void serialize(Archive& archive, AdaptiveMonitor& monitor) {
  if (archive.loading()) {
    AdaptiveState state;
    serialize(archive, state);
    monitor = Access::wrap(std::move(state));
  } else {
    serialize(archive, const_cast<AdaptiveState&>(Access::data(monitor)));
  }
}

}  // namespace streampca::detail
