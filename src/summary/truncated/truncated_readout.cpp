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
/// V is held as `mixing` times `rows`, so that turning it costs nothing in d. It is orthonormal to 8 digits.
struct Estimate {
  std::shared_ptr<const Matrix> rows;
  Matrix mixing;
  Vector values;
  /// The solver's guess at V E V^T.
  Matrix arrears;
  /// Omega V^T and Omega E V^T. They are empty until `test` is called, and the loss is no share until then.
  Matrix tested;
  Matrix sketched;
  Loss loss;
  double total = 1;

  void test() {
    if (tested.size() == 0) {
      loss.decay(1 / total);
      tested = scores(*loss.tests);
      sketched = scores(*loss.sketch);
    }
  }

  [[nodiscard]] Spectrum pairs(Index count) const {
    const auto first = mixing.topRows(count);
    const bool only_scales =
        first.leftCols(count).isDiagonal(0) && first.rightCols(first.cols() - count).isZero(0);
    Matrix vectors =
        only_scales ? Matrix(first.diagonal().asDiagonal() * rows->topRows(count)) : product(first, *rows);
    polish(vectors);
    return {values.head(count), std::move(vectors)};
  }
  /// vectors V^T
  [[nodiscard]] Matrix scores(const Matrix& vectors) const {
    return inner_products(inner_products(vectors, *rows), mixing);
  }
};

/// The kept rows as pairs, strongest first.
Estimate kept_pairs(TruncatedState state, Index count, double total) {
  const Vector energy = row_energy(*state.kept);
  const Indices order = largest(energy, energy.size());
  const Index rank = std::max(count, energy.size());
  Estimate estimate;
  estimate.loss = std::move(state.loss);
  estimate.total = total;
  estimate.mixing.setIdentity(rank, rank);
  if (energy.size() == rank && energy.minCoeff() > std::max(gram_resolution * energy.maxCoeff(), 1e-280)) {
    estimate.rows = state.kept;
    estimate.mixing(every, order) = Matrix(inverse_lengths(energy(order)).asDiagonal());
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
void rotate(Estimate& estimate, const Matrix& known, const Matrix& chooser, Index count) {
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
  estimate.loss.add_to_sketch(product(moved, estimate.mixing), *estimate.rows);
  estimate.sketched = inner_products(estimate.sketched + moved, rotation);
  estimate.tested = inner_products(estimate.tested, rotation);
  estimate.mixing = product(rotation, estimate.mixing);
  estimate.values = values;
}

/// Per feature: the loss and the spare directions.
Vector sum_of_the_rest(Estimate estimate, Index count) {
  estimate.test();
  const Index spare = estimate.values.size() - count;
  const Matrix rows =
      estimate.values.tail(spare).cwiseSqrt().asDiagonal() * estimate.mixing.bottomRows(spare);
  return estimate.loss.dropped + column_energy(product(rows, *estimate.rows));
}

std::array<double, 3> tail_power_sums(const Estimate& estimate, Index count, double unexplained) {
  const Matrix& sketch = *estimate.loss.sketch;
  const Index spare = estimate.values.size() - count;
  // |E + spare part|^2 - |spare part|^2
  const Vector agreement = estimate.tested.cwiseProduct(estimate.sketched).colwise().sum();
  const double cross = agreement.tail(spare).dot(estimate.values.tail(spare));
  return estimated_tail(unexplained - estimate.values.tail(spare).sum(),
                        (sketch.squaredNorm() + 2 * cross) / n_test_vectors,
                        sketch.cols() - estimate.values.size());
}

/// Whether a choice that allows for the arrears would take much from the error that the first pairs have.
bool is_worth_ranking(const Estimate& estimate, const Matrix& arrears, Index count) {
  // Turning direction i toward j gains a_ij^2 / gap, and i lacks about |E v_i|^2 / lambda_i in all.
  const Index spare = arrears.rows() - count;
  const Vector likely = estimate.values + arrears.diagonal().transpose();
  const Eigen::ArrayXXd gaps =
      likely.head(count).transpose().replicate(1, spare).rowwise() - likely.tail(spare);
  const double lack =
      column_energy(estimate.sketched).cwiseQuotient(estimate.values).head(count).sum() / n_test_vectors;
  const double gain = (arrears.topRightCorner(count, spare).array().square() / gaps).sum();
  return (gaps <= 0).any() || gain > policy::least_ranking_gain * lack;
}

/// A late direction is understated by what was dropped before it got in. That must not cost it its place, so
/// the choice allows for it; the reported values do not, and so stay lower bounds.
void rank_directions(Estimate& estimate, const Vector& imputed, Index count, const Policy& switches) {
  const Matrix arrears = fitted_arrears(estimate.arrears, estimate.tested, estimate.sketched, switches);
  Matrix known = estimate.values.asDiagonal();
  if (imputed.size() > 0) {
    known += congruent(estimate.mixing, symmetric(gram(*estimate.rows * imputed.cwiseSqrt().asDiagonal())));
  }
  if (imputed.size() > 0 || is_worth_ranking(estimate, arrears, count)) {
    rotate(estimate, known, known + arrears, count);
  }
}

/// `measured` bounds each residual, unless it is empty.
Errors errors_of(Estimate estimate, Index count, const Vector& measured) {
  estimate.test();
  // C v - lambda v = E v
  Vector residuals = estimate.sketched.leftCols(count).colwise().norm() / std::sqrt(double{n_test_vectors});
  if (measured.size() > 0) {
    // That bound is often ten times too high. Three times the sketch's value is one too, as good as surely.
    residuals = measured.cwiseProduct(estimate.values.head(count)).cwiseMin(3 * residuals);
  }
  return {estimate.total * residuals, estimate.total * estimate.loss.norm()};
}

}  // namespace

Readout read_truncated(const Plan& plan, TruncatedState state, const Totals& all_totals, Index count) {
  const Features features = state.features();
  const Totals some_totals = features.is_all() ? Totals() : restricted(all_totals, features);
  const Totals& totals = features.is_all() ? all_totals : some_totals;
  const bool refined = state.measured.size() >= count;
  const Vector measured = state.measured.head(refined ? count : 0);
  const bool exact = state.exact;
  TruncatedSolver(plan, state).rescale(totals.scale);
  const Vector diagonal = totals.scaled(totals.diagonal);
  const double trace = diagonal.sum();
  const double total = trace > 1e-290 ? trace : 1;
  Estimate estimate = kept_pairs(std::move(state), count, total);

  const bool imputes = plan.options.missing == Missing::impute && totals.imputed.sum() > 0;
  const Vector imputed = imputes ? totals.scaled(totals.imputed) : Vector();
  if (Loss& loss = estimate.loss; imputes) {
    loss.sketch = shared(*loss.sketch + *loss.tests * imputed.asDiagonal());
    loss.dropped += imputed;
  }
  const bool has_choice = imputes || (!exact && estimate.values.size() > count);
  if (has_choice && !refined && estimate.values(count - 1) > gram_resolution) {
    estimate.test();
    rank_directions(estimate, imputed / total, count, plan.policy);
  }

  Readout result;
  result.exact = exact;
  result.spectrum = estimate.pairs(count);
  result.spectrum.values *= total;
  std::optional<Vector> rest = subtract_pairs(diagonal, result.spectrum, totals.scale);
  result.unexplained =
      features.spread(rest ? std::move(*rest) : Vector(total * sum_of_the_rest(estimate, count)));
  result.spectrum.vectors = features.spread(std::move(result.spectrum.vectors));
  const auto kept = std::make_shared<const Estimate>(std::move(estimate));
  result.errors = [kept, count, measured] { return errors_of(*kept, count, measured); };
  result.profile = [kept, count, features, unexplained = result.unexplained.sum() / total](Index /*rank*/) {
    Estimate tested = *kept;
    tested.test();
    Spectrum pairs = tested.pairs(tested.values.size());
    return Profile{{std::move(pairs.values), features.spread(std::move(pairs.vectors))},
                   tail_power_sums(tested, count, unexplained)};
  };
  return result;
}

}  // namespace streampca::detail
