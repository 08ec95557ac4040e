#include "solvers/stack_merge.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "linalg/decompositions.hpp"
#include "linalg/products.hpp"
#include "linalg/random.hpp"

namespace streampca::detail {
namespace {

constexpr Index random_probes = 8;
constexpr Index row_probes = 8;
constexpr int max_passes = 6;
/// Passes repeat while a direction gains more than this share of the k-th value from outside the last basis.
constexpr double movement_limit = 0.1;
/// Single precision may choose U when the weakest direction holds this share of the stack's energy.
constexpr double float_resolution = 1e-7;

/// vectors S^T
Matrix times_stack_transposed(const ConstMatrixRef& vectors, const Stack& stack) {
  Matrix out(vectors.rows(), stack.rows());
  multiply(out.leftCols(stack.kept.rows()), vectors, Op::plain, stack.kept, Op::transposed);
  multiply(out.rightCols(stack.fresh.rows()), vectors, Op::plain, stack.fresh, Op::transposed);
  return out;
}

/// out = coefficients S
void times_stack(MatrixRef out, const ConstMatrixRef& coefficients, const Stack& stack) {
  multiply(out, coefficients.rightCols(stack.fresh.rows()), Op::plain, stack.fresh, Op::plain);
  if (stack.kept.rows() > 0) {
    multiply(out, coefficients.leftCols(stack.kept.rows()), Op::plain, stack.kept, Op::plain, 1, 1);
  }
}

Vector inverse_lengths(const Vector& energy) { return reciprocal_or_zero(energy.cwiseSqrt()); }

/// V Z^T for the unit directions V of `rows`.
Matrix fresh_scores(const Stack& stack, const ConstMatrixRef& rows, const Vector& energy) {
  const double total = stack.kept_energy.sum() + stack.fresh_energy.sum();
  const bool rough = energy.size() > 0 && total > 1e-200 && energy.minCoeff() > float_resolution * total;
  const Matrix scores =
      rough ? Matrix(rough_inner_products(stack.fresh, std::sqrt(total), rows, std::sqrt(total)).transpose())
            : inner_products(rows, stack.fresh);
  return inverse_lengths(energy).asDiagonal() * scores;
}

/// V S^T for the kept directions, whose own block is known.
Matrix kept_scores(const Stack& stack) {
  Matrix scores = Matrix::Zero(stack.kept.rows(), stack.rows());
  scores.diagonal() = stack.kept_energy.cwiseSqrt();
  scores.rightCols(stack.fresh.rows()) = fresh_scores(stack, stack.kept, stack.kept_energy);
  return scores;
}

/// Cosines between the merged directions and those whose scores V S^T are given.
Matrix overlap(const MergedStack& merged, const ConstMatrixRef& scores) {
  const Matrix cosines = inverse_lengths(merged.energy).asDiagonal() * inner_products(merged.left, scores);
  return cosines.cwiseMin(1.0).cwiseMax(-1.0);  // a direction with no energy has no angle
}

MergedStack merge_whole(const Stack& stack, const Matrix& test_vectors, Index rank, Workspace& workspace) {
  const Index kept = stack.kept.rows();
  if (kept > 0) {
    workspace.matrix(stack.rows(), stack.fresh.cols()) << stack.kept, stack.fresh;
  }
  const ConstMatrixRef rows =
      kept > 0 ? ConstMatrixRef(workspace.matrix(stack.rows(), stack.fresh.cols())) : stack.fresh;
  // Centring makes the rows of a first block dependent, and that last direction needs no care.
  const Spectrum left = left_spectrum(rows, std::clamp<Index>(stack.rows() - 1, 1, rank));
  rank = std::min(rank, left.values.size());
  MergedStack merged;
  merged.left = left.vectors.topRows(rank);
  merged.rows = product(merged.left, rows);
  merged.energy = merged.rows.rowwise().squaredNorm();
  // Row i of A is the sum over new rows j of U(i, j) row_j, so v'_j . v_i = U(i, j) |row_j| / |a_i|.
  merged.overlap = merged.energy.cwiseSqrt().asDiagonal() * merged.left.leftCols(kept) *
                   inverse_lengths(stack.kept_energy).asDiagonal();
  merged.overlap = merged.overlap.cwiseMin(1.0).cwiseMax(-1.0);
  merged.tested = inner_products(test_vectors, rows);
  merged.sketch = product(merged.tested, rows);
  return merged;
}

/// Random directions, then the new rows that the current directions explain worst.
void choose_probes(MatrixRef probes, const Stack& stack, const Matrix& scores, std::uint64_t seed) {
  const Vector unexplained =
      stack.fresh_energy - scores.rightCols(stack.fresh.rows()).colwise().squaredNorm();
  const Index count = std::min(row_probes, stack.fresh.rows());
  std::vector<Index> order(static_cast<std::size_t>(stack.fresh.rows()));
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](Index i) { return unexplained(i); });
  fill_random(probes.topRows(probes.rows() - count), seed);
  const Vector inverse = inverse_lengths(stack.fresh_energy);
  for (Index i = 0; i < count; ++i) {
    const Index row = order[static_cast<std::size_t>(i)];
    probes.row(probes.rows() - 1 - i) = stack.fresh.row(row) * inverse(row);
  }
}

bool settled(const MergedStack& merged, const Matrix& scores, Index n_components, int pass) {
  const Vector outside = 1 - overlap(merged, scores).rowwise().squaredNorm().array();
  const double limit = movement_limit * merged.energy(n_components - 1);
  // Rounding in the strongest direction hides any movement in a far weaker one, so that gets a second pass.
  const double noise = 1e-14 * merged.energy(0);
  return limit < noise ? pass > 0 : merged.energy.cwiseProduct(outside).maxCoeff() <= limit;
}

/// One step of subspace iteration: U = orth(S [V, probes]), then the strongest part of U^T S.
MergedStack probe_once(const Stack& stack, const Matrix& scores, const ConstMatrixRef& test_vectors,
                       const MergeRequest& request, Workspace& workspace) {
  const Index width = request.rank - 1 + random_probes + row_probes;
  const Index tests = test_vectors.rows();
  MatrixMap wide = workspace.matrix(width + tests, stack.fresh.cols());

  // The test vectors ride along in both products, but never enter U: they must stay independent of it.
  const Index probes = width - scores.rows();
  choose_probes(wide.topRows(probes), stack, scores, request.seed);
  wide.middleRows(probes, tests) = test_vectors;
  const Matrix probed = times_stack_transposed(wide.topRows(probes + tests), stack);
  Matrix basis = scores;
  append_rows(basis, probed.topRows(probes));
  orthonormalize(basis);
  append_rows(basis, probed.bottomRows(tests));
  times_stack(wide, basis, stack);

  const Spectrum rotation = left_spectrum(wide.topRows(width), request.rank);
  const auto strongest = rotation.vectors.topRows(request.rank);
  return {.rows = product(strongest, wide.topRows(width)),
          .energy = rotation.values.head(request.rank),
          .left = product(strongest, basis.topRows(width)),
          .overlap = {},
          .tested = probed.bottomRows(tests),
          .sketch = wide.bottomRows(tests)};
}

MergedStack merge_by_probing(const Stack& stack, const Matrix& test_vectors, MergeRequest request,
                             Workspace& workspace) {
  const Matrix old_scores = kept_scores(stack);
  Matrix scores = old_scores;
  MergedStack merged = probe_once(stack, scores, test_vectors, request, workspace);
  for (int pass = 0; pass + 1 < max_passes && !settled(merged, scores, request.n_components, pass); ++pass) {
    scores.resize(request.rank, stack.rows());
    scores << inverse_lengths(merged.energy).asDiagonal() * inner_products(merged.rows, stack.kept),
        fresh_scores(stack, merged.rows, merged.energy);
    request.seed = request.seed * 31 + 1;
    MergedStack next = probe_once(stack, scores, test_vectors.topRows(0), request, workspace);
    next.tested = std::move(merged.tested);
    next.sketch = std::move(merged.sketch);
    merged = std::move(next);
  }
  merged.overlap = overlap(merged, old_scores);
  return merged;
}

bool whole_is_cheaper(const Stack& stack, Index rank) {
  const auto m = static_cast<double>(stack.rows());
  const auto d = static_cast<double>(stack.fresh.cols());
  const auto width = static_cast<double>(rank + random_probes + row_probes);
  // Flops, with an eigendecomposition priced at 25 m^3. A stream's first block needs several passes.
  const double passes = stack.kept.rows() == 0 ? 2.5 : 1;
  const double whole = (m * m + 2 * static_cast<double>(rank) * m) * d + 25 * m * m * m;
  const double probing = passes * ((4 * m + 3 * width) * width * d + 25 * width * width * width);
  return m <= 2 * width || whole <= probing;
}

}  // namespace

MergedStack merge_stack(const Stack& stack, const Matrix& test_vectors, const MergeRequest& request,
                        Workspace& workspace) {
  return whole_is_cheaper(stack, request.rank) ? merge_whole(stack, test_vectors, request.rank, workspace)
                                               : merge_by_probing(stack, test_vectors, request, workspace);
}

}  // namespace streampca::detail
