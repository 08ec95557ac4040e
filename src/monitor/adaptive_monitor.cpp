#include <algorithm>

#include <streampca/adaptive_monitor.hpp>

#include "base/access.hpp"
#include "base/message.hpp"
#include "monitor/adaptive_state.hpp"
#include "monitor/rules.hpp"
#include "rows/input.hpp"

namespace streampca {
namespace detail {
namespace {

AdaptiveState fresh_state(const Options& options, const AdaptiveOptions& adaptive) {
  Options learning = options;
  learning.missing = Missing::impute;  // a frozen sensor is learned as a gap, whatever the caller's own rule
  learning.half_life = options.half_life.value_or(static_cast<double>(std::max<Index>(500, adaptive.warmup)));
  AdaptiveState state{adaptive, options.missing, IncrementalPCA(learning)};
  validate(options, adaptive);
  return state;
}

MatrixView view_of(const Vector& row) { return MatrixView::row_major(row.data(), 1, row.size()); }

/// Scores the row, masks its frozen sensors, and says whether it may be learned.
bool judge(AdaptiveState& state, Step& result, AdaptiveCounters& counters) {
  const AdaptiveOptions& options = state.adaptive;
  Check check;
  state.monitor->check_into(view_of(state.row), {&check, 1});
  count_toward_alarm(check, counters.over_limit, options.monitor);
  static_cast<Check&>(result) = check;
  result.stuck_sensor =
      options.stuck_after ? state.next_freezes.stuck_for(*options.stuck_after) : std::nullopt;
  result.alarm = result.alarm || result.stuck_sensor.has_value();

  // The working sensors go on being learned, so the model is still current when a frozen one is repaired.
  if (state.next_freezes.mask(state.row)) {
    state.monitor->check_into(view_of(state.row), {&check, 1});
  }
  if (check.over_limit()) {
    counters.hold = result.alarm ? options.hold_off : counters.hold;
    return false;
  }
  const bool held = counters.hold > 0;
  counters.hold -= held ? 1 : 0;
  return !held;
}

/// A model that cannot be read or gives no limits must not end the monitoring: the last ones stay.
void refresh(AdaptiveState& state) {
  try {
    const Model model = state.learner.model();
    state.monitor = state.monitor ? Monitor(model.aligned_to(state.monitor->model()), state.adaptive.monitor)
                                  : monitor_for(model, state.adaptive.monitor);
  } catch (const Error&) {
    return;
  }
}

/// A bad row throws before the first change to the state.
Step advance(AdaptiveState& state, const Input& input) {
  input.announce(0);
  const bool has_gaps = input.read(0, 1, state.row.data());
  Step result;
  result.warming_up = !state.monitor;
  AdaptiveCounters counters = state.counters;
  state.next_freezes = state.freezes;
  state.next_freezes.observe(state.row, result.warming_up);
  const bool may_learn = !state.monitor || judge(state, result, counters);
  result.learned =
      may_learn && !(has_gaps && state.missing == Missing::skip_row) && !state.row.array().isNaN().all();
  if (result.learned) {
    state.learner.partial_fit(view_of(state.row));
    if (++counters.since_refresh >= (state.monitor ? state.adaptive.refresh : state.adaptive.warmup)) {
      refresh(state);
      counters.since_refresh = 0;
    }
  }
  std::swap(state.freezes, state.next_freezes);
  state.counters = counters;
  return result;
}

}  // namespace

void validate(const Options& options, const AdaptiveOptions& adaptive) {
  validate(adaptive.monitor);
  require(options.n_components || options.variance_fraction,
          "AdaptiveMonitor needs n_components or variance_fraction");
  const Index k = options.n_components.value_or(1);
  require(adaptive.warmup - 2 >= k, "warmup is ", adaptive.warmup,
          "; it must exceed n_components by at least 2");
  require(options.half_life.value_or(static_cast<double>(k)) >= static_cast<double>(k), "half_life is ",
          options.half_life.value_or(0), "; control limits need it to be at least n_components");
  require(adaptive.refresh >= 1, "refresh is ", adaptive.refresh, "; it must be at least 1");
  require(adaptive.hold_off >= 0, "hold_off is ", adaptive.hold_off, "; it must not be negative");
  require(adaptive.stuck_after.value_or(2) >= 2, "stuck_after must be at least 2");
}

Monitor monitor_for(const Model& model, MonitorOptions options) {
  try {
    return Monitor(model, options);
  } catch (const InvalidInput&) {
    options.spe_method = SpeMethod::three_moment;
    return Monitor(model, options);
  }
}

AdaptiveMonitor Access::wrap(AdaptiveState state) {
  AdaptiveMonitor monitor;
  *monitor.state_ = std::move(state);
  return monitor;
}

const AdaptiveState& Access::data(const AdaptiveMonitor& monitor) { return *monitor.state_; }

}  // namespace detail

using detail::AdaptiveState;

AdaptiveMonitor::AdaptiveMonitor() : AdaptiveMonitor({.n_components = 1}) {}
AdaptiveMonitor::AdaptiveMonitor(const Options& options, const AdaptiveOptions& adaptive)
    : state_(std::make_unique<AdaptiveState>(detail::fresh_state(options, adaptive))) {}
AdaptiveMonitor::AdaptiveMonitor(const AdaptiveMonitor& other)
    : state_(std::make_unique<AdaptiveState>(*other.state_)) {}
AdaptiveMonitor::AdaptiveMonitor(AdaptiveMonitor&& other) noexcept = default;
AdaptiveMonitor& AdaptiveMonitor::operator=(const AdaptiveMonitor& other) {
  return *this = AdaptiveMonitor(other);
}
AdaptiveMonitor& AdaptiveMonitor::operator=(AdaptiveMonitor&& other) noexcept = default;
AdaptiveMonitor::~AdaptiveMonitor() = default;

Step AdaptiveMonitor::step(const MatrixView& row) {
  const Index known = state_->freezes.n_sensors();
  const Index width = known > 0 ? known : (row.is_vector ? row.rows : row.cols);
  const detail::Input input("step", row, width, state_->missing != Missing::reject);
  detail::require(input.rows() == 1 && width > 0, "step: there are ", input.rows(),
                  " rows; give one at a time");
  state_->row.resize(width);
  if (known > 0) {
    return detail::advance(*state_, input);
  }
  AdaptiveState started = *state_;
  started.freezes = detail::FreezeDetector::for_sensors(width);
  const Step result = detail::advance(started, input);
  *state_ = std::move(started);
  return result;
}

void AdaptiveMonitor::relearn() {
  Options options = state_->learner.options();
  options.missing = state_->missing;
  *state_ = detail::fresh_state(options, state_->adaptive);
}

AdaptiveMonitor AdaptiveMonitor::without_raw_rows() const {
  const AdaptiveState& state = *state_;
  return detail::Access::wrap(AdaptiveState{state.adaptive, state.missing, state.learner.without_raw_rows(),
                                            state.monitor, state.freezes.without_readings(), state.counters});
}

bool AdaptiveMonitor::warming_up() const { return !state_->monitor; }
const IncrementalPCA& AdaptiveMonitor::estimator() const { return state_->learner; }

const Monitor& AdaptiveMonitor::monitor() const {
  if (!state_->monitor) {
    throw InvalidInput("monitor: there is no model until the warm-up is over");
  }
  return *state_->monitor;
}

}  // namespace streampca
