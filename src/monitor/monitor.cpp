#include <algorithm>
#include <cmath>

#include <streampca/monitor.hpp>

#include "base/access.hpp"
#include "base/message.hpp"
#include "model/tiles.hpp"
#include "monitor/monitor_state.hpp"

namespace streampca {
namespace {

using detail::Access;
using detail::MonitorState;
using detail::require;

detail::Matrix read_whole(const detail::Input& input, Index width) {
  detail::Matrix rows(input.rows(), width);
  input.announce(0);
  input.read(0, input.rows(), rows.data());
  return rows;
}

/// Through a detector, a row at a time.
void follow_rows(MonitorState& state, const detail::Input& input, std::span<Check> results) {
  for (Index i = 0; i < input.rows(); ++i) {
    if (i % 256 == 0) {
      input.announce(i);
    }
    input.read(i, 1, state.row.data());
    if (i + 1 == input.rows()) {
      input.announce(input.rows());
    }
    double excess = 0;
    state.freezes.observe(state.row, false);
    results[static_cast<std::size_t>(i)] = state.judge(excess);
  }
}

/// Each statistic is taken relative to its own row's limit, so rows with gaps count fairly.
double calibrated(double limit, const std::vector<Check>& checks, double Check::* statistic,
                  double Check::* own_limit, double confidence) {
  std::vector<double> ratios;
  for (const Check& check : checks) {
    if (check.*own_limit > 0 && std::isfinite(check.*own_limit)) {
      ratios.push_back(check.*statistic / check.*own_limit);
    }
  }
  const double ratio = ratios.empty() ? 0 : detail::quantile_of(std::move(ratios), confidence);
  return ratio > 0 ? limit * ratio : limit;
}

}  // namespace

Monitor Access::wrap(MonitorState state) {
  Monitor monitor;
  *monitor.state_ = std::move(state);
  return monitor;
}

const MonitorState& Access::data(const Monitor& monitor) { return *monitor.state_; }
MonitorState& Access::data(Monitor& monitor) { return *monitor.state_; }

Monitor::Monitor() : state_(std::make_unique<MonitorState>()) {}
Monitor::Monitor(const Model& model, const MonitorOptions& options) : Monitor() {
  detail::validate(options);
  *state_ = {options, detail::Rules::textbook(model, options)};
}
Monitor::Monitor(const Monitor& other) : state_(std::make_unique<MonitorState>(*other.state_)) {}
Monitor::Monitor(Monitor&& other) noexcept = default;
Monitor& Monitor::operator=(const Monitor& other) { return *this = Monitor(other); }
Monitor& Monitor::operator=(Monitor&& other) noexcept = default;
Monitor::~Monitor() = default;

Monitor Monitor::trained_on(const MatrixView& normal_rows, const MonitorOptions& options) {
  detail::validate(options);
  const Index width = normal_rows.cols;
  detail::Matrix rows = read_whole(detail::Input("trained_on", normal_rows, width, true), width);
  const Index usable = width > 0 ? (!rows.array().isNaN()).rowwise().any().count() : 0;
  require(usable >= detail::fewest_training_rows, "trained_on: there are ", usable,
          " rows with readings; a limit needs at least ", detail::fewest_training_rows);
  detail::FreezeDetector freezes = detail::FreezeDetector::for_sensors(width);
  for (const auto row : rows.rowwise()) {
    freezes.observe(row, true);
  }
  detail::remove_glitches(rows);
  IncrementalPCA pca(detail::for_sensors({.missing = Missing::impute}, width, static_cast<double>(usable)));
  pca.partial_fit(rows);
  Monitor monitor(pca.model(), options);
  if (!detail::has_limits_by_hand(options)) {
    const detail::Training training = detail::train(rows, options.confidence, std::nullopt);
    freezes.last.setZero();
    freezes.run.setZero();
    monitor.state_->freezes = std::move(freezes);
    monitor.state_->adopt(training.detector, training.usual);
  }
  return monitor;
}

const Model& Monitor::model() const {
  require(state_->rules.statistics != nullptr, "this Monitor is empty; get one from Monitor::trained_on");
  return state_->rules.statistics->model();
}
double Monitor::t2_limit() const { return state_->rules.t2_limit; }
double Monitor::spe_limit() const { return state_->rules.spe_limit; }
const MonitorOptions& Monitor::options() const { return state_->options; }
Monitor Monitor::without_raw_rows() const { return Access::wrap(state_->without_raw_rows()); }

void Monitor::check_into(const MatrixView& x, std::span<Check> results) {
  const detail::Input input = model_input("check", x, Access::data(model()));
  require(input.rows() == std::ssize(results), "check: there are ", input.rows(), " rows, but room for ",
          results.size(), " results");
  if (state_->rules.detector == nullptr) {
    state_->rules.measure(x, results);
    input.announce(input.rows());
    for (Check& result : results) {
      state_->count_toward_alarm(result);
    }
  } else if (input.rows() == 1) {
    follow_rows(*state_, input, results);
  } else {  // aside, as a later row may be refused
    MonitorState next = *state_;
    follow_rows(next, input, results);
    *state_ = std::move(next);
  }
}

Contributions Monitor::contributions(const MatrixView& row) const {
  const detail::ModelData& data = Access::data(model());
  const detail::Rules& rules = state_->rules;
  const detail::Input input = model_input("contributions", row, data);
  require(input.rows() == 1, "contributions: there are ", input.rows(), " rows; give one at a time");
  const detail::Tile tile(0, 1, data);
  read_scaled(input, data, tile);
  Contributions parts = rules.statistics->contributions(tile.rows(), rules.t2_limit, rules.spe_limit);
  if (rules.detector) {
    const detail::Vector readings = read_whole(input, data.n_features());
    const detail::Vector blame =
        state_->freezes.ends_with(readings) ? state_->track.blame : rules.detector->blame_for(readings);
    detail::Vector::Map(parts.combined.data(), blame.size()) =
        readings.array().isNaN().select(0.0, blame / state_->usual.limit());
  }
  return parts;
}

void Monitor::calibrate(const MatrixView& x) {
  const double confidence = state_->options.confidence;
  const detail::Input input = model_input("calibrate", x, Access::data(model()));
  const double needed = std::ceil(1 / (1 - confidence) - 1e-6);
  require(static_cast<double>(input.rows()) >= needed, "calibrate: there are ", input.rows(),
          " rows; confidence ", confidence, " needs at least ", needed);
  detail::Rules& rules = state_->rules;
  std::vector<Check> checks(static_cast<std::size_t>(input.rows()));
  rules.measure(x, checks);
  detail::Usual usual = state_->usual;
  if (rules.detector) {
    detail::Matrix rows = read_whole(input, model().n_features());
    detail::remove_glitches(rows);
    detail::calibrate(usual, *rules.detector, rows, confidence);
  }
  const double t2 = calibrated(rules.t2_limit, checks, &Check::t2, &Check::t2_limit, confidence);
  const double spe = calibrated(rules.spe_limit, checks, &Check::spe, &Check::spe_limit, confidence);
  input.announce(input.rows());
  rules.t2_limit = t2;
  rules.spe_limit = spe;
  state_->usual = usual;
}

}  // namespace streampca
