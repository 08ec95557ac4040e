#include "summary/truncated/truncated_readout.hpp"

#include <algorithm>
#include <cmath>

#include "base/lazy.hpp"
#include "linalg/orthonormal.hpp"
#include "linalg/products.hpp"
#include "linalg/singular.hpp"
#include "summary/truncated/arrears.hpp"
#include "summary/truncated/ranking.hpp"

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

  /// Orthonormal directions, from their coefficients on `rows`.
  [[nodiscard]] Matrix directions(const ConstMatrixRef& coefficients) const {
    const Index count = coefficients.rows();
    const bool only_scales = coefficients.leftCols(count).isDiagonal(0) &&
                             coefficients.rightCols(coefficients.cols() - count).isZero(0);
    Matrix vectors = only_scales ? Matrix(coefficients.diagonal().asDiagonal() * rows->topRows(count))
                                 : product(coefficients, *rows);
    polish(vectors);
    return vectors;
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

/// Makes the ranking's directions the estimate's own.
void rotate(Estimate& estimate, const Ranking& ranking) {
  const auto [values, rotation] = ranking.all();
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
Vector sum_of_the_rest(const Estimate& estimate, Index count) {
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

/// Empty if that would take next to nothing from the error of the first pairs.
std::optional<Ranking> rank_directions(const Estimate& estimate, const Vector& imputed, Index count,
                                       const Policy& switches) {
  const Matrix arrears = fitted_arrears(estimate.arrears, estimate.tested, estimate.sketched, switches);
  if (imputed.size() > 0) {
    const Matrix doubt = symmetric(gram(*estimate.rows * imputed.cwiseSqrt().asDiagonal()));
    return Ranking::by_eigenvectors(Matrix(estimate.values.asDiagonal()) + congruent(estimate.mixing, doubt),
                                    arrears, count);
  }
  // Direction i lacks about |E v_i|^2 / lambda_i.
  const double lack =
      column_energy(estimate.sketched).cwiseQuotient(estimate.values).head(count).sum() / n_test_vectors;
  return Ranking::if_it_gains(estimate.values, arrears, count, policy::least_ranking_gain * lack);
}

/// `measured` bounds each residual, unless it is empty.
Errors errors_of(const Estimate& estimate, Index count, const Vector& measured) {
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
  std::optional<Ranking> ranking;
  if (has_choice && !refined && estimate.values(count - 1) > gram_resolution) {
    estimate.test();
    ranking = rank_directions(estimate, imputed / total, count, plan.policy);
  }

  Readout result;
  result.exact = exact;
  result.spectrum = {total * (ranking ? ranking->first.values : Vector(estimate.values.head(count))),
                     estimate.directions(ranking ? product(ranking->first.vectors, estimate.mixing)
                                                 : Matrix(estimate.mixing.topRows(count)))};
  // Most readers need no more than those pairs.
  const auto whole = std::make_shared<const Deferred<Estimate>>(
      [estimate = std::move(estimate), ranking = std::move(ranking)] {
        Estimate ranked = estimate;
        ranked.test();
        if (ranking) {
          rotate(ranked, *ranking);
        }
        return ranked;
      });
  std::optional<Vector> rest = subtract_pairs(diagonal, result.spectrum, totals.scale);
  result.unexplained =
      features.spread(rest ? std::move(*rest) : Vector(total * sum_of_the_rest(whole->get(), count)));
  result.spectrum.vectors = features.spread(std::move(result.spectrum.vectors));
  result.errors = [whole, count, measured] { return errors_of(whole->get(), count, measured); };
  result.profile = [whole, count, features, unexplained = result.unexplained.sum() / total](Index /*rank*/) {
    const Estimate& all = whole->get();
    return Profile{{all.values, features.spread(all.directions(all.mixing))},
                   tail_power_sums(all, count, unexplained)};
  };
  return result;
}

}  // namespace streampca::detail
