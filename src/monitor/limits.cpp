#include "monitor/limits.hpp"

#include <algorithm>
#include <boost/math/distributions/chi_squared.hpp>
#include <boost/math/distributions/fisher_f.hpp>
#include <boost/math/distributions/normal.hpp>
#include <cmath>

#include "base/message.hpp"

namespace streampca::detail {
namespace {

using MathPolicy =
    boost::math::policies::policy<boost::math::policies::promote_double<false>,
                                  boost::math::policies::overflow_error<boost::math::policies::ignore_error>>;

double chi_squared_quantile(double degrees, double p) {
  return quantile(boost::math::chi_squared_distribution<double, MathPolicy>(degrees), p);
}

}  // namespace

double quantile_of(std::vector<double> values, double p) {
  const auto place =
      values.begin() + static_cast<Index>(std::ceil(p * static_cast<double>(values.size()))) - 1;
  std::ranges::nth_element(values, place);
  return *place;
}

double normal_tail_quantile(double probability) {
  return -quantile(boost::math::normal_distribution<double, MathPolicy>(), probability);
}

double t2_control_limit(double confidence, double k, double n) {
  constexpr double as_good_as_known = 1e9;
  if (k == 0) {
    return 0;
  }
  if (n > as_good_as_known) {
    return chi_squared_quantile(k, confidence);
  }
  // k (n^2 - 1) / (n (n - k)) F(k, n - k)
  const double f = quantile(boost::math::fisher_f_distribution<double, MathPolicy>(k, n - k), confidence);
  return k * (n * n - 1) / (n * (n - k)) * f;
}

double spe_control_limit(double confidence, const PowerSums& theta, SpeMethod method) {
  if (!(theta[0] > 1e-90 && theta[1] > 0 && theta[2] > 0)) {
    return 0;
  }
  // The formulas scale with theta_1, so it is taken as 1. Estimates are held to what a real spectrum allows.
  const double second = std::clamp(theta[1] / theta[0] / theta[0], 1e-9, 1.0);
  const double third =
      std::clamp(theta[2] / theta[0] / theta[0] / theta[0], second * second, second * std::sqrt(second));
  if (method == SpeMethod::three_moment) {
    // Pearson: a shifted and scaled chi-square with the same mean, variance and skewness.
    const double h = second * second * second / (third * third);
    return theta[0] * std::max(1 + (chi_squared_quantile(h, confidence) - h) * third / second, 0.0);
  }
  const double h0 = 1 - 2 * third / (3 * second * second);
  require(h0 > 0, "spe_method jackson_mudholkar is invalid for this model, whose h0 is ", h0,
          " and must be positive; use three_moment");
  const double z = normal_tail_quantile(1 - confidence);
  return theta[0] *
         std::pow(std::max(z * std::sqrt(2 * second) * h0 + 1 + second * h0 * (h0 - 1), 0.0), 1 / h0);
}

}  // namespace streampca::detail
