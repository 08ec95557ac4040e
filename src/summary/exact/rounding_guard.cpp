// Rounding adds E to the rows, with independent entries of mean 0 and variance step^2 / 6. To first order an
// eigenvalue moves by 2 sigma u^T E v, and in the mean by |E v|^2. Each has its share of the 1e-4, and those
// leave room for the worst variance, step^2 / 4.

#include "summary/exact/rounding_guard.hpp"

#include <algorithm>
#include <cmath>

#include "linalg/eigenpairs.hpp"

namespace streampca::detail {
namespace {

constexpr double random_share = 7e-5;
constexpr double bias_share = 1e-5;
constexpr double tail_share = 1e-3;

/// The sum of the squares of all entries, divided by unit^2.
double squared_norm(const Triangle& matrix, double unit) {
  double sum = 0;
  for (Index i = 0; i < matrix.size(); ++i) {
    const auto row = matrix.row(i) * (1 / unit);
    sum += 2 * row.squaredNorm() - row(i) * row(i);
  }
  return sum;
}

/// Whether |U^T E V + its transpose| stays within `limit` over any `crowd` directions, in units where an
/// entry's variance is step^2. One eigenvalue moves by at most six deviations. m equal ones spread as a
/// random symmetric matrix's do, to 2 sqrt(2 m); and if later rows raise all the others to their level, to
/// sqrt(d).
bool is_within(const Vector& squared_steps, double crowd, double limit) {
  const double largest = std::sqrt(squared_steps.maxCoeff());
  const double all = squared_steps.sum();
  const auto holds = [&](double noisiest) {
    return std::max(12 * largest, std::sqrt(std::max(8 * noisiest, all)) + 3 * largest) <= limit;
  };
  const auto size = static_cast<double>(squared_steps.size());
  const auto m = static_cast<Index>(std::clamp(crowd, 1.0, size));
  // The sum of the m largest lies between these two.
  if (holds(std::min(all, static_cast<double>(m) * largest * largest))) {
    return true;
  }
  if (!holds(static_cast<double>(m) / size * all)) {
    return false;
  }
  Vector sorted = squared_steps;
  std::nth_element(sorted.begin(), sorted.begin() + m - 1, sorted.end(), std::greater());
  return holds(sorted.head(m).sum());
}

}  // namespace

void RoundingGuard::prepare(const Triangle& scatter, Index k, double block_energy) {
  // The first two refusals cost a few percent of a large block.
  const bool pinched = measured_at == 0 || refusals > (scatter.size() > 256 ? 2 : 0);
  refusals = 0;
  if (!pinched) {
    return;
  }
  constexpr double growth = 2.5;
  const SymmetricOperator matrix = as_operator(scatter);
  if (matrix.trace <= std::max({growth * measured_at, block_energy, 1e-250})) {
    return;
  }
  const Vector values = eigenvalue_floors(matrix, k);
  measured_at = matrix.trace;
  floor = values(k - 1);
  tail = std::max(matrix.trace - values.sum(), 0.0);
  // Each eigenvalue near lambda_k adds about 1 to the sum of (lambda / lambda_k)^2; those clearly above it
  // are left out of that sum, but may crowd each other.
  const double unit = std::max(floor, gram_resolution * matrix.trace);
  const Vector above = (values.array() > 1.5 * unit).select(values / unit, 0.0);
  crowd = std::max(squared_norm(scatter, unit) - above.squaredNorm(), static_cast<double>(k) / 1.5);
}

bool RoundingGuard::admit(const Rounding& rounding) {
  const Vector total = noise.size() > 0 ? Vector(noise + rounding.noise) : rounding.noise;
  const bool harmless = floor > 0 && total.maxCoeff() <= bias_share * floor &&
                        total.sum() <= tail_share * tail &&
                        is_within(rounding.squared_step, crowd, random_share * std::sqrt(6 * floor));
  if (harmless) {
    noise = total;
  } else {
    ++refusals;
  }
  return harmless;
}

void RoundingGuard::decay(double factor) {
  floor *= factor;
  tail *= factor;
  measured_at *= factor;
  noise *= factor;
}

void RoundingGuard::add_noise(const Vector& more) {
  if (noise.size() == 0) {
    noise = more;
  } else if (more.size() > 0) {
    noise += more;
  }
}

}  // namespace streampca::detail
