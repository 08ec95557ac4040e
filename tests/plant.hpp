#pragma once

#include <algorithm>

#include "checks.hpp"

// Made-up sensors, and their alarms.

/// Eight sensors driven by two causes.
inline MatrixXd plant(Random& random, Index n) {
  MatrixXd mixing(2, 8);
  mixing << 1, 0.9, 0.8, 0.7, 0.5, 0.3, -0.4, -0.8, 0.1, 0.4, -0.5, 0.7, -0.9, 1, 0.8, 0.6;
  return (random.normal(n, 2) * mixing + 0.2 * random.normal(n, 8)).array() + 20;
}

inline std::vector<Step> run(AdaptiveMonitor& monitor, const MatrixXd& x) {
  std::vector<Step> steps;
  for (const auto row : x.rowwise()) {
    steps.push_back(monitor.step(row));
  }
  return steps;
}

template <class Verdict>
double alarm_share(const std::vector<Verdict>& steps, Index first, Index count) {
  return static_cast<double>(std::count_if(steps.begin() + first, steps.begin() + first + count,
                                           [](const Check& step) { return step.alarm; })) /
         static_cast<double>(count);
}

/// Each column on its own, with innovations of deviation 1.
inline MatrixXd autoregressive(Random& random, Index n, Index d, double phi) {
  MatrixXd x = random.normal(n, d);
  x.row(0) /= std::sqrt(1 - phi * phi);
  for (Index i = 1; i < n; ++i) {
    x.row(i) += phi * x.row(i - 1);
  }
  return x;
}
