#include <algorithm>

#include <streampca/adaptive_monitor.hpp>

#include "base/access.hpp"
#include "base/message.hpp"
#include "monitor/freeze_detector.hpp"
#include "monitor/validate.hpp"
#include "rows/input.hpp"

namespace streampca {
namespace detail {
namespace {

void validate(const Options& options, const AdaptiveOptions& adaptive) {
  detail::validate(adaptive.monitor);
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

/// A frozen sensor is learned as a gap, whatever the caller's own rule for gaps.
Options learner_options(Options options, const AdaptiveOptions& adaptive) {
  options.missing = Missing::impute;
  options.half_life = options.half_life.value_or(static_cast<double>(std::max<Index>(500, adaptive.warmup)));
  return options;
}

MatrixView view_of(const Vector& row) { return MatrixView::row_major(row.data(), 1, row.size()); }

}  // namespace

class AdaptiveState {
 public:
  AdaptiveState(const Options& options, const AdaptiveOptions& adaptive)
      : adaptive_(adaptive), missing_(options.missing), learner_(learner_options(options, adaptive)) {
    validate(options, adaptive);
  }

  [[nodiscard]] const IncrementalPCA& learner() const { return learner_; }
  [[nodiscard]] const std::optional<Monitor>& monitor() const { return monitor_; }

  Step step(const MatrixView& view) {
    const Index width = row_.size() > 0 ? row_.size() : (view.is_vector ? view.rows : view.cols);
    const Input input("step", view, width, missing_ != Missing::reject);
    require(input.rows() == 1 && width > 0, "step: there are ", input.rows(), " rows; give one at a time");
    if (row_.size() > 0) {
      return advance(input);
    }
    AdaptiveState started = *this;
    started.row_.resize(width);
    started.freezes_ = FreezeDetector(width);
    const Step result = started.advance(input);
    *this = std::move(started);
    return result;
  }

  void relearn() {
    Options options = learner_.options();
    options.missing = missing_;
    *this = AdaptiveState(options, adaptive_);
  }

  void dissolve_rows() {
    learner_ = learner_.without_raw_rows();
    freezes_.forget_readings();
  }

  void transfer(Archive& archive) {
    MonitorOptions& limits = adaptive_.monitor;
    archive.fields(adaptive_.warmup, adaptive_.refresh, adaptive_.hold_off, adaptive_.stuck_after,
                   limits.confidence, limits.consecutive);
    transfer_limit(archive, limits.t2_limit);
    transfer_limit(archive, limits.spe_limit);
    archive.enumeration(limits.spe_method, SpeMethod::jackson_mudholkar);
    archive.enumeration(missing_, Missing::impute);
    Access::transfer(archive, learner_);
    Index width = row_.size();
    bool ready = monitor_.has_value();
    archive.fields(width, ready, counters_.over_limit, counters_.hold, counters_.since_refresh);
    freezes_.transfer(archive, width);
    Model model = monitor_ ? monitor_->model() : Model();
    if (ready) {
      Access::transfer(archive, model);
    }
    if (archive.loading()) {
      validate(learner_.options(), adaptive_);
      archive.check((learner_.n_features() == width || learner_.n_features() == 0) &&
                        (!ready || model.n_features() == width) &&
                        learner_.options().missing == Missing::impute,
                    "parts that do not belong together");
      row_.resize(width);
      monitor_ = ready ? std::optional(Monitor(model, limits)) : std::nullopt;
    }
  }

 private:
  struct Counters {
    Index over_limit = 0;
    /// Quiet rows still to pass before learning goes on.
    Index hold = 0;
    Index since_refresh = 0;
  };

  /// A limit may be infinite, which a checkpoint holds as the largest double.
  static void transfer_limit(Archive& archive, std::optional<double>& limit) {
    constexpr double largest = std::numeric_limits<double>::max();
    std::optional<double> stored = limit ? std::optional(std::min(*limit, largest)) : std::nullopt;
    archive.field(stored);
    if (archive.loading()) {
      limit = stored == largest ? std::numeric_limits<double>::infinity() : stored;
    }
  }

  /// Whatever can throw happens before the first change to the state.
  Step advance(const Input& input) {
    const bool has_gaps = input.read(0, 1, row_.data());
    Step result;
    result.warming_up = !monitor_;
    Counters counters = counters_;
    next_freezes_ = freezes_;
    next_freezes_.observe(row_, result.warming_up);
    const bool may_learn = !monitor_ || judge(*monitor_, result, counters);
    result.learned = may_learn && !(has_gaps && missing_ == Missing::skip_row);
    if (result.learned) {
      learn(counters);
    }
    std::swap(freezes_, next_freezes_);
    counters_ = counters;
    return result;
  }

  /// Scores the row, masks its frozen sensors, and says whether it may be learned.
  bool judge(Monitor& monitor, Step& result, Counters& counters) {
    Check check;
    monitor.check_into(view_of(row_), {&check, 1});
    static_cast<Check&>(result) = check;
    counters.over_limit = check.over_limit() ? counters.over_limit + 1 : 0;
    result.stuck_sensor =
        adaptive_.stuck_after ? next_freezes_.stuck_for(*adaptive_.stuck_after) : std::nullopt;
    result.alarm = counters.over_limit >= adaptive_.monitor.consecutive || result.stuck_sensor.has_value();

    // The working sensors go on being learned, so the model is still current when a frozen one is repaired.
    if (next_freezes_.mask(row_)) {
      monitor.check_into(view_of(row_), {&check, 1});
    }
    if (check.over_limit()) {
      counters.hold = result.alarm ? adaptive_.hold_off : counters.hold;
      return false;
    }
    const bool held = counters.hold > 0;
    counters.hold -= held ? 1 : 0;
    return !held;
  }

  void learn(Counters& counters) {
    if (++counters.since_refresh < (monitor_ ? adaptive_.refresh : adaptive_.warmup)) {
      learner_.partial_fit(view_of(row_));
      return;
    }
    IncrementalPCA learner = learner_;
    learner.partial_fit(view_of(row_));
    const Model model = learner.model();
    monitor_ = Monitor(monitor_ ? model.aligned_to(monitor_->model()) : model, adaptive_.monitor);
    learner_.partial_fit(view_of(row_));  // not the copy, which has none of the reserved memory
    counters.since_refresh = 0;
  }

  AdaptiveOptions adaptive_;
  Missing missing_;
  IncrementalPCA learner_;
  std::optional<Monitor> monitor_;
  FreezeDetector freezes_;
  Counters counters_;
  // Scratch, so that an ordinary step allocates nothing.
  Vector row_;
  FreezeDetector next_freezes_;
};

void Access::transfer(Archive& archive, AdaptiveMonitor& monitor) { monitor.state_->transfer(archive); }

}  // namespace detail

AdaptiveMonitor::AdaptiveMonitor() : AdaptiveMonitor({.n_components = 1}) {}
AdaptiveMonitor::AdaptiveMonitor(const Options& options, const AdaptiveOptions& adaptive)
    : state_(std::make_unique<detail::AdaptiveState>(options, adaptive)) {}
AdaptiveMonitor::AdaptiveMonitor(const AdaptiveMonitor& other)
    : state_(std::make_unique<detail::AdaptiveState>(*other.state_)) {}
AdaptiveMonitor::AdaptiveMonitor(AdaptiveMonitor&& other) noexcept = default;
AdaptiveMonitor& AdaptiveMonitor::operator=(const AdaptiveMonitor& other) {
  return *this = AdaptiveMonitor(other);
}
AdaptiveMonitor& AdaptiveMonitor::operator=(AdaptiveMonitor&& other) noexcept = default;
AdaptiveMonitor::~AdaptiveMonitor() = default;

Step AdaptiveMonitor::step(const MatrixView& row) { return state_->step(row); }
void AdaptiveMonitor::relearn() { state_->relearn(); }
AdaptiveMonitor AdaptiveMonitor::without_raw_rows() const {
  AdaptiveMonitor copy = *this;
  copy.state_->dissolve_rows();
  return copy;
}
bool AdaptiveMonitor::warming_up() const { return !state_->monitor(); }
const IncrementalPCA& AdaptiveMonitor::estimator() const { return state_->learner(); }

const Monitor& AdaptiveMonitor::monitor() const {
  const std::optional<Monitor>& monitor = state_->monitor();
  if (!monitor) {
    throw InvalidInput("monitor: there is no model until the warm-up is over");
  }
  return *monitor;
}

}  // namespace streampca
