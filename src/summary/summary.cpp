#include "summary/summary.hpp"

#include <cmath>

#include "gaps/imputer.hpp"

namespace streampca::detail {

Summary::Summary(const Options& options, const Plan& plan)
    : options_(options),
      plan_(plan),
      moments_(plan.n_features),
      gaps_{Vector::Zero(plan.n_features), Vector::Zero(plan.n_features)} {
  const Index k = options.n_components.value_or(plan.n_features);
  if (plan.rank > 0) {
    solver_ = TruncatedSolver(plan.n_features, k, plan.rank);
  } else {
    // A change of scales can bring any direction into the first k.
    solver_ = ExactSolver(plan.n_features, options.standardize ? plan.n_features : k);
  }
}

void Summary::age(std::int64_t rows) {
  if (options_.half_life) {
    const double factor = std::exp2(-static_cast<double>(rows) / *options_.half_life);
    moments_.decay(factor);
    gaps_.imputed_energy *= factor;
    std::visit([&](auto& solver) { solver.decay(factor); }, solver_);
  }
}

Update Summary::describe_update(Workspace* workspace, bool last) const {
  return {moments_.scatter_diagonal(options_.center), moments_.scale(options_.standardize), moments_.count,
          last, workspace};
}

void Summary::absorb(const ConstMatrixRef& rows, Vector weights, MatrixRef z, Workspace& workspace,
                     bool last) {
  // A row of weight w stands for w equal rows, which make w (w - 1) pairs. They age as the row does.
  Vector own_pairs = weights.array() * (weights.array() - 1).max(0.0);
  if (options_.half_life) {
    for (Index i = 0; i < weights.size(); ++i) {
      const double factor = std::exp2(static_cast<double>(i + 1 - weights.size()) / *options_.half_life);
      weights(i) *= factor;
      own_pairs(i) *= factor * factor;
    }
  }
  if (options_.missing == Missing::impute) {
    const FilledBlock filled = Imputer::fill_block(*this, rows, weights, workspace);
    age(rows.rows());
    Imputer::absorb(*this, filled, weights, z, workspace, last);
  } else {
    age(rows.rows());
    absorb_complete(rows, weights, z, workspace, last);
  }
  moments_.pairs += own_pairs.sum();
}

void Summary::absorb_complete(const ConstMatrixRef& rows, const Vector& weights, MatrixRef z,
                              Workspace& workspace, bool last) {
  moments_.add_rows(rows, weights, options_.center, z);
  std::visit([&](auto& solver) { solver.absorb(z, describe_update(&workspace, last)); }, solver_);
}

void Summary::merge(Summary other, Workspace& workspace) {
  if (options_.missing == Missing::impute) {
    Imputer::exchange_unseen_features(*this, other);
  }
  age(other.moments_.count);
  Vector between = moments_.merge(other.moments_);
  if (!options_.center) {
    between.setZero();
  }
  gaps_.observed += other.gaps_.observed;
  gaps_.imputed_energy += other.gaps_.imputed_energy;
  gaps_.any_imputed = gaps_.any_imputed || other.gaps_.any_imputed;
  std::visit(
      [&]<class Kind>(Kind& solver) {
        solver.merge(std::move(std::get<Kind>(other.solver_)), between, describe_update(&workspace, false));
      },
      solver_);
}

void Summary::dissolve_rows() {
  if (auto* exact = std::get_if<ExactSolver>(&solver_)) {
    exact->dissolve_rows();
  }
}

double Summary::total() const { return describe_update(nullptr, true).total(); }

Readout Summary::take_readout(Index count) {
  const ReadRequest request{count, moments_.scale(options_.standardize), gaps_.imputed_energy, total()};
  return std::visit([&](auto& solver) { return std::move(solver).read(request); }, solver_);
}

void Summary::transfer(Archive& archive) {
  moments_.transfer(archive, plan_.n_features);
  if (options_.missing == Missing::impute) {
    archive.field(gaps_.observed, plan_.n_features);
    archive.field(gaps_.imputed_energy, plan_.n_features);
    archive.field(gaps_.any_imputed);
    archive.check(gaps_.observed.minCoeff() >= 0 && gaps_.imputed_energy.minCoeff() >= 0 &&
                      (gaps_.imputed_energy.array() <= 2 * moments_.energy.array() + 1e-290).all(),
                  "gap counts out of range");
  }
  std::visit([&](auto& solver) { solver.transfer(archive, describe_update(nullptr, false)); }, solver_);
}

}  // namespace streampca::detail
