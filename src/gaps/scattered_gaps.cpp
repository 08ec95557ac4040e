// With H the gaps' rows of U, their conditional mean is H t, where t = x U + H^T H t. For scattered gaps H^T
// H is close to a small multiple of the identity, so a few steps of that equation solve it.
#include "gaps/scattered_gaps.hpp"

#include "base/parallel.hpp"
#include "kernels/gaps.hpp"

namespace streampca::detail {
namespace {

/// Up to this mean eigenvalue of H^T H, the guesses' errors are as good as independent.
constexpr double most_mean_share = 0.09;
/// No one direction may lose more than this. A random vector finds one that does within three steps.
constexpr double most_share = 0.35;
constexpr int least_steps = 3;
constexpr int most_steps = 10;
/// The guesses are found to this share of the noise's variance.
constexpr double guess_tolerance = 1e-4;

}  // namespace

ScatteredGaps::ScatteredGaps(const QuadraticForm& gaussian)
    : loadings_(gaussian.loadings()),
      columns_(Matrix::Zero(loadings_.cols(), round_up(loadings_.rows(), 8))),
      leverage_(column_energy(loadings_)),
      noise_(gaussian.noise()) {
  columns_.leftCols(loadings_.rows()) = loadings_.transpose();
}

std::optional<ScatteredGaps::Guesses> ScatteredGaps::guess(const Indices& gaps, const ConstMatrixRef& scores,
                                                           std::uint64_t seed) const {
  const Index rank = loadings_.rows();
  const Vector leverage = leverage_(gaps);
  const double share = leverage.sum() / static_cast<double>(rank);
  if (share > most_mean_share || leverage.maxCoeff() > most_share) {
    return std::nullopt;
  }
  Matrix vectors = Matrix::Zero(2, columns_.cols());
  Matrix images(2, columns_.cols());
  auto t = vectors.row(0).head(rank);
  auto probe = vectors.row(1);
  t = scores / (1 - share);
  fill_random(vectors.bottomLeftCorner(1, rank), seed);

  Guesses guesses{Vector(leverage.size()), noise_ * (1 + leverage.array() / (1 - share - leverage.array()))};
  for (int step = 1; step <= most_steps; ++step) {
    kernels::multiply_both_ways({columns_.data(), columns_.cols(), gaps.data(), std::ssize(gaps)},
                                vectors.data(), images.data(), guesses.means.data());
    if (images.row(1).norm() > most_share * probe.norm()) {
      break;
    }
    const Vector change = (scores + images.row(0).head(rank) - t) / (1 - share);
    if (step >= least_steps &&
        share * change.squaredNorm() <= guess_tolerance * noise_ * static_cast<double>(gaps.size())) {
      return guesses;
    }
    t += change;
    probe = images.row(1).normalized();
  }
  return std::nullopt;
}

}  // namespace streampca::detail
