#include "fit/running_fold.hpp"

#include <cmath>

#include "linalg/backend.hpp"
#include "linalg/products.hpp"
#include "linalg/singular.hpp"
#include "summary/truncated/arrears.hpp"

namespace streampca::detail {
namespace {

const TruncatedState& truncated_of(const Past& past) {
  return std::get<TruncatedState>(past.summary.state().solver);
}

/// Sums are kept after every so many pending rows. Each costs a pass over the state, and a read redoes the
/// rest.
Index stretch_of(const Plan& plan) { return plan.rank == 0 ? 256 : (plan.n_features <= 8192 ? 32 : 64); }

/// The sums are one more triangle, which is too much to keep for the widest rows.
bool has_small_triangle(const Past& past) {
  const auto* state = std::get_if<ExactState>(&past.summary.state().solver);
  return state != nullptr && !state->gram.empty() && past.summary.plan().n_features <= 2048;
}

bool may_fold_by_product(const Past& past) {
  const Plan& plan = past.summary.plan();
  const auto* state = std::get_if<TruncatedState>(&past.summary.state().solver);
  return state != nullptr && !state->exact && state->kept->rows() == plan.rank &&
         state->features().is_all() && plan.rank > plan.n_components();
}

/// The past, with [V; Omega] C in place of its solver. Empty if such a product keeps too few digits.
std::optional<Past> product_of(const Past& past) {
  const TruncatedState& state = truncated_of(past);
  const Vector energy = row_energy(*state.kept);
  const double total = energy.sum() + state.loss.dropped.sum();
  const double weakest = std::min(energy.minCoeff(), state.loss.dropped.sum());
  if (!(weakest > std::max(1e-6 * total, 1e-100) && total < 1e100)) {  // the product will be squared
    return std::nullopt;
  }
  Matrix vectors = inverse_lengths(energy).asDiagonal() * *state.kept;
  append_rows(vectors, *state.loss.tests);
  const Matrix scores = inner_products(vectors, *state.kept);
  Matrix image = product(scores, *state.kept);
  image.bottomRows(n_test_vectors) += *state.loss.sketch;
  const Plan& plan = past.summary.plan();
  const Digits digits =
      plan.single_precision() && energy.minCoeff() > 1e-4 * total ? Digits::single : Digits::full;
  const ProductState solver{
      std::make_shared<const Query>(Query{state.features(), state.loss.scale, std::move(vectors), digits}),
      shared(std::move(image)), symmetric(gram(scores.topRows(plan.rank)))};
  return Past{Summary(plan, {past.summary.moments(), past.summary.gaps(), solver, {}}), std::nullopt};
}

/// With W = V C and L L^T = W V^T, the rows L^-1 W are U^T S for orthonormal U: a merge without probes.
/// The past has been aged by `factor`.
std::optional<Past> merged_by_product(const Past& past, const Summary& sums, double factor) {
  const Plan& plan = past.summary.plan();
  const auto& [query, image, within] = std::get<ProductState>(sums.state().solver);
  const auto images = image->topRows(plan.rank);
  Matrix lower = within;
  if (!(within.trace() < 1e120) || !cholesky(lower)) {
    return std::nullopt;
  }
  const Spectrum rotation = left_spectrum(images, plan.rank, inverse_of_lower(lower));
  Matrix rows = product(rotation.vectors, images);
  const Vector energy = row_energy(rows);

  const TruncatedState& before = truncated_of(past);
  TruncatedState state = before;
  Totals totals = sums.totals();
  totals.scale = before.loss.scale;
  TruncatedSolver(plan, state).adopt(std::move(rows), image->bottomRows(n_test_vectors), totals);
  const double dropped = state.loss.dropped.sum();
  if (!(dropped > gram_resolution * totals.trace()) ||
      sketched_norm(*state.loss.sketch - factor * *before.loss.sketch, dropped) >
          policy::unprobed_loss * energy(plan.n_components() - 1)) {
    return std::nullopt;
  }
  const double earlier = factor * before.loss.dropped.sum();
  const Matrix overlap = inverse_lengths(energy).asDiagonal() * product(rotation.vectors, within);
  state.tuning = {carried_arrears(factor * before.tuning.arrears, overlap,
                                  earlier / static_cast<double>(plan.n_features - plan.rank))
                      .cwiseMin(earlier)
                      .cwiseMax(-earlier),
                  before.tuning.challenger};
  state.measured = {};
  state.passes = 1;
  return Past{Summary(plan, {sums.moments(), sums.gaps(), std::move(state), {}}), std::nullopt};
}

/// Whether more rows like the past's would pass the test on what is dropped. `norm` is that of its loss.
bool is_promising(const Past& past, double norm, double new_weight) {
  const TruncatedState& state = truncated_of(past);
  const Moments& moments = past.summary.moments();
  const double share = new_weight / moments.weight;
  const double scatter =
      state.loss.dropped.sum() * std::sqrt(share / moments.effective_count() / n_test_vectors);
  const double last = state.kept->row(past.summary.plan().n_components() - 1).squaredNorm();
  return std::hypot(share * norm, scatter) <= policy::unprobed_loss * (1 + share) * last;
}

}  // namespace

RunningFold& RunningFold::operator=(const RunningFold& other) noexcept {
  if (this != &other) {
    reset();
  }
  return *this;
}

std::optional<Past> RunningFold::sum_up(const Past& past, const PendingRows& pending,
                                        const Fading& fading) const {
  const RawRows rows = std::get<RawRows>(pending.rows());
  const Vector weights = pending.weights();
  const auto with_rows = [&](Past sums, Index first, Index count) {
    const bool taken = sums.absorb(rows.part(first, count, 0, rows.cols), weights.segment(first, count),
                                   ages_within(fading.ages, first, count));
    return taken ? std::optional(std::move(sums)) : std::nullopt;
  };
  const std::scoped_lock lock(mutex_);
  const bool is_exact = past.summary.plan().rank == 0;
  Sums& sums = sums_ ? *sums_ : sums_.emplace(Sums{is_exact ? 0 : truncated_of(past).loss.norm()});
  if (!is_exact && !is_promising(past, sums.norm, weights.sum())) {
    return std::nullopt;
  }
  if (!sums.so_far) {
    std::optional<Past> start = is_exact ? past : product_of(past);
    if (!start) {
      return std::nullopt;
    }
    start->decay(fading.past);
    sums.so_far = std::move(start);
  }
  for (const Index stretch = stretch_of(past.summary.plan()); sums.rows + stretch <= rows.rows;
       sums.rows += stretch) {
    sums.so_far = with_rows(*sums.so_far, sums.rows, stretch).value();
  }
  return sums.rows < rows.rows ? with_rows(*sums.so_far, sums.rows, rows.rows - sums.rows) : sums.so_far;
}

std::optional<Past> RunningFold::fold(const Past& past, const PendingRows& pending,
                                      const Fading& fading) const {
  const Options& options = past.summary.plan().options;
  // Rows that have faded much would leave a stretch of next to no weight.
  if (fading.past < 0.5 || options.missing == Missing::impute ||
      !std::holds_alternative<RawRows>(pending.rows())) {
    return std::nullopt;
  }
  if (has_small_triangle(past)) {
    return sum_up(past, pending, fading);
  }
  const std::optional<Past> sums = may_fold_by_product(past) ? sum_up(past, pending, fading) : std::nullopt;
  const double factor =
      fading.past * std::exp2(-static_cast<double>(pending.size()) / options.half_life.value_or(HUGE_VAL));
  return sums ? merged_by_product(past, sums->summary, factor) : std::nullopt;
}

}  // namespace streampca::detail
