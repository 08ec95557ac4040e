#include "monitor/index/sensors.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "monitor/freeze_detector.hpp"

namespace streampca::detail {
namespace {

std::vector<double> sorted_readings(const Matrix& rows, Index sensor) {
  std::vector<double> values;
  std::ranges::copy_if(rows.col(sensor), std::back_inserter(values), [](double x) { return !std::isnan(x); });
  std::ranges::sort(values);
  return values;
}

/// The readings that lie within `reach` ranges of the range that leaves out `share` of them at each end.
std::span<const double> within_reach(std::span<const double> sorted, double share, double reach) {
  const auto margin = static_cast<Index>(share * static_cast<double>(sorted.size()));
  const double low = sorted.begin()[margin];
  const double high = sorted.end()[-1 - margin];
  const double room = high > low ? reach * (high - low) : HUGE_VAL;  // a status bit has no range
  return {std::ranges::lower_bound(sorted, low - room), std::ranges::upper_bound(sorted, high + room)};
}

/// The lowest and highest readings that are measurements.
std::pair<double, double> plausible_range(std::span<const double> sorted) {
  // A mark for "no reading" may be frequent, but it is one value, and far from the rest.
  const std::span<const double> near = within_reach(sorted, 0.25, 100);
  const bool is_marked_low = near.begin() != sorted.begin() && near.begin()[-1] == sorted.front();
  const bool is_marked_high = near.end() != sorted.end() && *near.end() == sorted.back();
  const std::span<const double> unmarked(is_marked_low ? near.begin() : sorted.begin(),
                                         is_marked_high ? near.end() : sorted.end());
  const std::span<const double> kept = within_reach(unmarked, 0.02, 3);  // 14 deviations of a Gaussian
  return {kept.front(), kept.back()};
}

double smallest_step(const std::vector<double>& sorted, double deviation) {
  double step = sorted.back() - sorted.front();
  for (std::size_t i = 1; i < sorted.size(); ++i) {
    const double next = sorted[i] - sorted[i - 1];
    step = next > 1e-6 * deviation ? std::min(step, next) : step;  // less is one value, rounded twice
  }
  return step;
}

}  // namespace

void remove_glitches(Matrix& rows) {
  FreezeDetector freezes = FreezeDetector::for_sensors(rows.cols());
  for (const auto row : rows.rowwise()) {
    freezes.observe(row, true);
  }
  freezes.run.setZero();
  for (auto row : rows.rowwise()) {
    freezes.observe(row, false);
    freezes.mask(row);
  }
  for (Index j = 0; j < rows.cols(); ++j) {
    if (const std::vector<double> sorted = sorted_readings(rows, j); !sorted.empty()) {
      const auto [low, high] = plausible_range(sorted);
      std::ranges::replace_if(rows.col(j), [=](double x) { return x < low || x > high; }, std::nan(""));
    }
  }
}

Sensors Sensors::of(const Matrix& rows, const Sensors* earlier) {
  constexpr Index fewest_readings = 20;
  const Vector zeros = Vector::Zero(rows.cols());
  Sensors sensors{zeros, zeros, zeros};
  for (Index j = 0; j < rows.cols(); ++j) {
    const std::vector<double> sorted = sorted_readings(rows, j);
    if (std::ssize(sorted) < fewest_readings) {
      continue;
    }
    const Eigen::ArrayXd above = Eigen::ArrayXd::Map(sorted.data(), std::ssize(sorted)) - sorted[0];
    // Through a Map: stableNorm copies an aligned vector to a stack buffer less aligned than it assumes.
    const Eigen::VectorXd centred = above - above.mean();
    double deviation =
        Eigen::VectorXd::Map(centred.data(), centred.size()).stableNorm() / std::sqrt(std::ssize(sorted));
    double step = smallest_step(sorted, deviation);
    if (step == 0 && earlier != nullptr && earlier->resolution(j) > 0) {
      deviation = step = earlier->is_idle(j) ? std::abs(sorted[0] - earlier->origin(j))
                                             : earlier->resolution(j) / earlier->gain(j);
    }
    const bool varies = deviation > 1e-290;
    sensors.origin(j) = sorted[0] + above.mean();
    sensors.gain(j) = varies ? 1 / deviation : 0;
    sensors.resolution(j) = varies ? step / deviation : 1;
    sensors.usual_readings +=
        varies ? static_cast<double>(sorted.size()) / static_cast<double>(rows.rows()) : 0;
  }
  return sensors;
}

}  // namespace streampca::detail
