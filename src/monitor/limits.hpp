#pragma once

#include <array>
#include <vector>

#include <streampca/monitor.hpp>

namespace streampca::detail {

/// theta_1 to theta_3: the sums of the residual covariance's eigenvalues, their squares and their cubes.
using PowerSums = std::array<double, 3>;

/// The smallest value that at least the share `p` of the values do not exceed.
double quantile_of(std::vector<double> values, double p);

/// What a standard normal value exceeds with this probability.
double normal_tail_quantile(double probability);

/// For a new row, with k components estimated from n rows.
double t2_control_limit(double confidence, double k, double n);

/// Throws InvalidInput where the Jackson-Mudholkar formula is asked for and does not hold.
double spe_control_limit(double confidence, const PowerSums& theta, SpeMethod method);

}  // namespace streampca::detail
