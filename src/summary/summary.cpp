#include "summary/summary.hpp"

#include "rows/dense_block.hpp"
#include "summary/exact/exact_readout.hpp"
#include "summary/truncated/truncated_readout.hpp"

namespace streampca::detail {

Summary::Summary(const Plan& plan) : plan_(plan) {
  const Index d = plan.n_features;
  state_.moments = Moments(d);
  state_.gaps = {Vector::Zero(d), Vector::Zero(d)};
  if (plan.rank > 0) {
    state_.solver = TruncatedState::empty(Features::of(d, {}));
  }
}

template <class Use>
void Summary::with_solver(Use use) {
  if (auto* exact = std::get_if<ExactState>(&state_.solver)) {
    use(ExactSolver(plan_, *exact));
  } else if (auto* truncated = std::get_if<TruncatedState>(&state_.solver)) {
    use(TruncatedSolver(plan_, *truncated));
  } else {
    use(ProductSolver(std::get<ProductState>(state_.solver)));
  }
}

Totals Summary::totals() const {
  const Options& options = plan_.options;
  return {moments().scatter_diagonal(options.center), gaps().imputed_energy,
          options.standardize ? moments().scale(plan_.float_input) : Vector::Ones(plan_.n_features),
          moments().count};
}

void Summary::decay(double factor) {
  state_.moments.decay(factor);
  state_.gaps.imputed_energy *= factor;
  with_solver([&](auto solver) { solver.decay(factor); });
  if (state_.inherited) {
    state_.inherited->decay(factor);
  }
}

bool Summary::absorb(const Block& rows, const Vector& weights, double own_pairs) {
  const std::unique_ptr<CentredBlock> z = state_.moments.add_rows(rows, weights, plan_.options.center);
  if (z) {
    state_.moments.pairs += own_pairs;
    with_solver([&](auto solver) { solver.absorb(*z, totals()); });
  }
  return z != nullptr;
}

void Summary::add_gaps(const GapCounts& gaps) {
  state_.gaps.add(gaps);
  state_.moments.energy += gaps.imputed_energy;
}

void Summary::add_scatter(const Matrix& rows) {
  if (rows.rows() > 0) {
    state_.moments.energy += column_energy(rows);
    DenseBlock z(rows);
    with_solver([&](auto solver) { solver.absorb(z, totals()); });
  }
}

void Summary::become_exact() {
  if (plan_.rank == 0) {
    return;
  }
  const Matrix rows = factor();
  if (const auto& truncated = std::get<TruncatedState>(state_.solver); !truncated.exact) {
    state_.inherited = truncated.loss;
    state_.inherited->widen(Features::all(plan_.n_features));
  }
  plan_.rank = 0;
  ExactSolver(plan_, state_.solver.emplace<ExactState>()).set_factor(rows, totals());
}

void Summary::merge(Summary other) {
  if (plan_.rank != other.plan_.rank) {
    become_exact();
    other.become_exact();
  }
  Vector between = state_.moments.merge(other.moments());
  if (!plan_.options.center) {
    between.setZero();
  }
  state_.gaps.add(other.gaps());
  if (other.state_.inherited) {
    state_.inherited = state_.inherited ? joined(*state_.inherited, *other.state_.inherited, totals().scale)
                                        : other.state_.inherited;
  }
  with_solver([&]<class Solver>(Solver solver) {
    solver.merge(std::get<typename Solver::State>(std::move(other.state_.solver)), between, totals());
  });
}

Matrix Summary::factor() const {
  const auto* exact = std::get_if<ExactState>(&state_.solver);
  return exact != nullptr ? exact->factor(plan_.n_features)
                          : std::get<TruncatedState>(state_.solver).factor();
}

void Summary::replace(const Indices& features, const Matrix& factor, const Vector& means) {
  Moments& moments = state_.moments;
  moments.origin(features) = means;
  moments.remainder(features).setZero();
  const Vector energy = column_energy(factor)(features);
  moments.energy(features) =
      (energy - (plan_.options.center ? 0 : moments.weight) * means.cwiseAbs2()).cwiseMax(0.0);
  state_.gaps.imputed_energy(features).setZero();
  if (auto* exact = std::get_if<ExactState>(&state_.solver)) {
    ExactSolver(plan_, *exact).set_factor(factor, totals());
  } else {
    TruncatedSolver(plan_, std::get<TruncatedState>(state_.solver)).set_factor(factor, totals());
  }
}

void Summary::dissolve_rows() {
  if (auto* exact = std::get_if<ExactState>(&state_.solver); exact != nullptr && !exact->held.empty()) {
    ExactSolver(plan_, *exact).dissolve_rows(read(reported()).spectrum);
  }
}

ReadRequest Summary::reported() const {
  // Single precision promises four digits of the variances, and this leaves the components about six.
  constexpr double single_accuracy = 1e-9;
  const auto* exact = std::get_if<ExactState>(&state_.solver);
  return {std::min<Index>(plan_.n_components(), moments().count),
          exact != nullptr && exact->was_rounded() ? single_accuracy : full_accuracy};
}

Readout Summary::read(const ReadRequest& request, const Totals& now) const {
  if (const auto* truncated = std::get_if<TruncatedState>(&state_.solver)) {
    return read_truncated(plan_, *truncated, now, request.count);
  }
  Readout readout = read_exact(std::get<ExactState>(state_.solver), now, request);
  if (state_.inherited) {
    add_loss(readout, *state_.inherited, now);
  }
  return readout;
}

}  // namespace streampca::detail
