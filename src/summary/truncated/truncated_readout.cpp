#include "summary/truncated/truncated_readout.hpp"

#include <algorithm>
#include <cmath>

#include "linalg/backend.hpp"
#include "linalg/orthonormal.hpp"
#include "linalg/products.hpp"
#include "linalg/singular.hpp"
#include "summary/truncated/arrears.hpp"

namespace streampca::detail {
namespace {

/// The kept pairs and the loss, C = V^T Lambda V + E, as shares of the total.
/// V is held as `mixing` times `rows`, so that turning it costs nothing in d.
struct Estimate {
  std::shared_ptr<const Matrix> rows;
  Matrix mixing;
  Vector values;
  /// The solver's guess at V E V^T.
  Matrix arrears;
  /// Omega V^T and Omega E V^T.
  Matrix tested;
  Matrix sketched;

  [[nodiscard]] Spectrum pairs(Index count) const {
    return {values.head(count), product(mixing.topRows(count), *rows)};
  }
  /// vectors V^T
  [[nodiscard]] Matrix scores(const Matrix& vectors) const {
    return inner_products(inner_products(vectors, *rows), mixing);
  }
};

/// The kept rows as pairs, strongest first.
Estimate kept_pairs(const TruncatedState& state, Index count, double total) {
  const Matrix products = symmetric(gram(*state.kept));
  const Vector energy = products.diagonal();
  const Indices order = largest(energy, energy.size());
  const Index rank = std::max(count, energy.size());
  Estimate estimate;
  estimate.mixing.setIdentity(rank, rank);
  // Well resolved rows are orthogonal to 8 digits or more, and need only a polish.
  const bool resolved =
      energy.size() == rank && energy.minCoeff() > std::max(gram_resolution * energy.maxCoeff(), 1e-280);
  if (const auto polish = resolved ? orthonormalizer(products(order, order)) : std::nullopt) {
    estimate.rows = state.kept;
    estimate.mixing(every, order) = *polish;
    estimate.values = energy(order) / total;
    estimate.arrears = state.tuning.arrears(order, order) / total;
  } else {
    Spectrum spectrum = right_spectrum(*state.kept, rank);
    estimate.rows = std::make_shared<const Matrix>(std::move(spectrum.vectors));
    estimate.values = spectrum.values / total;
    estimate.arrears.setZero(rank, rank);
  }
  return estimate;
}

/// Takes the eigenvectors of `chooser` (in the basis V) as the first `count` directions and the others, and
/// diagonalises `known` within each group. The values are then those of `known` on orthonormal directions.
void rotate(Estimate& estimate, Loss& loss, const Matrix& known, const Matrix& chooser, Index count) {
  const Index rank = known.rows();
  Matrix rotation = dense_eigenpairs(chooser, rank).vectors;
  Vector values(rank);
  for (const auto& [first, size] : {std::pair{Index{0}, count}, std::pair{count, rank - count}}) {
    if (size > 0) {
      auto group = rotation.middleRows(first, size);
      const Spectrum within = dense_eigenpairs(congruent(group, known), size);
      group = product(within.vectors, group);
      values.segment(first, size) = within.values.cwiseMax(0.0);
    }
  }
  // What the pairs no longer hold goes to E.
  const Matrix change = Matrix(estimate.values.asDiagonal()) -
                        product(rotation, Op::transposed, values.asDiagonal() * rotation, Op::plain);
  const Matrix moved = product(estimate.tested, change);
  add_product(loss.sketch, product(moved, estimate.mixing), *estimate.rows);
  estimate.sketched = inner_products(estimate.sketched + moved, rotation);
  estimate.tested = inner_products(estimate.tested, rotation);
  estimate.mixing = product(rotation, estimate.mixing);
  estimate.values = values;
}

/// Per feature: the loss and the spare directions.
Vector sum_of_the_rest(const Estimate& estimate, const Loss& loss, Index count) {
  const Index spare = estimate.values.size() - count;
  const Matrix rows =
      estimate.values.tail(spare).cwiseSqrt().asDiagonal() * estimate.mixing.bottomRows(spare);
  return loss.dropped + column_energy(product(rows, *estimate.rows));
}

std::array<double, 3> tail_power_sums(const Estimate& estimate, const Loss& loss, Index count,
                                      double unexplained) {
  const Index spare = estimate.values.size() - count;
  // |E + spare part|^2 - |spare part|^2
  const Vector agreement = estimate.tested.cwiseProduct(estimate.sketched).colwise().sum();
  const double cross = agreement.tail(spare).dot(estimate.values.tail(spare));
  return estimated_tail(unexplained - estimate.values.tail(spare).sum(),
                        (loss.sketch.squaredNorm() + 2 * cross) / n_test_vectors,
                        loss.sketch.cols() - estimate.values.size());
}

}  // namespace

Readout read_truncated(const Plan& plan, TruncatedState state, const Totals& all_totals, Index count) {
  const Features features = state.features();
  const Totals totals = all_totals.on(features);
  const bool refined = state.measured.size() >= count;
  TruncatedSolver(plan, state).rescale(totals.scale);
  const double total = totals.trace() > 1e-290 ? totals.trace() : 1;
  Estimate estimate = kept_pairs(state, count, total);
  Loss& loss = state.loss;
  loss.decay(1 / total);

  const Vector imputed = totals.scaled(totals.imputed) / total;
  const bool imputes = !imputed.isZero(0);
  if (imputes) {
    loss.sketch += *loss.tests * imputed.asDiagonal();
    loss.dropped += imputed;
  }
  estimate.tested = estimate.scores(*loss.tests);
  estimate.sketched = estimate.scores(loss.sketch);
  // A late direction is understated by what was dropped before it got in. That must not cost it its place,
  // so the choice allows for it; the reported values do not, and so stay lower bounds.
  if ((!state.exact || imputes) && !refined && estimate.values(count - 1) > gram_resolution) {
    Matrix known = estimate.values.asDiagonal();
    if (imputes) {
      known += congruent(estimate.mixing, symmetric(gram(*estimate.rows * imputed.cwiseSqrt().asDiagonal())));
    }
    const Matrix arrears = fitted_arrears(estimate.arrears, estimate.tested, estimate.sketched, plan.policy);
    rotate(estimate, loss, known, known + arrears, count);
  }

  Readout result;
  result.exact = state.exact;
  result.spectrum = estimate.pairs(count);
  const auto rest = subtract_pairs(totals.scaled(totals.diagonal) / total, result.spectrum, totals.scale);
  const Vector unexplained = rest ? *rest : sum_of_the_rest(estimate, loss, count);
  result.spectrum.values *= total;
  result.spectrum.vectors = features.spread(std::move(result.spectrum.vectors));
  result.unexplained = features.spread(Vector(total * unexplained));
  // C v - lambda v = E v
  result.residuals =
      total / std::sqrt(double{n_test_vectors}) * estimate.sketched.leftCols(count).colwise().norm();
  if (refined) {
    // The passes measured a bound, often ten times too high. Three times the sketch's value is one too, as
    // good as surely.
    result.residuals =
        state.measured.head(count).cwiseProduct(result.spectrum.values).cwiseMin(3 * result.residuals);
  }
  result.missed = total * loss.norm();
  const auto tail = tail_power_sums(estimate, loss, count, unexplained.sum());
  result.profile = [estimate = std::move(estimate), tail, features](Index /*rank*/) {
    Spectrum pairs = estimate.pairs(estimate.values.size());
    return Profile{{std::move(pairs.values), features.spread(std::move(pairs.vectors))}, tail};
  };
  return result;
}

}  // namespace streampca::detail
