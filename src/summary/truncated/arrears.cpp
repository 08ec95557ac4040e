#include "summary/truncated/arrears.hpp"

#include "linalg/orthonormal.hpp"
#include "linalg/products.hpp"
#include "linalg/singular.hpp"

namespace streampca::detail {
namespace {

/// The energy dropped along each newcomer, on average: the least-squares m in Omega E v = m Omega v.
double dropped_along_newcomers(const MergedStack& merged, const Loss& loss, Index k) {
  double fit = 0;
  double weight = 0;
  for (Index i = 0; i < k; ++i) {
    if (merged.overlap.row(i).squaredNorm() < policy::newcomer_overlap) {
      const Matrix direction = merged.rows.row(i).stableNormalized();
      const Matrix tested = inner_products(direction, *loss.tests);
      fit += tested.cwiseProduct(inner_products(direction, *loss.sketch)).sum();
      weight += tested.squaredNorm();
    }
  }
  return weight > 0 ? fit / weight : 0;
}

/// Orthonormal combinations of the new rows that span all that the merge found useful in them.
Matrix useful_combinations(const MergedStack& merged, Index fresh_rows) {
  if (fresh_rows <= merged.left.rows()) {
    return Matrix::Identity(fresh_rows, fresh_rows);
  }
  Matrix combinations = merged.left.rightCols(fresh_rows);
  orthonormalize(combinations);
  return combinations;
}

}  // namespace

void untilt_newcomers(MergedStack& merged, const Stack& stack, const Loss& loss, const Matrix& arrears,
                      Index k) {
  const double even_part = dropped_along_newcomers(merged, loss, k);
  const double rounding = 1e4 * epsilon * merged.energy(0);
  if (even_part <= policy::least_arrears * merged.energy(k - 1) + rounding) {
    return;
  }
  const Index kept = stack.kept.rows();
  const Index rank = merged.rows.rows();
  const Matrix combinations = useful_combinations(merged, stack.fresh.rows());
  Matrix small(kept + combinations.rows(), stack.kept.cols());
  small.topRows(kept) = stack.kept;
  stack.fresh.combine(small.bottomRows(combinations.rows()), combinations,
                      stack.digits_for_result(merged.energy));

  // With E = m I + the old directions' own arrears, the truth is S^T S + E. Adding m I changes no
  // eigenvector, so it suffices to take m - arrears_i off old direction i: to shrink its row by sqrt(1 - that
  // / energy_i). The shrunken stack only chooses the span. The rows are U^T S with U orthonormal, as always.
  const Vector surplus = (even_part - arrears.diagonal().array()).max(0.0);
  Vector shrink = Vector::Ones(small.rows());
  shrink.head(kept) = (1 - surplus.cwiseProduct(reciprocal_or_zero(stack.kept_energy)).array())
                          .max(policy::least_shrink)
                          .sqrt();
  Matrix left = left_spectrum(shrink.asDiagonal() * small, rank).vectors.topRows(rank) * shrink.asDiagonal();
  orthonormalize(left);
  const Spectrum rotation = left_spectrum(product(left, small), rank);
  left = product(rotation.vectors, left);

  merged.rows = product(left, small);
  merged.energy = rotation.values;
  merged.left << left.leftCols(kept), product(left.rightCols(combinations.rows()), combinations);
  merged.overlap = inverse_lengths(merged.energy).asDiagonal() * inner_products(merged.rows, stack.kept) *
                   inverse_lengths(stack.kept_energy).asDiagonal();
}

Matrix carried_arrears(Matrix arrears, const Matrix& overlap, double average) {
  arrears.diagonal().array() -= average;
  Matrix carried = congruent(overlap, arrears);
  carried.diagonal().array() += average;
  return carried;
}

Matrix fitted_arrears(const Matrix& arrears, const Matrix& tested, const Matrix& sketched,
                      const Policy& switches) {
  const Matrix predicted = product(tested, arrears);
  const double fit = predicted.cwiseProduct(sketched).sum() / predicted.squaredNorm();
  const double scale = switches.rank_by_arrears && fit > 0 ? std::min(fit, policy::most_arrears_scale) : 0;
  Matrix fitted = scale * arrears;

  // A late riser v has missed far more than that, which leaves a rest m Omega v in Omega E v.
  const Matrix rest = sketched - scale * predicted;
  const auto tests = static_cast<double>(rest.rows());
  for (Index i = 0; switches.rank_by_sketch && i < rest.cols(); ++i) {
    const double weight = tested.col(i).squaredNorm();
    const double m = rest.col(i).dot(tested.col(i)) / weight;
    const double variance = (rest.col(i) - m * tested.col(i)).squaredNorm() / ((tests - 1) * weight);
    const double doubt = policy::standard_errors * policy::standard_errors * variance;
    fitted(i, i) += m * m > doubt ? m - doubt / m : 0;
  }
  return fitted;
}

}  // namespace streampca::detail
