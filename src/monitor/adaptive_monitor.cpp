#include <algorithm>
#include <cmath>
#include <utility>

#include <streampca/adaptive_monitor.hpp>

#include "base/access.hpp"
#include "base/message.hpp"
#include "monitor/adaptive_state.hpp"
#include "rows/input.hpp"
#include "summary/options.hpp"

namespace streampca {
namespace detail {
namespace {

/// Rows are learned up to this many times as far out as the limit. If an alarm stopped the learning, the
/// variances would shrink, and a slow drift would lock the alarm on.
constexpr double learned_excess = 1.75;

Options learner_options(const AdaptiveState& state, Index width) {
  const double rows = std::min(static_cast<double>(state.adaptive.warmup), state.half_life());
  Options options = for_sensors(state.options, width, rows);
  options.missing = Missing::impute;  // a frozen sensor is learned as a gap, whatever the caller's own rule
  options.half_life = state.half_life();
  return options;
}

/// Lets the edition take effect, if the homework has made one. Nothing is allocated or freed.
void collect(AdaptiveState& state) {
  Homework& homework = state.study->done();
  state.counters.due = 0;
  if (std::exchange(homework.is_collected, true) || !homework.edition) {
    return;
  }
  MonitorState& monitor = Access::data(state.monitor);
  MonitorState& next = homework.edition->monitor;
  std::swap(monitor.rules, next.rules);
  if (homework.edition->is_retrained()) {
    monitor.usual = next.usual;
    std::swap(monitor.track, next.track);
    std::swap(monitor.room, next.room);
    std::swap(state.working, homework.edition->working);
  }
  state.is_split = state.is_split && monitor.rules.detector != nullptr;
  state.drift.swap(homework.edition->drift);
  state.warming_up = false;
}

void hand_over(AdaptiveState& state) {
  collect(state);
  Homework& homework = state.study->done();
  std::swap(state.lesson, homework.lesson);
  state.lesson.size = state.counters.early = 0;
  homework.current = Access::data(state.monitor).rules;
  homework.is_collected = false;
  state.counters.due = state.lesson.rows.rows();
  state.study->start();
}

/// Scores `state.row`, masks its frozen sensors, and says whether it may be learned.
bool judge(AdaptiveState& state, Step& result) {
  MonitorState& monitor = Access::data(state.monitor);
  const Detector* detector = monitor.rules.detector.get();
  monitor.row = state.row;
  const Index frozen = monitor.freezes.mask(state.row);
  if (frozen > 0 && !state.is_split) {
    state.working = monitor.track;
  }
  state.is_split = frozen > 0 && detector != nullptr;
  double excess = 0;
  static_cast<Check&>(result) = monitor.judge(excess);
  const std::optional<Index> patience = state.adaptive.stuck_after;
  result.stuck_sensor = patience ? monitor.freezes.stuck_for(*patience) : std::nullopt;
  result.alarm = result.alarm || result.stuck_sensor.has_value();

  // The working sensors go on being learned, so the model is still current when a frozen one is repaired.
  if (frozen > 0 && detector != nullptr && std::isfinite(excess)) {
    excess = detector->score(monitor.row = state.row, monitor.usual, state.working, monitor.room).excess;
  } else if (frozen > 0 && detector == nullptr) {
    Check check;
    monitor.rules.measure(MatrixView::row_major(state.row.data(), 1, state.row.size()), {&check, 1});
    excess = check.index;
  }
  if (state.warming_up) {
    return std::isfinite(excess);
  }
  Index& hold = state.counters.hold;
  if (excess > (detector != nullptr ? learned_excess : 1)) {
    hold = result.alarm || detector != nullptr ? state.adaptive.hold_off : hold;
    return false;
  }
  if (hold > 0) {
    --hold;
    return false;
  }
  if (detector != nullptr) {
    monitor.usual.add((frozen > 0 ? state.working : monitor.track).level, std::exp2(-1 / state.half_life()));
  }
  return true;
}

void learn(AdaptiveState& state, bool is_scoring) {
  AdaptiveCounters& counters = state.counters;
  state.lesson.add(state.row, counters.unlearned > 0);
  counters.unlearned = 0;
  const bool ends_warmup = ++counters.learned == state.adaptive.warmup && state.warming_up;
  if (ends_warmup || counters.early + state.lesson.size >= state.lesson.rows.rows()) {
    hand_over(state);
    if (!is_scoring && counters.learned >= state.adaptive.warmup) {  // the next row needs a model
      collect(state);
      scratch_of_this_thread();
    }
  }
}

/// A bad row throws before the first change to the state.
Step advance(AdaptiveState& state, const Input& input) {
  input.announce(0);
  const bool has_gaps = input.read(0, 1, state.row.data());
  if (state.counters.due == 1) {
    collect(state);
  } else if (state.counters.due > 1) {
    --state.counters.due;
  }
  MonitorState& monitor = Access::data(state.monitor);
  const bool is_scoring = monitor.rules.statistics != nullptr;
  monitor.freezes.observe(state.row, state.warming_up);
  Step result;
  result.warming_up = state.warming_up;
  result.n_missing = has_gaps ? state.row.array().isNaN().count() : 0;
  result.learned = (!is_scoring || judge(state, result)) && !state.row.array().isNaN().all() &&
                   !(has_gaps && state.options.missing == Missing::skip_row);
  if (result.learned) {
    learn(state, is_scoring);
  } else {
    ++state.counters.unlearned;
  }
  result.drift = state.drift.lpNorm<Eigen::Infinity>();
  result.stalled = state.counters.unlearned >= longest_lesson;
  return result;
}

}  // namespace

void Study::work(void* subject) noexcept {
  auto& homework = *static_cast<Homework*>(subject);
  homework.edition.reset();
  try {
    homework.tutor.absorb(homework.lesson);
    homework.edition = homework.tutor.edit(homework.current);
  } catch (const std::exception&) {  // that must not end the monitoring: the last rules stay
    homework.edition.reset();
  }
  homework.current = {};
}

double AdaptiveState::half_life() const {
  return options.half_life.value_or(static_cast<double>(std::max<Index>(500, adaptive.warmup)));
}

void AdaptiveState::begin(Index width, std::optional<IncrementalPCA> learner) {
  const Options learning = learner_options(*this, width);
  require(learning.n_components.value_or(1) <= width, "n_components is ", learning.n_components.value_or(1),
          ", but the data has only ", width, " features; it must not exceed them");
  Lesson empty(std::min(adaptive.refresh, longest_lesson), width);
  study = StudyHandle({{adaptive, learner.value_or(IncrementalPCA(learning))}, empty});
  lesson = std::move(empty);
  drift.setZero(width);
  row.resize(width);
  warming_up = true;
  counters = {};
}

void validate(const Options& options, const AdaptiveOptions& adaptive) {
  validate(for_sensors(options, 1, 1));
  validate(adaptive.monitor);
  const Index k = options.n_components.value_or(1);
  require(adaptive.warmup - 2 >= k, "warmup is ", adaptive.warmup,
          "; it must exceed n_components by at least 2");
  require(options.n_components || options.variance_fraction || adaptive.warmup >= fewest_training_rows,
          "warmup is ", adaptive.warmup, "; a limit needs at least ", fewest_training_rows, " rows");
  require(options.half_life.value_or(static_cast<double>(k)) >= static_cast<double>(k), "half_life is ",
          options.half_life.value_or(0), "; control limits need it to be at least n_components");
  require(adaptive.refresh >= 1, "refresh is ", adaptive.refresh, "; it must be at least 1");
  require(adaptive.hold_off >= 0, "hold_off is ", adaptive.hold_off, "; it must not be negative");
  require(adaptive.stuck_after.value_or(2) >= 2, "stuck_after must be at least 2");
}

AdaptiveMonitor Access::wrap(AdaptiveState state) {
  AdaptiveMonitor monitor;
  *monitor.state_ = std::move(state);
  return monitor;
}

const AdaptiveState& Access::data(const AdaptiveMonitor& monitor) { return *monitor.state_; }

}  // namespace detail

using detail::Access;
using detail::AdaptiveState;

AdaptiveMonitor::AdaptiveMonitor() : AdaptiveMonitor({.missing = Missing::impute}) {}
AdaptiveMonitor::AdaptiveMonitor(const Options& options, const AdaptiveOptions& adaptive)
    : state_(std::make_unique<AdaptiveState>(AdaptiveState{options, adaptive})) {
  detail::validate(options, adaptive);
}
AdaptiveMonitor::AdaptiveMonitor(const AdaptiveMonitor& other)
    : state_(std::make_unique<AdaptiveState>(*other.state_)) {}
AdaptiveMonitor::AdaptiveMonitor(AdaptiveMonitor&& other) noexcept = default;
AdaptiveMonitor& AdaptiveMonitor::operator=(const AdaptiveMonitor& other) {
  return *this = AdaptiveMonitor(other);
}
AdaptiveMonitor& AdaptiveMonitor::operator=(AdaptiveMonitor&& other) noexcept = default;
AdaptiveMonitor::~AdaptiveMonitor() = default;

Step AdaptiveMonitor::step(const MatrixView& row) {
  const Index width = n_features() > 0 ? n_features() : (row.is_vector ? row.rows : row.cols);
  const detail::Input input("step", row, width, options().missing != Missing::reject);
  detail::require(input.rows() == 1 && width > 0, "step: there are ", input.rows(),
                  " rows; give one at a time");
  if (n_features() > 0) {
    return detail::advance(*state_, input);
  }
  AdaptiveState started{options(), adaptive_options()};
  started.begin(width);
  detail::MonitorState& monitor = Access::data(started.monitor);
  monitor = {.options = adaptive_options().monitor, .freezes = detail::FreezeDetector::for_sensors(width)};
  monitor.make_room();
  const Step result = detail::advance(started, input);
  *state_ = std::move(started);
  return result;
}

void AdaptiveMonitor::relearn(Meanwhile meanwhile) {
  if (meanwhile == Meanwhile::keep_scoring && Access::data(state_->monitor).rules.statistics) {
    state_->begin(n_features());
  } else {
    *state_ = AdaptiveState{options(), adaptive_options()};
  }
}

AdaptiveMonitor AdaptiveMonitor::without_raw_rows() const {
  AdaptiveState state = *state_;
  if (state.study) {
    detail::Homework& homework = state.study->done();
    homework.tutor.absorb(state.lesson);
    homework.tutor.forget_raw_rows();
    state.lesson.rows.setZero();
    state.lesson.size = 0;
    state.counters.early += state_->lesson.size;
    state.monitor = state.monitor.without_raw_rows();
    state.is_split = false;
  }
  return Access::wrap(std::move(state));
}

bool AdaptiveMonitor::warming_up() const { return state_->warming_up; }
Index AdaptiveMonitor::n_features() const { return state_->drift.size(); }
const Options& AdaptiveMonitor::options() const { return state_->options; }
const AdaptiveOptions& AdaptiveMonitor::adaptive_options() const { return state_->adaptive; }
std::vector<double> AdaptiveMonitor::drift() const { return {state_->drift.begin(), state_->drift.end()}; }

IncrementalPCA AdaptiveMonitor::estimator() const {
  if (!state_->study) {
    return IncrementalPCA(detail::learner_options(*state_, 1));
  }
  IncrementalPCA learner = state_->study->done().tutor.learner;
  learner.partial_fit(state_->lesson.rows.topRows(state_->lesson.size));
  return learner;
}

const Monitor& AdaptiveMonitor::monitor() const {
  detail::require(Access::data(state_->monitor).rules.statistics != nullptr,
                  "monitor: there is no model until the warm-up is over");
  return state_->monitor;
}

}  // namespace streampca
