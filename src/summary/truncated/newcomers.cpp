#include "summary/truncated/newcomers.hpp"

#include "linalg/decompositions.hpp"
#include "linalg/products.hpp"

namespace streampca::detail {
namespace {

/// The energy dropped along each newcomer, on average: the least-squares m in Omega E v = m Omega v.
double dropped_along_newcomers(const MergedStack& merged, const Truncation& before,
                               const Matrix& test_vectors, Index n_components) {
  double fit = 0;
  double weight = 0;
  for (Index i = 0; i < n_components; ++i) {
    if (merged.overlap.row(i).squaredNorm() < 0.5) {
      const Matrix direction = merged.rows.row(i).stableNormalized();
      const Matrix tested = inner_products(direction, test_vectors);
      fit += tested.cwiseProduct(inner_products(direction, before.sketch)).sum();
      weight += tested.squaredNorm();
    }
  }
  return weight > 0 ? fit / weight : 0;
}

}  // namespace

void untilt_newcomers(MergedStack& merged, const Stack& stack, const Truncation& before,
                      const Matrix& test_vectors, Index n_components) {
  const double even_part =
      before.exact ? 0 : dropped_along_newcomers(merged, before, test_vectors, n_components);
  if (even_part <= 0.01 * merged.energy(n_components - 1) + 1e-12 * merged.energy(0)) {
    return;
  }
  // The new rows are first compressed to the part that the merge found useful.
  const Index kept = stack.kept.rows();
  const Index rank = merged.rows.rows();
  Matrix compression = merged.left.rightCols(stack.fresh.rows());
  if (stack.fresh.rows() > rank) {
    orthonormalize(compression);
  } else {
    compression.setIdentity(stack.fresh.rows(), stack.fresh.rows());
  }
  Matrix small = stack.kept;
  append_rows(small, product(compression, stack.fresh));

  // The shrunken stack T S only chooses the span. The rows are W S with W orthonormal, as always.
  const Vector surplus = (even_part - before.arrears.diagonal().array()).max(0.0);
  Vector shrink = Vector::Ones(small.rows());
  shrink.head(kept) =
      (1 - surplus.cwiseProduct(reciprocal_or_zero(stack.kept_energy)).array()).max(0.05).sqrt();
  Matrix left = left_spectrum(shrink.asDiagonal() * small, rank).vectors.topRows(rank) * shrink.asDiagonal();
  orthonormalize(left);
  const Spectrum rotation = left_spectrum(product(left, small), rank);
  left = product(rotation.vectors, left);

  merged.rows = product(left, small);
  merged.energy = rotation.values;
  merged.left << left.leftCols(kept), product(left.rightCols(compression.rows()), compression);
  merged.overlap = reciprocal_or_zero(merged.energy.cwiseSqrt()).asDiagonal() *
                   inner_products(merged.rows, stack.kept) *
                   reciprocal_or_zero(stack.kept_energy.cwiseSqrt()).asDiagonal();
}

}  // namespace streampca::detail
