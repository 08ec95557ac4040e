#include "fit/refiner.hpp"

#include <algorithm>
#include <cmath>

#include "base/message.hpp"
#include "linalg/products.hpp"
#include "summary/truncated/arrears.hpp"

namespace streampca::detail {
namespace {

/// Rows of the loss's sketch that are asked too. They point at a strong direction that the stream missed.
constexpr Index sketch_probes = 4;
/// Reading and centring the rows costs about as much as this many vectors, so no pass is narrower.
constexpr Index least_pass_width = 32;
/// A pass keeps no directions between blocks, so short ones gain it nothing.
constexpr Index least_pass_block = 256;

Index widest_pass(Index rank) { return std::max(rank + sketch_probes, least_pass_width); }

/// The kept rows that may belong to the first k, once what they have missed is counted; strongest first.
Indices contenders(const TruncatedState& state, Index k, const Policy& switches) {
  const Vector energy = row_energy(*state.kept);
  const double unit = std::max(energy.maxCoeff(), 1e-290);
  const auto scores = [&](const Matrix& vectors) -> Matrix {
    return inner_products(vectors, *state.kept) * inverse_lengths(energy).asDiagonal();
  };
  const Matrix arrears = fitted_arrears(state.tuning.arrears / unit, scores(*state.loss.tests),
                                        scores(*state.loss.sketch / unit), switches);
  const Vector likely = energy / unit + arrears.diagonal().transpose().cwiseMax(0.0);
  const double last = likely(largest(likely, std::min(k, likely.size())).back());
  Indices rows = largest(energy, energy.size());
  std::erase_if(rows, [&](Index i) { return likely(i) + energy.minCoeff() / unit < last; });
  return rows;
}

/// Equal up to the rounding that another order of the sums brings.
bool have_same_moments(const Moments& a, const Moments& b) {
  constexpr double rounding = 1e-9;
  const Eigen::ArrayXXd size = (a.variance().cwiseSqrt() + 1e-5 * a.mean().cwiseAbs()).array() + 1e-140;
  const auto within = [&](const Vector& difference) {
    return (difference.array().abs() <= rounding * size).all();
  };
  return std::abs(a.weight - b.weight) <= rounding * a.weight &&
         within((a.origin - b.origin) + (a.remainder - b.remainder)) &&
         within(a.variance().cwiseSqrt() - b.variance().cwiseSqrt());
}

}  // namespace

Index search_capacity(Index rank) { return rank + sketch_probes + 5 * widest_pass(rank); }

void validate(const RefineOptions& options) {
  require(options.tolerance >= 0 && std::isfinite(options.tolerance), "tolerance is ", options.tolerance,
          "; it must be finite and not negative");
  require(options.max_passes.value_or(1) >= 1, "max_passes is ", options.max_passes.value_or(1),
          "; it must be at least 1");
}

Refiner::Refiner(const Estimator& estimator, const RefineOptions& options)
    : state_{estimator, options.tolerance, options.max_passes.value_or(default_further_passes), 0, {}, {}} {
  validate(options);
  require(estimator.count() > 0, "refine: no rows have been accepted yet; call partial_fit first");
  if (summary().plan().rank == 0 || summary().gaps().any_imputed) {
    return;
  }
  const BufferScope scope;
  Past past = estimator.folded();
  const Plan plan = past.summary.plan();
  SummaryState whole = past.summary.state();
  auto& solver = std::get<TruncatedState>(whole.solver);
  if (solver.exact || whole.gaps.any_imputed) {
    return;
  }
  TruncatedSolver(plan, solver).rescale(solver.features().pick(past.summary.totals().scale));
  past.summary = Summary(plan, std::move(whole));
  state_.estimator = Estimator(std::move(past));
  if (!plan.options.standardize) {
    state_.tested = fitted().tested();
  }
  begin_search();
}

void Refiner::begin_search() {
  const Index rank = summary().plan().rank;
  const Matrix probes =
      fitted().loss.sketch->topRows(sketch_probes) / std::max(fitted().loss.dropped.sum(), 1e-290);
  state_.search.emplace(*fitted().kept, contenders(fitted(), n_reported(), summary().plan().policy), probes,
                        true, search_capacity(rank));
}

Digits Refiner::digits() const {
  const Vector energy = row_energy(*fitted().kept);
  const double total = summary().totals().trace();
  // Floats would also hide a residual that is much smaller than the default.
  const bool harmless = summary().plan().single_precision() && state_.tolerance >= 1e-4 &&
                        floats_resolve(energy(largest(energy, energy.size())), n_reported(), total,
                                       total - energy.sum(), total);
  return harmless ? Digits::single : Digits::full;
}

Matrix Refiner::vectors_to_ask() const {
  Matrix vectors = state_.search->next_vectors();
  if (state_.tested.size() == 0) {
    append_rows(vectors, *fitted().loss.tests);
  }
  return vectors;
}

Estimator Refiner::next_pass() const {
  require(!done(), "refine: the passes have ended");
  Plan plan = summary().plan();
  plan.block_rows = std::max(plan.block_rows, least_pass_block);
  if (plan.options.missing == Missing::impute) {
    plan.options.missing = Missing::skip_row;  // nothing was imputed, so only empty rows had gaps
  }
  SummaryState state = Summary(plan).state();
  state.solver = ProductState::empty(std::make_shared<const Query>(
      Query{fitted().features(), fitted().loss.scale, vectors_to_ask(), digits()}));
  return Estimator(Past{Summary(plan, std::move(state)), std::nullopt});
}

void Refiner::require_same_rows(const Summary& pass, const ConstMatrixRef& images) const {
  const char* rule = "; every pass must give the rows and weights that were fitted";
  require(pass.moments().count == summary().moments().count, "refine: the pass had ", pass.moments().count,
          " rows, but ", summary().moments().count, " were fitted", rule);
  require(have_same_moments(summary().moments(), pass.moments()),
          "refine: the pass had other means or variances than the fit", rule);
  // The same features, joined into other rows, would leave less along some vector than the fit has kept.
  const auto vectors = std::get<ProductState>(pass.state().solver).query->vectors.topRows(images.rows());
  const Vector found = vectors.cwiseProduct(images).rowwise().sum();
  const Vector kept = state_.search->n_asked() == 0
                          ? inner_products(vectors, *fitted().kept).rowwise().squaredNorm().eval()
                          : Eigen::VectorXd::Zero(found.size());
  const double noise = (digits() == Digits::single ? 1e-6 : 1e-12) * summary().totals().trace();
  require((found.array() >= (1 - 1e-3) * kept.array() - noise).all() &&
              state_.search->agrees_with(images, digits()),
          "refine: the pass had other covariances than the fit", rule);
}

void Refiner::take(const Estimator& pass) {
  require(!done(), "refine: the passes have ended");
  const BufferScope scope;
  const Summary sums = pass.folded().summary;
  const auto* product = std::get_if<ProductState>(&sums.state().solver);
  require(product != nullptr && product->query->asks_for(vectors_to_ask()),
          "refine: this is not the pass that next_pass gave last");
  const Index asked = state_.search->n_next();
  require_same_rows(sums, product->image->topRows(asked));

  if (state_.tested.size() == 0) {
    state_.tested = product->image->bottomRows(n_test_vectors);
  }
  Krylov& search = *state_.search;
  search.take(product->image->topRows(asked), digits());
  ++state_.passes;
  const Index rank = summary().plan().rank;
  const Bound bound = search.bound(rank);
  const bool goes_on = state_.passes < state_.max_passes &&
                       bound.open_residuals(n_reported(), state_.tolerance).maxCoeff() > state_.tolerance;
  if (goes_on) {
    search.aim(bound, n_reported(), state_.tolerance, least_pass_width, widest_pass(rank));
  }
  const bool ends = !goes_on || search.n_next() == 0;
  if (ends || !search.has_room(search.n_next())) {
    state_.estimator = with_bound(bound);
    state_.search.reset();
    if (!ends) {
      begin_search();  // from the bound so far, which keeps the memory O(r d)
    }
  }
}

Estimator Refiner::with_bound(const Bound& bound) const {
  SummaryState state = summary().state();
  auto& solver = std::get<TruncatedState>(state.solver);
  TruncatedSolver(summary().plan(), solver)
      .adopt(state_.search->rows_of(bound), state_.tested, restricted(summary().totals(), solver.features()));
  solver.measured = bound.residuals();
  solver.measured.conservativeResizeLike(Vector::Zero(n_reported()));
  return Estimator(Past{Summary(summary().plan(), std::move(state)), state_.estimator.state().past.readings});
}

Estimator Refiner::result() const {
  if (state_.passes == 0) {
    return state_.estimator;
  }
  const bool has_more = state_.search && state_.search->n_asked() > 0;
  Past past =
      (has_more ? with_bound(state_.search->bound(summary().plan().rank)) : state_.estimator).state().past;
  SummaryState state = past.summary.state();
  std::get<TruncatedState>(state.solver).passes += state_.passes;
  past.summary = Summary(summary().plan(), std::move(state));
  return Estimator(std::move(past));
}

}  // namespace streampca::detail
