#include "summary/exact/exact_solver.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "linalg/backend.hpp"
#include "linalg/products.hpp"
#include "rows/dense_block.hpp"

namespace streampca::detail {

Index ExactState::held_rows() const {
  Index count = 0;
  for (const auto& rows : held) {
    count += rows->rows();
  }
  return count;
}

Triangle ExactState::scatter(Index n_features) const {
  Triangle sum = gram.empty() ? Triangle::zeros(n_features) : gram;
  visit_transposed(triangle, [&](const MatrixRef& panel) { sum.add_scatter(panel); });
  for (const auto& rows : held) {
    sum.add_scatter(*rows);
  }
  return sum;
}

void ExactState::visit_factor(const PanelVisitor& visit) const {
  for (const auto& rows : held) {
    visit_panels(*rows, visit);
  }
  visit_transposed(triangle, visit);
  visit_pivoted_cholesky(gram, gram.size(), visit);
}

Matrix ExactState::factor(Index n_features) const {
  Matrix rows;
  allocate(rows, held_rows() + triangle.size() + gram.size(), n_features);
  Index filled = 0;
  visit_factor([&](const MatrixRef& panel) {
    rows.middleRows(filled, panel.rows()) = panel;
    filled += panel.rows();
  });
  rows.conservativeResize(filled, Eigen::NoChange);
  return rows;
}

Index ExactSolver::needed() const {
  // One past the k-th, since the noise variance is the sum of all the rest.
  // A change of scales can bring any direction into the first k.
  return plan_.options.standardize ? plan_.n_features : std::min(plan_.n_components() + 1, plan_.n_features);
}

void ExactSolver::decay(double factor) {
  state_.reported.reset();
  for (auto& rows : state_.held) {
    rows = std::make_shared<const Matrix>(std::sqrt(factor) * *rows);
  }
  state_.gram.scale(factor);
  state_.triangle.scale(std::sqrt(factor));
  state_.tuning.certificate.decay(factor);
  state_.tuning.guard.decay(factor);
}

void ExactSolver::add_to_gram(const CentredBlock& z, const Totals& totals) {
  // The guard's first measurement costs as much as this many rows, so shorter streams have nothing to gain.
  const Index k = needed();
  const Index d = plan_.n_features;
  const Index measuring = 4 * k < d ? 8 * k + 100 : 5 * d;
  const Index rows_kept_exact = std::max<Index>(2048, 3 * measuring);
  const bool may_round = plan_.single_precision() && totals.count - z.rows() >= rows_kept_exact && 2 * k <= d;
  if (!may_round) {
    z.add_scatter_to(state_.gram);
    return;
  }
  RoundingGuard& guard = state_.tuning.guard;
  bool prepared = false;  // not before a rounding is asked for: whole numbers need none
  const auto allows = [&](const Rounding& rounding) {
    if (!std::exchange(prepared, true)) {
      guard.prepare(state_.gram, plan_.n_components(), z.total());
    }
    return guard.admit(rounding);
  };
  z.add_scatter_to(state_.gram, allows, static_cast<std::uint64_t>(totals.count));
}

bool ExactSolver::try_fast_lane(const CentredBlock& z) {
  Triangle sum = state_.scatter(plan_.n_features);
  z.add_scatter_to(sum);
  if (!state_.tuning.certificate.renew(sum, needed())) {
    return false;
  }
  state_.gram = std::move(sum);
  state_.triangle = {};
  state_.held.clear();
  state_.tuning.slow_blocks = 0;
  return true;
}

void ExactSolver::take_slow_lane(const CentredBlock& z) {
  const Index d = plan_.n_features;
  Matrix lower = (state_.triangle.empty() ? Triangle::zeros(d) : state_.triangle).square();
  for (const auto& rows : state_.held) {
    visit_panels(*rows, [&](const MatrixRef& panel) { update_triangle(lower, panel); });
  }
  state_.held.clear();
  for (Index first = 0; first < z.rows(); first += 2 * panel_rows) {
    Matrix panel(std::min(2 * panel_rows, z.rows() - first), d);
    z.copy_rows(panel, first);
    update_triangle(lower, panel);
  }
  state_.triangle = Triangle::from_rows(d, [&](Index i, auto row) { row = lower.row(i).head(i + 1); });
  ++state_.tuning.slow_blocks;
}

void ExactSolver::absorb(const CentredBlock& z, const Totals& totals) {
  const Index d = plan_.n_features;
  state_.reported.reset();
  if (!state_.gram.empty() && state_.tuning.certificate.covers(totals.diagonal)) {
    add_to_gram(z, totals);
    return;
  }
  // Rows are held while they are smaller than a triangle, or too few for a proof.
  if (state_.only_holds_rows() && state_.held_rows() + z.rows() < std::clamp(2 * needed(), d / 2, d)) {
    state_.held.push_back(std::make_shared<const Matrix>(z.dense()));
    return;
  }
  // A failed proof is tried again after 1, 2, 4, ... blocks, and then after every 32nd.
  const auto waited = static_cast<std::uint64_t>(state_.tuning.slow_blocks);
  if (!(std::has_single_bit(waited) || waited % 32 == 0) || !try_fast_lane(z)) {
    take_slow_lane(z);
  }
}

void ExactSolver::merge(State other, const Vector& between, const Totals& totals) {
  // Each side's Gram part is safe against its own rows, and so against the larger sum.
  state_.gram.add(std::exchange(other.gram, {}));
  state_.tuning.guard.add_noise(other.tuning.guard.noise);
  Matrix rows = other.factor(plan_.n_features);
  append_rows(rows, between);
  absorb(DenseBlock(rows), {totals.diagonal, totals.imputed, totals.scale, 0});  // with no rounding
}

void ExactSolver::set_factor(const Matrix& rows, const Totals& totals) {
  const Vector noise = state_.tuning.guard.noise;
  state_ = {};
  state_.tuning.guard.noise = noise;
  if (rows.rows() > 0) {
    absorb(DenseBlock(rows), totals);
  }
}

void ExactSolver::dissolve_rows(Spectrum reported) {
  ExactState held;
  held.held = state_.held;
  const Matrix rows = held.factor(plan_.n_features);
  state_.held = {
      std::make_shared<const Matrix>(product(dense_eigenpairs(gram(rows), rows.rows()).vectors, rows))};
  state_.reported = std::move(reported);
}

}  // namespace streampca::detail
