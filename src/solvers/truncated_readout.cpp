#include <algorithm>
#include <cmath>

#include "linalg/decompositions.hpp"
#include "linalg/products.hpp"
#include "solvers/truncated_solver.hpp"

namespace streampca::detail {
namespace {

/// The kept pairs and the sketch of everything else, C = V^T Lambda V + E, as shares of the total.
struct Estimate {
  Spectrum pairs;
  Matrix sketch;
  Matrix arrears;
};

/// Takes the eigenvectors of `chooser` (in the basis V) as the first `count` directions and the others, and
/// diagonalises `known` within each group. The values are then those of `known` on orthonormal directions.
void rotate(Estimate& estimate, const Matrix& test_vectors, const Matrix& known, const Matrix& chooser,
            Index count) {
  const Index rank = known.rows();
  Matrix rotation = dense_eigenpairs(chooser, rank).vectors;
  Vector values(rank);
  for (const auto& [first, size] : {std::pair{Index{0}, count}, std::pair{count, rank - count}}) {
    if (size > 0) {
      auto group = rotation.middleRows(first, size);
      const Spectrum within = top_eigenpairs(inner_products(product(group, known), group), size);
      group = product(within.vectors, group);
      values.segment(first, size) = within.values;
    }
  }
  Spectrum& pairs = estimate.pairs;
  const Matrix change = Matrix(pairs.values.asDiagonal()) -
                        product(rotation, Op::transposed, values.asDiagonal() * rotation, Op::plain);
  multiply(estimate.sketch, inner_products(test_vectors, pairs.vectors) * change, Op::plain, pairs.vectors,
           Op::plain, 1, 1);
  pairs = {values, product(rotation, pairs.vectors)};
}

/// The kept rows as pairs, strongest first.
Estimate kept_pairs(const Truncation& state, Index count, double total) {
  const Vector energy = state.kept.rowwise().squaredNorm();
  const Index rank = energy.size();
  Estimate estimate{{}, state.sketch / total, {}};
  if (rank < count || !(energy.minCoeff() > std::max(gram_resolution * energy.maxCoeff(), 1e-280))) {
    estimate.pairs = right_spectrum(state.kept, std::max(count, rank));
    estimate.arrears.setZero(std::max(count, rank), std::max(count, rank));
  } else {  // the rows are orthogonal to 8 digits or more, and need only a polish
    const std::vector<Index> order = largest(energy, rank);
    estimate.pairs.values = energy(order);
    allocate(estimate.pairs.vectors, rank, state.kept.cols());
    for (Index i = 0; const Index row : order) {
      estimate.pairs.vectors.row(i++) = state.kept.row(row);
    }
    orthonormalize(estimate.pairs.vectors);
    estimate.arrears = state.arrears(order, order) / total;
  }
  estimate.pairs.values /= total;
  return estimate;
}

/// V E V^T: the solver's guess at its shape, scaled to fit the sketch by least squares.
Matrix fitted_arrears(const Estimate& estimate, const Matrix& test_vectors) {
  const Matrix& basis = estimate.pairs.vectors;
  const Matrix& guess = estimate.arrears;
  const Matrix predicted = inner_products(test_vectors, basis) * guess;
  const double fit =
      predicted.cwiseProduct(inner_products(estimate.sketch, basis)).sum() / predicted.squaredNorm();
  return fit > 0 ? Matrix(std::min(fit, 2.0) * guess) : Matrix::Zero(basis.rows(), basis.rows());
}

std::array<double, 3> tail_power_sums(const Estimate& estimate, const Matrix& test_vectors, Index count) {
  const auto tests = static_cast<double>(test_vectors.rows());
  const Index spare = estimate.pairs.values.size() - count;
  const Index outside = test_vectors.cols() - estimate.pairs.values.size();
  const double first = std::max(1 - estimate.pairs.values.sum(), 0.0);
  if (outside == 0 || first == 0) {
    return {};
  }
  // |E + spare part|^2 - |spare part|^2, within the bounds that a flat and a single eigenvalue give.
  const auto spare_vectors = estimate.pairs.vectors.bottomRows(spare);
  const Matrix spare_sketch =
      inner_products(test_vectors, spare_vectors) * estimate.pairs.values.tail(spare).asDiagonal();
  const double cross = spare_sketch.cwiseProduct(inner_products(estimate.sketch, spare_vectors)).sum();
  const double second = std::clamp((estimate.sketch.squaredNorm() + 2 * cross) / tests,
                                   first * first / static_cast<double>(outside), first * first);
  return {first, second, second * second / first};
}

}  // namespace

Readout read_truncation(const Truncation& state, const Matrix& test_vectors, const ReadRequest& request) {
  const Index count = request.count;
  const double total = request.total > 1e-290 ? request.total : 1;
  Estimate estimate = kept_pairs(state, count, total);

  const Vector imputed =
      request.imputed_energy.cwiseQuotient(request.scale).cwiseQuotient(request.scale) / total;
  const bool imputes = !imputed.isZero(0);
  if (imputes) {
    estimate.sketch += test_vectors * imputed.asDiagonal();
  }
  // A late direction is understated by what was dropped before it got in. That must not cost it its place,
  // so the choice allows for it; the reported values do not, and so stay lower bounds.
  if ((!state.exact || imputes) && estimate.pairs.values(count - 1) > gram_resolution) {
    Matrix known = estimate.pairs.values.asDiagonal();
    if (imputes) {
      known += inner_products(estimate.pairs.vectors * imputed.asDiagonal(), estimate.pairs.vectors);
    }
    rotate(estimate, test_vectors, known, known + fitted_arrears(estimate, test_vectors), count);
  }

  // |Omega x|^2 estimates |x|^2 once for each test vector, and C v - lambda v = E v.
  const double unit = total / std::sqrt(static_cast<double>(test_vectors.rows()));
  Readout result;
  result.spectrum = {total * estimate.pairs.values.head(count), estimate.pairs.vectors.topRows(count)};
  result.exact = state.exact;
  result.residuals = unit * inner_products(estimate.sketch, result.spectrum.vectors).colwise().norm();
  result.missed = unit * std::sqrt(top_eigenpairs(row_gram(estimate.sketch), 1).values(0));
  const auto tail =
      request.total > 0 ? tail_power_sums(estimate, test_vectors, count) : std::array<double, 3>{};
  result.profile = [profile = Profile{std::move(estimate.pairs), tail}](Index /*rank*/) { return profile; };
  return result;
}

}  // namespace streampca::detail
