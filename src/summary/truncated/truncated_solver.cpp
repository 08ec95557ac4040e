#include "summary/truncated/truncated_solver.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "linalg/backend.hpp"
#include "linalg/products.hpp"
#include "linalg/singular.hpp"
#include "rows/dense_block.hpp"
#include "summary/truncated/arrears.hpp"
#include "summary/truncated/scouts.hpp"
#include "summary/truncated/sparse_merge.hpp"

namespace streampca::detail {
namespace {

/// Books the rows that are lost one by one: S - U U^T S, and the aged part of U^T S.
void book_lost_rows(Loss& loss, const MergedStack& merged, const Stack& stack, const Vector& shares) {
  if (!merged.is_complete()) {
    const Temporary<double> rest = stack.whole();
    add_product(rest.view(), merged.left.transpose(), merged.rows, -1);
    loss.add_rows(rest.view());
  }
  const Indices aged = where(shares.array() < 1);
  if (aged.size() == 1) {  // the challenger
    loss.add_rows(merged.rows.bottomRows(1));
  } else {
    loss.add_rows((1 - shares(aged).array()).sqrt().matrix().asDiagonal() * merged.rows(aged, every));
  }
}

/// The surviving rows, moved up in place.
Matrix surviving_rows(Matrix rows, const Indices& alive, const Vector& roots) {
  for (const auto [i, from] : std::views::enumerate(alive)) {
    if (from != i || roots(i) != 1) {
      rows.row(i) = roots(i) * rows.row(from);
    }
  }
  rows.conservativeResize(roots.size(), Eigen::NoChange);
  return rows;
}

}  // namespace

TruncatedState TruncatedState::empty(const Features& features) {
  const Index d = features.size();
  return {shared(Matrix(0, d)), Loss::none(features), true, TruncatedTuning::none(0, d)};
}

Matrix TruncatedState::tested() const {
  Matrix sum = *loss.sketch;
  add_product(sum, inner_products(*loss.tests, *kept), *kept);
  return sum;
}

void TruncatedState::widen(const Features& wider) {
  if (wider.size() > features().size()) {
    kept = shared(features().spread(*kept, wider));
    tuning.challenger = features().spread(std::move(tuning.challenger), wider);
    loss.widen(wider);
  }
}

Totals TruncatedSolver::prepare(const Features& needed, Totals totals) {
  state_.measured = {};
  state_.passes = 1;
  state_.widen(state_.features().joined(needed, 2 * (plan_.rank + policy::probes)));
  return restricted(std::move(totals), state_.features());
}

void TruncatedSolver::decay(double factor) {
  state_.kept = shared(std::sqrt(factor) * *state_.kept);
  state_.loss.decay(factor);
  state_.tuning.arrears *= factor;
}

void TruncatedSolver::keep_orthogonalized(const Matrix& rows) {
  if (rows.rows() > 0) {
    // Once all the other directions are right, so is the last, which centring often leaves empty.
    const Matrix rotation = left_spectrum(rows, std::max<Index>(rows.rows() - 1, 1)).vectors;
    state_.kept = shared(product(rotation, rows));
    state_.tuning.arrears = congruent(rotation, state_.tuning.arrears);
  }
}

void TruncatedSolver::rescale(const Vector& scale) {
  Loss& loss = state_.loss;
  if (are_same(scale.data(), loss.scale.data(), scale.size())) {
    return;
  }
  const Matrix rows = *state_.kept * loss.scale.cwiseQuotient(scale).asDiagonal();
  const double before = loss.dropped.sum();
  loss.rescale(scale);
  state_.tuning.arrears =
      before > 0 ? Matrix(state_.tuning.arrears / before * loss.dropped.sum()) : state_.tuning.arrears;
  keep_orthogonalized(rows);
}

void TruncatedSolver::keep_all(const CentredBlock& z) {
  Matrix rows = *state_.kept;
  append_rows(rows, z.dense());
  if (const Index d = z.cols(); rows.rows() > d) {
    Matrix lower = Matrix::Zero(d, d);
    update_triangle(lower, rows);
    rows = lower.transpose();
  }
  state_.tuning.arrears.setZero(rows.rows(), rows.rows());
  keep_orthogonalized(rows);
}

void TruncatedSolver::settle(MergedStack merged, const Stack& stack, const Vector& shares,
                             const Totals& totals) {
  Loss& loss = state_.loss;
  const Indices alive = where(shares.array() > 0);
  const Vector roots = shares(alive).cwiseSqrt();
  const Vector aged = merged.energy(alive).array() * (1 - shares(alive).array());

  const double before = loss.dropped.sum();
  Matrix arrears = carried_arrears(state_.tuning.arrears, merged.overlap(alive, every),
                                   before / static_cast<double>(loss.scale.size() - plan_.rank));
  arrears.diagonal() += aged.transpose();
  state_.tuning = {arrears.cwiseMin(before).cwiseMax(-before),
                   inverse_lengths(row_energy(merged.rows.row(plan_.rank)))(0) * merged.rows.row(plan_.rank)};

  // E grows by S^T S - A'^T A', unless that difference would be mostly rounding error, as under mixed units.
  const double lost = before + stack.total() - merged.energy.dot(shares);
  const bool subtracts = !merged.is_complete() && lost >= gram_resolution * stack.total();
  if (!subtracts) {
    book_lost_rows(loss, merged, stack, shares);
  }
  Matrix kept = surviving_rows(std::move(merged.rows), alive, roots);
  if (subtracts) {
    merged.sketch += *loss.sketch;
    add_product(merged.sketch, inner_products(merged.tested, roots.asDiagonal() * merged.left(alive, every)),
                kept, -1);
    loss.sketch = shared(std::move(merged.sketch));
    loss.dropped = (totals.scaled(totals.diagonal - totals.imputed) - column_energy(kept)).cwiseMax(0.0);
  }
  state_.kept = shared(std::move(kept));
  state_.exact = false;
}

bool TruncatedSolver::take_sparse(const Stack& stack, const Totals& totals, std::uint64_t seed) {
  std::optional<SparseMerge> merged = merge_sparse(stack, plan_, *state_.loss.tests, seed);
  if (!merged) {
    return false;
  }
  adopt(std::move(merged->rows), state_.tested() + merged->tested, totals);
  if (plan_.only_block) {
    state_.measured = std::move(merged->residuals);
    state_.passes += merged->passes;
  }
  return true;
}

void TruncatedSolver::truncate(const CentredBlock& z, const Totals& totals, bool ages) {
  const Index rank = plan_.rank;
  const Index k = plan_.n_components();
  if (state_.kept->rows() + z.rows() <= rank || rank == z.cols()) {
    keep_all(z);
    return;
  }
  const Stack stack{
      *state_.kept, row_energy(*state_.kept), z, k, state_.loss.dropped.sum(), plan_.single_precision()};
  const auto seed = static_cast<std::uint64_t>(totals.count) * 0x100000001B3U;
  if (suits_sparse_merge(stack, rank) && take_sparse(stack, totals, seed)) {
    return;
  }
  if (plan_.only_block) {
    return;  // nothing is measured, so the caller streams the rows instead
  }
  MergedStack merged = merge_stack(stack, {rank + 1, *state_.loss.tests, seed, plan_.policy});
  if (plan_.policy.untilt_newcomers && !state_.exact) {
    untilt_newcomers(merged, stack, state_.loss, state_.tuning.arrears, k);
  }
  Vector shares = Vector::Ones(rank + 1);
  shares(rank) = 0;  // the challenger
  if (ages && plan_.policy.age_scouts) {
    shares.head(rank) = surviving_shares(merged, stack, state_.tuning.challenger, rank, k);
  }
  settle(std::move(merged), stack, shares, totals);
}

void TruncatedSolver::adopt(Matrix rows, Matrix tested, const Totals& totals) {
  Loss& loss = state_.loss;
  const Vector diagonal = totals.scaled(totals.diagonal - totals.imputed);
  const Vector held = column_energy(rows);
  // Rounding leaves something in a feature that has next to nothing, and a change of scales could blow that
  // up.
  for (const Index j : where(held.array() > 2 * diagonal.array().max(0.0))) {
    rows.col(j) *= std::sqrt(std::max(diagonal(j), 0.0) / held(j));
  }
  const Vector dropped = diagonal - held;
  if (dropped.sum() >= gram_resolution * totals.trace()) {
    loss.dropped = dropped.cwiseMax(0.0);
    add_product(tested, inner_products(*loss.tests, rows), rows, -1);
    loss.sketch = shared(std::move(tested));
  } else if (const double before = loss.dropped.sum(); before > 0 && rows.rows() == state_.kept->rows()) {
    // The difference is mostly rounding error. So the loss keeps its shape, less what the weak rows have
    // gained.
    const Eigen::ArrayXd energy = row_energy(rows);
    const Eigen::ArrayXd earlier = row_energy(*state_.kept);
    const double bound = before / gram_resolution;
    const double gain =
        (energy < bound).select(energy, 0.0).sum() - (earlier < bound).select(earlier, 0.0).sum();
    loss.dropped *= std::clamp(1 - gain / before, 0.0, 1.0);
  }
  state_.tuning = TruncatedTuning::none(rows.rows(), rows.cols());
  state_.kept = shared(std::move(rows));
  state_.exact = false;
}

void TruncatedSolver::absorb(CentredBlock& z, Totals all_totals) {
  const Index d = plan_.n_features;
  const Features needed =
      z.is_sparse() ? Features::of(d, where(all_totals.diagonal.array() > 0)) : Features::all(d);
  const Totals totals = prepare(needed, std::move(all_totals));
  rescale(totals.scale);
  z.restrict_to(state_.features());
  z.divide_by(totals.scale);
  // A block that is cut short is about to be read, and ageing only pays later.
  truncate(z, totals, z.rows() >= std::max(plan_.block_rows, policy::least_rows_for_ageing));
}

void TruncatedSolver::merge(State other, const Vector& between, const Totals& all_totals) {
  const Features moved = Features::of(plan_.n_features, where(between.array() != 0));
  const Totals totals = prepare(other.features().joined(moved), all_totals);
  other.widen(state_.features());
  rescale(totals.scale);
  Matrix rows = *other.kept * other.loss.scale.asDiagonal();
  append_rows(rows, state_.features().pick(between));
  DenseBlock z(rows);
  z.divide_by(totals.scale);
  state_.loss = joined(std::move(state_.loss), std::move(other.loss), totals.scale);
  state_.exact = state_.exact && other.exact;
  truncate(z, totals, false);
}

void TruncatedSolver::set_factor(const Matrix& rows, const Totals& totals) {
  prepare(Features::all(plan_.n_features), totals);
  state_.loss.rescale(totals.scale);
  keep_orthogonalized(rows * totals.scale.cwiseInverse().asDiagonal());
}

}  // namespace streampca::detail
