#include <algorithm>
#include <cmath>

#include <streampca/monitor.hpp>

#include "base/message.hpp"
#include "model/tiles.hpp"
#include "monitor/rules.hpp"
#include "monitor/statistics.hpp"

namespace streampca {
namespace {

using detail::require;

/// A row's own limit, moved in the proportion in which the limit for complete rows was moved.
double adjusted(double own, double theoretical, double chosen) {
  if (own == theoretical) {
    return chosen;
  }
  return std::isinf(own) || own == 0 || theoretical == 0 ? own : own * (chosen / theoretical);
}

/// The smallest value that at least the share `p` of the values do not exceed.
double quantile(std::vector<double> values, double p) {
  const auto place =
      values.begin() + static_cast<Index>(std::ceil(p * static_cast<double>(values.size()))) - 1;
  std::ranges::nth_element(values, place);
  return *place;
}

}  // namespace

void detail::validate(const MonitorOptions& options) {
  require(options.confidence >= 1e-6 && options.confidence < 1, "confidence is ", options.confidence,
          "; it must be at least 1e-6 and below 1");
  require(options.consecutive >= 1, "consecutive is ", options.consecutive, "; it must be at least 1");
  require(options.t2_limit.value_or(1) > 0 && options.spe_limit.value_or(1) > 0,
          "t2_limit and spe_limit must be positive");
}

Monitor::Monitor(const Model& model, const MonitorOptions& options) : options_(options) {
  detail::validate(options);
  statistics_ = std::make_shared<const detail::Statistics>(model, options);
  t2_limit_ = options.t2_limit.value_or(statistics_->t2_limit());
  spe_limit_ = std::isinf(statistics_->spe_limit()) ? statistics_->spe_limit()
                                                    : options.spe_limit.value_or(statistics_->spe_limit());
}

const Model& Monitor::model() const { return statistics_->model(); }

void Monitor::measure(const MatrixView& x, std::span<Check> results) const {
  const detail::Input input = model_input("check", x, statistics_->data());
  require(input.rows() == std::ssize(results), "check: there are ", input.rows(), " rows, but room for ",
          results.size(), " results");
  for_each_tile(input, statistics_->data(), [&](const detail::Tile& tile) {
    const bool has_gaps = read_scaled(input, statistics_->data(), tile);
    statistics_->measure(tile.rows(), tile.scores(), has_gaps,
                         results.subspan(static_cast<std::size_t>(tile.first())));
  });
  for (Check& result : results) {
    result.t2_limit = adjusted(result.t2_limit, statistics_->t2_limit(), t2_limit_);
    result.spe_limit = adjusted(result.spe_limit, statistics_->spe_limit(), spe_limit_);
  }
}

void Monitor::check_into(const MatrixView& x, std::span<Check> results) {
  measure(x, results);
  for (Check& result : results) {
    detail::count_toward_alarm(result, rows_over_limit_, options_);
  }
}

Contributions Monitor::contributions(const MatrixView& row) const {
  const detail::ModelData& model = statistics_->data();
  const detail::Input input = model_input("contributions", row, model);
  require(input.rows() == 1, "contributions: there are ", input.rows(), " rows; give one at a time");
  const detail::Tile tile(0, 1, model);
  read_scaled(input, model, tile);
  return statistics_->contributions(tile.rows(), t2_limit_, spe_limit_);
}

void Monitor::calibrate(const MatrixView& x) {
  const Index rows = model_input("calibrate", x, statistics_->data()).rows();
  const double needed = std::ceil(1 / (1 - options_.confidence) - 1e-6);
  require(static_cast<double>(rows) >= needed, "calibrate: there are ", rows, " rows; confidence ",
          options_.confidence, " needs at least ", needed);
  std::vector<Check> checks(static_cast<std::size_t>(rows));
  measure(x, checks);
  // Each statistic is taken relative to its own row's limit, so rows with gaps count fairly.
  const auto calibrated = [&](double limit, double Check::* statistic, double Check::* own_limit) {
    std::vector<double> ratios;
    for (const Check& check : checks) {
      if (check.*own_limit > 0 && std::isfinite(check.*own_limit)) {
        ratios.push_back(check.*statistic / check.*own_limit);
      }
    }
    const double ratio = ratios.empty() ? 0 : quantile(std::move(ratios), options_.confidence);
    return ratio > 0 ? limit * ratio : limit;
  };
  const double t2 = calibrated(t2_limit_, &Check::t2, &Check::t2_limit);
  spe_limit_ = calibrated(spe_limit_, &Check::spe, &Check::spe_limit);
  t2_limit_ = t2;
}

}  // namespace streampca
