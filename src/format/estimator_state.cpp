#include <cmath>

#include "base/access.hpp"
#include "fit/window.hpp"
#include "format/objects.hpp"
#include "format/solvers.hpp"
#include "summary/options.hpp"

namespace streampca::detail {
namespace {

/// Imputed values may lie outside the range of the input.
constexpr double max_mean = 1e10 * max_magnitude;

void serialize(Archive& archive, Plan& plan) {
  archive.fields(plan.options, plan.n_features, plan.block_rows, plan.rank);
  if (archive.version() >= 2) {
    archive.field(plan.float_input);
  }
  if (!archive.loading()) {
    return;
  }
  validate(plan.options);
  archive.expect(3, plan.n_features);
  const Index k = plan.n_components();
  archive.check(plan.n_features == 0 ||
                    (k <= plan.n_features && plan.block_rows >= 1 && plan.block_rows <= max_block_rows &&
                     (plan.rank == 0 || (plan.rank >= k && plan.rank <= plan.n_features))),
                "sizes that contradict each other");
}

void serialize(Archive& archive, Moments& moments, Index d) {
  archive.fields(moments.count, moments.weight, moments.pairs);
  for (Vector* vector : {&moments.origin, &moments.remainder, &moments.energy}) {
    archive.field(*vector, d);
  }
  const double weight = moments.weight;
  archive.check(moments.count == 0 ? weight == 0 : weight >= 1e-100 && weight <= 1e50,
                "a total weight out of range");
  archive.check(moments.pairs >= 0 && moments.pairs <= 2 * weight * weight, "a pair weight out of range");
  archive.check(
      (moments.origin.array().abs() <= max_mean && moments.remainder.array().abs() <= max_mean).all(),
      "a mean out of range");
  archive.check((moments.energy.array() >= 0 && moments.energy.array() <= max_mean * max_mean * weight).all(),
                "a negative or huge variance");
}

void serialize(Archive& archive, GapCounts& gaps, const Moments& moments) {
  archive.field(gaps.observed, moments.energy.size());
  archive.field(gaps.imputed_energy, moments.energy.size());
  archive.field(gaps.any_imputed);
  archive.check(gaps.observed.minCoeff() >= 0 && gaps.imputed_energy.minCoeff() >= 0 &&
                    (gaps.imputed_energy.array() <= 2 * moments.energy.array() + 1e-290).all(),
                "gap counts out of range");
}

void serialize(Archive& archive, SummaryState& state, const Plan& plan) {
  serialize(archive, state.moments, plan.n_features);
  if (plan.options.missing == Missing::impute) {
    serialize(archive, state.gaps, state.moments);
  }
  const Totals totals = Summary(plan, {state.moments, state.gaps, {}, {}}).totals();
  if (auto* truncated = std::get_if<TruncatedState>(&state.solver)) {
    serialize(archive, *truncated, totals, plan.rank);
    return;
  }
  if (auto* product = std::get_if<ProductState>(&state.solver)) {
    serialize(archive, *product, totals);
    return;
  }
  serialize(archive, std::get<ExactState>(state.solver), totals);
  if (archive.version() >= 2) {
    archive.if_present(state.inherited, [&](Loss& loss) {
      loss.features = Features::all(plan.n_features);
      serialize(archive, loss, totals);
    });
  }
}

/// Format 1 kept no readings, so they start from the model's own moments.
void serialize(Archive& archive, Readings& readings, const Moments& moments) {
  const Index d = moments.energy.size();
  if (archive.version() == 1) {
    if (moments.count > 0) {
      readings = {Vector::Constant(d, moments.weight), moments.mean(), moments.variance()};
    }
    return;
  }
  for (Vector* vector : {&readings.weight, &readings.mean, &readings.variance}) {
    archive.field(*vector, d);
  }
  archive.check((readings.weight.array() >= 0 && readings.weight.array() <= 1e50 &&
                 readings.mean.array().abs() <= max_mean && readings.variance.array() >= 0 &&
                 readings.variance.array() <= max_mean * max_mean)
                    .all(),
                "readings out of range");
}

void serialize(Archive& archive, Past& past, const Plan& plan) {
  SummaryState state = past.summary.state();
  serialize(archive, state, plan);
  if (past.readings) {
    serialize(archive, *past.readings, state.moments);
  }
  past.summary = Summary(plan, std::move(state));
}

/// Each row is its length, its columns and its values.
void save_sparse(Archive& archive, const SparseRows& rows) {
  for (Index i = 0; i < rows.rows; ++i) {
    Index count = rows.part(i, 1).entries();
    archive.field(count);
    Matrix row(2, count);
    Index next = 0;
    rows.for_each_in(i, [&](Index j, double value) { row.col(next++) << static_cast<double>(j), value; });
    archive.field(row.data(), row.size());
  }
}

SparseStore load_sparse(Archive& archive, Index size, Index d) {
  archive.check(d < INT32_MAX, "too many features for sparse rows");
  SparseStore store(d);
  for (Index i = 0; i < size; ++i) {
    Index count = 0;
    archive.field(count);
    archive.expect(2, count);
    Matrix row(2, count);
    archive.field(row.data(), row.size());
    const SparseStore::Room room = store.room_for(count);
    for (Index j = 0; j < count; ++j) {
      const double column = row(0, j);
      archive.check(column >= (j > 0 ? row(0, j - 1) + 1 : 0) && column < static_cast<double>(d) &&
                        column == std::floor(column) && std::abs(row(1, j)) <= max_magnitude,
                    "a sparse entry out of range");
      room.columns[j] = static_cast<std::int32_t>(column);
      room.values[j] = row(1, j);
    }
    store.close_row(count);
  }
  return store;
}

void save_pending(Archive& archive, const PendingRows& pending) {
  const Block block = pending.rows();
  Index size = pending.size();
  bool sparse = std::holds_alternative<SparseRows>(block);
  Vector weights = pending.weights();
  archive.fields(size, sparse);
  archive.field(weights, size);
  if (sparse) {
    save_sparse(archive, std::get<SparseRows>(block));
    return;
  }
  const auto& rows = std::get<RawRows>(block);
  Vector row(rows.cols);
  with_matrix(rows, [&](const auto& matrix) {
    for (Index i = 0; i < size; ++i) {
      row = matrix.row(i).template cast<double>().unaryExpr(
          [](double x) { return std::isnan(x) ? stored_gap : x; });
      archive.field(row, row.size());
    }
  });
}

PendingRows load_pending(Archive& archive, const Plan& plan) {
  Index size = 0;
  archive.field(size);
  bool sparse = false;
  if (archive.version() >= 2) {
    archive.field(sparse);
  }
  const BlockRules rules = plan.block_rules();
  Vector weights;
  archive.field(weights, size);
  archive.check((weights.array() >= min_weight && weights.array() <= max_weight).all(),
                "a weight out of range");
  if (sparse) {
    archive.check(size > 0 && plan.options.missing != Missing::impute, "sparse rows where none can be");
    const SparseStore store = load_sparse(archive, size, plan.n_features);
    archive.check(size < rules.sparse_rows && store.entries() < rules.sparse_entries,
                  "more pending rows than a block holds");
    return {rules, store.rows(), std::move(weights)};
  }
  archive.check(size < plan.block_rows, "more pending rows than a block holds");
  archive.expect(size, plan.n_features);
  Matrix rows(size, plan.n_features);
  archive.field(rows.data(), rows.size());
  const double gap = plan.options.missing == Missing::impute ? stored_gap : 0;
  archive.check((rows.array().abs() <= max_magnitude || rows.array() == gap).all(), "a value out of range");
  rows = (rows.array() == stored_gap).select(std::nan(""), rows);
  return {rules, raw(rows), std::move(weights)};
}

Fading transfer(Archive& archive, Fading fading, Index pending) {
  Index aged = fading.ages.size();
  archive.fields(fading.past, aged);
  archive.check(aged <= pending, "more ages than rows");
  archive.field(fading.ages, aged);
  archive.check(
      fading.past >= 0 && fading.past <= 1 && (fading.ages.array() >= 0 && fading.ages.array() <= 1).all(),
      "a decay out of range");
  return fading;
}

/// A pass is laid out as an estimator is, but for its solver.
Estimator transfer(Archive& archive, const EstimatorState& state, bool is_pass) {
  Plan plan = state.past.summary.plan();
  plan.options = state.options;
  serialize(archive, plan);
  archive.check(!is_pass || (plan.n_features > 0 && plan.rank > 0 && plan.options.missing != Missing::impute),
                "a pass of nothing");
  if (plan.n_features == 0) {
    return Estimator(plan.options);
  }
  Past past = archive.loading() ? Past::empty(plan) : state.past;
  if (archive.loading() && is_pass) {
    past.summary = Summary(plan, {past.summary.moments(), past.summary.gaps(), ProductState{}, {}});
  }
  serialize(archive, past, plan);
  if (!archive.loading()) {
    save_pending(archive, state.pending);
    transfer(archive, state.fading, state.pending.size());
    return Estimator(plan.options);
  }
  PendingRows pending = load_pending(archive, plan);
  Fading fading = archive.version() >= 2 ? transfer(archive, Fading{}, pending.size()) : Fading{};
  archive.check(past.summary.moments().count + pending.size() == 0 ||
                    fading.past * past.summary.moments().weight +
                            (fading.ages.size() < pending.size() ? 1 : fading.ages.dot(pending.weights())) >
                        1e-101,
                "rows of no weight");
  return Estimator({plan.options, std::move(past), std::move(pending), std::move(fading)});
}

}  // namespace

void serialize(Archive& archive, IncrementalPCA& pca) {
  if (Estimator loaded = transfer(archive, Access::data(pca).state(), false); archive.loading()) {
    pca = Access::wrap(std::move(loaded));
  }
}

void serialize(Archive& archive, WindowedPCA& pca) {
  const WindowState& saved = Access::data(pca).state();
  WindowOptions options = saved.options;
  Index count = std::ssize(saved.panes.list);
  Panes panes{.list = {}, .front = saved.panes.front};
  archive.fields(options.rows, options.panes, count, panes.front);
  validate(options);
  archive.check(count <= options.panes + 1 && panes.front <= count, "too many panes");
  Estimator open = transfer(archive, saved.open.state(), false);
  for (Index i = 0; i < count; ++i) {
    Estimator pane =
        transfer(archive, (archive.loading() ? saved.open : *saved.panes.list.begin()[i]).state(), false);
    pane.set_whitening(open.options().whiten);
    archive.check(pane.options() == open.options() && pane.n_features() == open.n_features() &&
                      open.n_features() > 0 && pane.plan().rank == open.plan().rank &&
                      pane.count() <= (std::int64_t{1} << 61) - panes.rows,
                  "panes that do not belong together");
    panes.rows += pane.count();
    panes.list.push_back(std::make_shared<const Estimator>(std::move(pane)));
  }
  if (archive.loading()) {
    Window window({options, std::move(open), std::move(panes)});
    archive.check(window.state().open.count() < window.pane_rows(), "an open pane that is full");
    pca = Access::wrap(std::move(window));
  }
}

void serialize(Archive& archive, Pass& pass) {
  if (archive.loading()) {
    pass = Access::wrap_pass(transfer(archive, {}, true));
  } else {
    transfer(archive, Access::data(pass).state(), true);
  }
}

}  // namespace streampca::detail
