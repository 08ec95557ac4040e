// A batch's way: add -> PendingRows::stage -> Past::absorb -> Summary::absorb -> a solver; model ->
// Summary::read.

#include "fit/estimator.hpp"

#include <limits>
#include <utility>

#include "base/message.hpp"
#include "summary/options.hpp"

namespace streampca::detail {
namespace {

Index first_width(const MatrixView& batch, const Options& options) {
  if (!batch.is_vector || batch.rows == 1) {
    return batch.cols;
  }
  require(options.n_components.value_or(1) > 1,
          "partial_fit: as a first batch, a column vector could be one row or ", batch.rows,
          " rows of one feature; pass its transpose for one row, or a matrix");
  return batch.rows;
}

void absorb_checked(Past& past, const Block& rows, Vector weights, const Vector& ages = {}) {
  require(past.absorb(rows, std::move(weights), ages), "partial_fit: the input changed while it was read");
}

/// Absorbs a whole block from the caller's own memory, if all its rows are to be taken as they are.
bool absorb_in_place(Past& past, const Batch& batch, Index first) {
  const Index count = past.summary.plan().block_rows;
  const bool enough = !batch.weights && count <= batch.end - first;
  const std::optional<RawRows> rows = enough ? batch.input.in_place(first, count) : std::nullopt;
  if (!rows || (batch.missing != Missing::reject && batch.input.check(first, *rows))) {
    return false;
  }
  batch.input.announce(first);
  if (!past.absorb(*rows, Vector::Ones(count))) {
    batch.input.refuse(first, *rows);
  }
  return true;
}

}  // namespace

Estimator::Estimator(const Options& options) : state_{options, {}, {}} { validate(options); }

Estimator::Estimator(Past past) : state_{past.summary.plan().options, std::move(past), {}} {
  state_.pending = PendingRows(plan().block_rules());
}

Plan Estimator::plan_for(const Options& options, const MatrixView& rows) {
  return make_plan(options, first_width(rows, options), rows.type);
}

Batch Estimator::batch_of(const MatrixView& rows, const MatrixView* weights, const Plan& plan) {
  const Missing missing = plan.options.missing;
  Batch batch{Input("partial_fit", rows, plan.n_features, missing != Missing::reject), std::nullopt, missing};
  if (weights != nullptr) {
    batch.weights.emplace(*weights, batch.input.rows());
  }
  return batch;
}

int Estimator::passes() const {
  const auto* truncated = std::get_if<TruncatedState>(&state_.past.summary.state().solver);
  return truncated != nullptr && state_.pending.size() == 0 ? static_cast<int>(truncated->passes) : 1;
}

void Estimator::add(const MatrixView& rows, const MatrixView* weights) {
  if (n_features() > 0) {
    add_batch(batch_of(rows, weights, plan()));
  } else if (rows.rows != 0) {
    const Plan plan = plan_for(options(), rows);
    Estimator started(Past::empty(plan));
    started.add_batch(batch_of(rows, weights, plan));
    *this = std::move(started);
  }
}

std::optional<Estimator> Estimator::of_one_block(const Options& options, const MatrixView& rows,
                                                 const MatrixView* weights, double tolerance) {
  validate(options);
  if (rows.sparse.starts == nullptr || rows.rows <= 0) {
    return std::nullopt;
  }
  const Plan plan = make_plan(options, rows.cols, rows.type);
  BlockRules rules = plan.block_rules();
  if (plan.rank == 0 || options.block_rows || rules.thin_entries == 0) {
    return std::nullopt;
  }
  const Batch batch = batch_of(rows, weights, plan);
  if (batch.input.entries(0, rows.rows) >= rows.rows * rules.thin_entries) {
    return std::nullopt;
  }
  rules.thin_entries = rules.sparse_rows = rules.sparse_entries = std::numeric_limits<Index>::max();
  PendingRows copy(rules);
  const std::optional<SparseRows> lying =
      weights == nullptr ? batch.input.sparse()->in_place() : std::nullopt;
  if (!lying) {
    copy.stage(batch, 0);
  }
  Vector own_weights = lying ? Vector::Ones(rows.rows) : copy.staged_weights();
  if (own_weights.size() == 0) {
    return std::nullopt;
  }
  Plan last = plan;
  last.only_block = {tolerance, [&] { batch.input.announce(rows.rows); }};
  Past past = Past::empty(last);
  absorb_checked(past, lying ? Block(*lying) : copy.staged_rows(), std::move(own_weights));
  past.summary = Summary(plan, past.summary.state());
  const auto& solver = std::get<TruncatedState>(past.summary.state().solver);
  return solver.measured.size() > 0 ? std::optional(Estimator(std::move(past))) : std::nullopt;
}

void Estimator::add_batch(const Batch& batch) {
  PendingRows& pending = state_.pending;
  if (pending.may_fill(batch)) {
    close_blocks(batch);
    return;
  }
  std::optional<BufferScope> scope;
  if (pending.size() == 0) {
    scope.emplace();  // the last block's memory is waiting there
  }
  pending.stage(batch, batch.begin);
  batch.input.announce(batch.end);
  pending.commit();
}

void Estimator::close_blocks(const Batch& batch) {
  // The new state is built aside, and the committed rows are only read.
  const BufferScope scope;
  Past past = state_.past;
  past.decay(state_.fading.past);
  PendingRows successor;
  PendingRows* open = &state_.pending;
  for (Index next = batch.begin;;) {
    while (open->size() == 0 && absorb_in_place(past, batch, next)) {
      next += plan().block_rows;
    }
    next = open->stage(batch, next);
    if (!open->stage_is_full()) {
      break;
    }
    absorb_checked(past, open->staged_rows(), open->staged_weights(),
                   open == &successor ? Vector() : state_.fading.ages);
    if (open->size() > 0) {
      open = &(successor = open->successor());
    }
  }
  batch.input.announce(batch.end);
  open->commit();
  if (past.summary.moments().count == state_.past.summary.moments().count) {
    return;  // so many rows were skipped that no block has closed
  }
  if (open == &successor) {
    state_.pending = std::move(successor);
  }
  state_.past = std::move(past);
  state_.fading = {};
  running_.reset();
  buffers_ = scope.pool();
}

Past Estimator::folded() const {
  const auto& [options, closed, pending, fading] = state_;
  if (std::optional<Past> quick =
          pending.size() > 0 ? running_.fold(closed, pending, fading) : std::nullopt) {
    return std::move(*quick);
  }
  Past past = closed;
  past.decay(fading.past);
  if (pending.size() > 0) {
    absorb_checked(past, pending.rows(), pending.weights(), fading.ages);
  }
  return past;
}

void Estimator::append_to(Past& earlier) const {
  if (state_.past.summary.moments().count > 0) {
    Past own = state_.past;
    own.decay(state_.fading.past);
    earlier.summary.moments().count > 0 ? earlier.merge(std::move(own)) : void(earlier = std::move(own));
  }
  if (state_.pending.size() > 0) {
    absorb_checked(earlier, state_.pending.rows(), state_.pending.weights(), state_.fading.ages);
  }
}

void Estimator::decay(double factor) {
  require(factor >= 0 && factor <= 1, "decay: the factor is ", factor, "; it must be from 0 to 1");
  if (count() == 0) {
    return;
  }
  Fading fading = state_.fading;
  fading.ages.conservativeResizeLike(Vector::Ones(state_.pending.size()));
  // The rows keep a weight that any new one dwarfs, so that there is a model until one comes.
  constexpr double least_weight = 1e-60;
  const double weight =
      fading.past * state_.past.summary.moments().weight + fading.ages.dot(state_.pending.weights());
  factor = std::clamp(least_weight / weight, factor, 1.0);
  fading.past *= factor;
  fading.ages *= factor;
  state_.fading = std::move(fading);
  running_.reset();
}

void Estimator::merge(const Estimator& other) {
  const std::string difference = describe_difference(options(), other.options());
  require(difference.empty(), "merge: the estimators differ in ", difference,
          "; their options must be equal");
  require(n_features() == other.n_features() || n_features() == 0 || other.n_features() == 0,
          "merge: the estimators differ in n_features: ", n_features(), " and ", other.n_features());
  if (other.count() == 0) {
    return;
  }
  if (count() == 0) {
    *this = Estimator(other);
    return;
  }
  require(plan().rank == other.plan().rank || plan().rank == 0 || other.plan().rank == 0,
          "merge: the estimators differ in the rank that they keep: ", plan().rank, " and ",
          other.plan().rank);
  constexpr std::int64_t max_count = std::int64_t{1} << 61;
  require(count() <= max_count - other.count(), "merge: the result would have more than 2^61 rows");
  Past merged = folded();
  merged.merge(other.folded());
  state_.pending = PendingRows(plan().block_rules());
  state_.past = std::move(merged);
  state_.fading = {};
  running_.reset();
}

void Estimator::set_whitening(bool whiten) {
  state_.options.whiten = whiten;
  state_.past.summary.set_whitening(whiten);
  running_.reset();
}

ModelData Estimator::model() const {
  require(count() > 0, "model: no rows have been accepted yet; call partial_fit first");
  const BufferScope scope;
  const bool is_settled = state_.pending.size() == 0 && state_.fading.past == 1;
  return is_settled ? make_model(state_.past.summary) : make_model(folded().summary);
}

Estimator Estimator::without_raw_rows() const {
  if (n_features() == 0) {
    return *this;
  }
  const BufferScope scope;
  Past past = folded();
  past.summary.dissolve_rows();
  return Estimator(std::move(past));
}

}  // namespace streampca::detail
