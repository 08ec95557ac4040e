#include <algorithm>

#include <streampca/incremental_pca.hpp>

#include "base/message.hpp"
#include "fit/estimator.hpp"
#include "linalg/products.hpp"
#include "summary/options.hpp"

namespace streampca {
namespace detail {
namespace {

Past past_of(const Options& options, const ForeignFit& fit) {
  validate(options);
  const Index d = std::ssize(fit.mean);
  const Index k = std::ssize(fit.singular_values);
  require(options.center && options.missing != Missing::impute,
          "a fit can go on only centred, and without impute");
  require(fit.n_samples >= 1 && fit.n_samples <= std::int64_t{1} << 61 && k >= 1 && k <= d &&
              std::ssize(fit.variance) == d && std::ssize(fit.components) == k * d,
          "the fit's sizes contradict each other");
  const auto checked = [](std::span<const double> values) {
    require(std::ranges::all_of(values, [](double x) { return std::abs(x) <= max_magnitude; }),
            "the fit holds a value that is not finite, or is above 1e100");
    return Vector::Map(values.data(), std::ssize(values));
  };
  const Matrix rows =
      checked(fit.singular_values).asDiagonal() * Matrix::Map(checked(fit.components).data(), k, d);
  const Vector held = column_energy(rows);
  const auto n = static_cast<double>(fit.n_samples);
  const Plan wanted = make_plan(options, d, ElementType::f64);
  require(wanted.rank == 0 || wanted.rank >= k, "the fit has more components than these options keep");

  Plan plan = wanted;
  plan.rank = std::max(wanted.rank, k);
  SummaryState state = Summary(plan).state();
  Moments& moments = state.moments;
  moments.count = fit.n_samples;
  moments.weight = n;
  moments.pairs = n * (n - 1);
  moments.origin = checked(fit.mean);
  moments.energy = (n * checked(fit.variance)).cwiseMax(held);

  // Only the diagonal of the loss is known. It is taken to have no other structure.
  auto& solver = std::get<TruncatedState>(state.solver = TruncatedState::empty(Features::all(d)));
  solver.tuning = TruncatedTuning::none(k, d);
  TruncatedSolver(plan, solver)
      .set_factor(rows, {moments.energy, state.gaps.imputed_energy, Vector::Ones(d), 0});
  const Vector dropped = moments.energy - held;
  solver.exact = dropped.sum() <= 1e-12 * held.sum();
  if (!solver.exact) {
    solver.loss.dropped = dropped;
    solver.loss.sketch = shared(*solver.loss.tests * dropped.asDiagonal());
  }
  Summary summary(plan, std::move(state));
  if (wanted.rank == 0) {
    summary.become_exact();
  }
  return {Summary(wanted, summary.state()), std::nullopt};
}

}  // namespace
}  // namespace detail

IncrementalPCA::IncrementalPCA(const Options& options, const ForeignFit& fit)
    : estimator_(std::make_unique<detail::Estimator>(detail::past_of(options, fit))) {}

}  // namespace streampca
