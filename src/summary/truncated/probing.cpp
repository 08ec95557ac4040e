#include "summary/truncated/probing.hpp"

#include <cmath>

#include "base/parallel.hpp"
#include "linalg/orthonormal.hpp"
#include "linalg/products.hpp"
#include "linalg/singular.hpp"

namespace streampca::detail {
namespace {

/// Where a pass begins.
struct Start {
  int number = 0;
  /// Orthogonal rows V, and their squared lengths. On the first pass they are the stack's own kept rows.
  const Matrix& directions;
  const Vector& energy;
  /// For each new row, the energy that earlier passes have not explained.
  Vector unexplained;
};

struct Pass {
  MergedStack merged;
  /// V S^T for the start's unit directions, and what those leave of each new row.
  Matrix scores;
  Vector unexplained;
};

/// Up to `count` of the rows that are explained worst. Equal values count once, as they come from equal rows.
Indices worst_rows(Vector unexplained, Index count) {
  Indices rows;
  for (Index row = 0; std::ssize(rows) < count && unexplained.maxCoeff(&row) > -HUGE_VAL;) {
    rows.push_back(row);
    const double taken = unexplained(row);
    unexplained = (unexplained.array() == taken).select(-HUGE_VAL, unexplained);
  }
  return rows;
}

/// The unit directions, and below them the probes: the worst rows, and random vectors in the room that is
/// left.
void write_trial_vectors(MatrixRef out, const Stack& stack, const Start& start, const MergeRequest& request) {
  const Policy& switches = request.policy;
  const Index known = start.directions.rows();
  const Vector inverse = inverse_lengths(start.energy);
  for_each_task(known, start.directions.size() * work_per_entry,
                [&](Index i) { out.row(i) = inverse(i) * start.directions.row(i); });

  const Index wanted = out.rows() - (request.rank - 1) - (switches.random_probes ? policy::random_probes : 0);
  Index end = out.rows();
  for (const Index row : worst_rows(start.unexplained, switches.row_probes ? wanted : 0)) {
    stack.fresh.copy_rows(out.row(--end), row);
    out.row(end).normalize();
  }
  fill_random(out.middleRows(known, end - known),
              request.seed + static_cast<std::uint64_t>(start.number) * 0x51ED270B1U);
}

/// vectors S^T, where the first `own` vectors are the stack's kept directions.
Matrix scores_on_stack(const Stack& stack, const ConstMatrixRef& vectors, Index own, Digits digits) {
  Matrix out = Matrix::Zero(vectors.rows(), stack.rows());
  out.diagonal().head(own) = stack.kept_energy.head(own).cwiseSqrt();
  const Index others = vectors.rows() - own;
  out.bottomLeftCorner(others, stack.kept.rows()) = inner_products(vectors.bottomRows(others), stack.kept);
  out.rightCols(stack.fresh.rows()) = stack.fresh.scores(vectors, digits);
  return out;
}

Pass run_pass(const Stack& stack, const MergeRequest& request, const Start& start) {
  // The test vectors ride along in the first pass's two products, but never enter U: they must stay
  // independent of it.
  const Index known = start.directions.rows();
  const Index width = request.rank - 1 + policy::probes;
  const Index tests = start.number == 0 ? request.tests.rows() : 0;
  const Index outliers = request.policy.outlier_rows ? policy::outlier_rows : 0;
  const Index trials = width - outliers;
  const Digits digits = stack.digits_for_choice(start.energy);

  const Temporary<double> room(width + request.tests.rows(), stack.fresh.cols());
  auto wide = room.view();
  write_trial_vectors(wide.topRows(trials), stack, start, request);
  wide.middleRows(trials, tests) = request.tests.topRows(tests);
  const Matrix scores =
      scores_on_stack(stack, wide.topRows(trials + tests), start.number == 0 ? known : 0, digits);
  Pass pass{{}, scores.topRows(known), {}};
  pass.unexplained =
      stack.fresh.row_energy(digits) - column_energy(pass.scores.rightCols(stack.fresh.rows()));

  Matrix basis = Matrix::Zero(width, stack.rows());
  basis.topRows(trials) = scores.topRows(trials);
  for (Index next = trials; const Index row : worst_rows(pass.unexplained, outliers)) {
    basis(next++, stack.kept.rows() + row) = 1;
  }
  const Matrix t = orthonormalize_lazily(basis, digits == Digits::single ? known : 0);
  append_rows(basis, scores.bottomRows(tests));
  stack.combine(wide.topRows(width + tests), basis, stack.digits_for_result(start.energy));

  const Spectrum rotation = left_spectrum(wide.topRows(width), request.rank, t).head(request.rank);
  pass.merged = {.rows = product(rotation.vectors, wide.topRows(width)),
                 .energy = rotation.values,
                 .left = product(rotation.vectors, basis.topRows(width)),
                 .overlap = {},
                 .tested = scores.bottomRows(tests),
                 .sketch = wide.middleRows(width, tests)};
  return pass;
}

/// Cosines between the merged directions and those whose scores V S^T are given.
Matrix overlap(const MergedStack& merged, const Matrix& scores) {
  const Matrix cosines = inverse_lengths(merged.energy).asDiagonal() * inner_products(merged.left, scores);
  return cosines.cwiseMin(1.0).cwiseMax(-1.0);  // a direction with no energy has no angle
}

bool has_settled(const Pass& pass, int passes, const Stack& stack) {
  const Index k = stack.n_components;
  const Vector& energy = pass.merged.energy;
  const double limit = (passes > 1 ? policy::final_movement : policy::first_movement) * energy(k - 1);
  // Rounding in the strongest direction hides any movement in a far weaker one, so that gets a second pass.
  if (limit < 64 * epsilon * energy(0)) {
    return passes > 1;
  }
  const double reject = energy.minCoeff();
  const bool clear = stack.kept.rows() > 0 && energy(k - 1) > policy::clear_lead * reject;
  const auto lead = energy.array() - (clear ? reject : 0);
  const Vector inside = overlap(pass.merged, pass.scores).rowwise().squaredNorm();
  return (lead * (1 - inside.array())).maxCoeff() <= limit;
}

}  // namespace

MergedStack merge_by_probing(const Stack& stack, const MergeRequest& request) {
  const Vector& row_energy = stack.fresh.row_energy(stack.digits_for_choice(stack.kept_energy));
  Pass pass = run_pass(stack, request, {0, stack.kept, stack.kept_energy, row_energy});
  const Matrix kept_scores = pass.scores;
  const int most = request.policy.repeat_passes ? policy::max_passes : 1;
  for (int number = 1; number < most && !has_settled(pass, number, stack); ++number) {
    Pass next = run_pass(stack, request, {number, pass.merged.rows, pass.merged.energy, pass.unexplained});
    next.merged.tested = std::move(pass.merged.tested);
    next.merged.sketch = std::move(pass.merged.sketch);
    pass = std::move(next);
  }
  pass.merged.overlap = overlap(pass.merged, kept_scores);
  return std::move(pass.merged);
}

}  // namespace streampca::detail
