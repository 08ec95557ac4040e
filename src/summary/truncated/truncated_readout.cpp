#include <algorithm>
#include <cmath>

#include "linalg/decompositions.hpp"
#include "linalg/products.hpp"
#include "summary/truncated/truncated_solver.hpp"

namespace streampca::detail {
namespace {

/// The kept pairs and the sketch of everything else, C = V^T Lambda V + E, as shares of the total.
/// V is held as `mixing` times `rows`, so that turning it costs nothing in d.
struct Estimate {
  Matrix rows;
  Matrix mixing;
  Vector values;
  /// Omega E, and the solver's guess at V E V^T.
  Matrix sketch;
  Matrix arrears;
  /// Omega V^T and Omega E V^T.
  Matrix tested;
  Matrix sketched;

  [[nodiscard]] Spectrum pairs(Index count) const {
    return {values.head(count), product(mixing.topRows(count), rows)};
  }
};

/// The kept rows as pairs, strongest first.
Estimate kept_pairs(Truncation state, Index count, double total) {
  const Matrix gram = symmetric(row_gram(state.kept));
  const Vector energy = gram.diagonal();
  const Indices order = largest(energy, energy.size());
  const Index rank = std::max(count, energy.size());
  Estimate estimate;
  estimate.sketch = std::move(state.sketch /= total);
  estimate.mixing.setIdentity(rank, rank);
  // Well resolved rows are orthogonal to 8 digits or more, and need only a polish.
  const bool resolved =
      energy.size() == rank && energy.minCoeff() > std::max(gram_resolution * energy.maxCoeff(), 1e-280);
  if (const auto polish = resolved ? orthonormalizer(gram(order, order)) : std::nullopt) {
    estimate.rows = std::move(state.kept);
    estimate.mixing(every, order) = *polish;
    estimate.values = energy(order) / total;
    estimate.arrears = state.arrears(order, order) / total;
  } else {
    Spectrum spectrum = right_spectrum(state.kept, rank);
    estimate.rows = std::move(spectrum.vectors);
    estimate.values = spectrum.values / total;
    estimate.arrears.setZero(rank, rank);
  }
  return estimate;
}

/// V E V^T: the solver's guess at its shape, scaled to fit the sketch by least squares.
Matrix fitted_arrears(const Estimate& estimate) {
  const Matrix predicted = product(estimate.tested, estimate.arrears);
  const double fit = predicted.cwiseProduct(estimate.sketched).sum() / predicted.squaredNorm();
  const double scale = fit > 0 ? std::min(fit, 2.0) : 0;
  Matrix arrears = scale * estimate.arrears;

  // A late riser v has missed far more than that, which leaves a rest m Omega v in Omega E v.
  // The least-squares m counts as far as it stands clear of three standard errors.
  const Matrix rest = estimate.sketched - scale * predicted;
  const auto tests = static_cast<double>(rest.rows());
  for (Index i = 0; i < rest.cols(); ++i) {
    const auto tested = estimate.tested.col(i);
    const double m = rest.col(i).dot(tested) / tested.squaredNorm();
    const double doubt = 9 * (rest.col(i) - m * tested).squaredNorm() / ((tests - 1) * tested.squaredNorm());
    arrears(i, i) += m * m > doubt ? m - doubt / m : 0;
  }
  return arrears;
}

/// Takes the eigenvectors of `chooser` (in the basis V) as the first `count` directions and the others, and
/// diagonalises `known` within each group. The values are then those of `known` on orthonormal directions.
void rotate(Estimate& estimate, const Matrix& known, const Matrix& chooser, Index count) {
  const Index rank = known.rows();
  Matrix rotation = dense_eigenpairs(chooser, rank).vectors;
  Vector values(rank);
  for (const auto& [first, size] : {std::pair{Index{0}, count}, std::pair{count, rank - count}}) {
    if (size > 0) {
      auto group = rotation.middleRows(first, size);
      const Spectrum within = top_eigenpairs(congruent(group, known), size);
      group = product(within.vectors, group);
      values.segment(first, size) = within.values;
    }
  }
  // What the pairs no longer hold goes to E.
  const Matrix change = Matrix(estimate.values.asDiagonal()) -
                        product(rotation, Op::transposed, values.asDiagonal() * rotation, Op::plain);
  const Matrix moved = product(estimate.tested, change);
  multiply(estimate.sketch, product(moved, estimate.mixing), Op::plain, estimate.rows, Op::plain, 1, 1);
  estimate.sketched = inner_products(estimate.sketched + moved, rotation);
  estimate.tested = inner_products(estimate.tested, rotation);
  estimate.mixing = product(rotation, estimate.mixing);
  estimate.values = values;
}

std::array<double, 3> tail_power_sums(const Estimate& estimate, Index count) {
  const auto tests = static_cast<double>(estimate.sketch.rows());
  const Index spare = estimate.values.size() - count;
  const Index outside = estimate.sketch.cols() - estimate.values.size();
  const double first = std::max(1 - estimate.values.sum(), 0.0);
  if (outside == 0 || first == 0) {
    return {};
  }
  // |E + spare part|^2 - |spare part|^2, within the bounds that a flat and a single eigenvalue give.
  const Vector agreement = estimate.tested.cwiseProduct(estimate.sketched).colwise().sum();
  const double cross = agreement.tail(spare).dot(estimate.values.tail(spare));
  const double second = std::clamp((estimate.sketch.squaredNorm() + 2 * cross) / tests,
                                   first * first / static_cast<double>(outside), first * first);
  return {first, second, second * second / first};
}

}  // namespace

Readout read_truncation(Truncation state, const Matrix& test_vectors, const ReadRequest& request) {
  const Index count = request.count;
  const double total = request.total > 1e-290 ? request.total : 1;
  Readout result;
  result.exact = state.exact;
  Estimate estimate = kept_pairs(std::move(state), count, total);

  const Vector imputed =
      request.imputed_energy.cwiseQuotient(request.scale).cwiseQuotient(request.scale) / total;
  const bool imputes = !imputed.isZero(0);
  if (imputes) {
    estimate.sketch += test_vectors * imputed.asDiagonal();
  }
  estimate.tested = inner_products(inner_products(test_vectors, estimate.rows), estimate.mixing);
  estimate.sketched = inner_products(inner_products(estimate.sketch, estimate.rows), estimate.mixing);
  // A late direction is understated by what was dropped before it got in. That must not cost it its place,
  // so the choice allows for it; the reported values do not, and so stay lower bounds.
  if ((!result.exact || imputes) && estimate.values(count - 1) > gram_resolution) {
    Matrix known = estimate.values.asDiagonal();
    if (imputes) {
      known +=
          congruent(estimate.mixing, symmetric(row_gram(estimate.rows * imputed.cwiseSqrt().asDiagonal())));
    }
    rotate(estimate, known, known + fitted_arrears(estimate), count);
  }

  // |Omega x|^2 estimates |x|^2 once for each test vector, and C v - lambda v = E v.
  const double unit = total / std::sqrt(static_cast<double>(test_vectors.rows()));
  result.spectrum = estimate.pairs(count);
  result.spectrum.values *= total;
  result.residuals = unit * estimate.sketched.leftCols(count).colwise().norm();
  result.missed = unit * std::sqrt(top_eigenpairs(row_gram(estimate.sketch), 1).values(0));
  const auto tail = request.total > 0 ? tail_power_sums(estimate, count) : std::array<double, 3>{};
  result.profile = [estimate = std::move(estimate), tail](Index /*rank*/) {
    return Profile{estimate.pairs(estimate.values.size()), tail};
  };
  return result;
}

}  // namespace streampca::detail
