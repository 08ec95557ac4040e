#include "fit/estimator.hpp"

#include <utility>

#include "base/message.hpp"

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

/// The weights as a column, whichever way they were given.
MatrixView as_column(MatrixView weights, Index rows, Vector& produced) {
  require((weights.rows == 1 || weights.cols == 1 || rows == 0) && weights.rows * weights.cols == rows,
          "partial_fit: there are ", weights.rows * weights.cols, " weights for ", rows,
          " rows; give one for each row");
  if (weights.cols != 1 && rows > 0) {
    if (weights.produce != nullptr) {
      produced.resize(rows);
      convert_rows(weights, 0, 1, produced.data());
      return MatrixView::row_major(produced.data(), rows, 1);
    }
    std::swap(weights.rows, weights.cols);
    std::swap(weights.row_stride, weights.col_stride);
  }
  return weights;
}

}  // namespace

Estimator::Estimator(const Options& options) : options_(options) { validate(options); }

void Estimator::start(const Plan& plan) {
  plan_ = plan;
  summary_ = Summary(options_, plan);
  pending_ = Block(plan);
}

void Estimator::add(const MatrixView& batch, const MatrixView* weights) {
  const bool observed = batch.before_read != nullptr;
  const auto last_call = [&] { observed ? batch.before_read(batch.observer, batch.rows) : void(); };
  if (n_features() > 0 && observed && pending_.size() + batch.rows >= plan_.block_rows) {
    Estimator next(*this);
    next.add_rows(batch, weights);
    last_call();
    *this = std::move(next);
  } else if (n_features() > 0) {
    const Index before = pending_.size();
    add_rows(batch, weights);
    if (observed) {
      const Index after = pending_.size();
      pending_.shrink_to(before);
      last_call();
      pending_.shrink_to(after);
    }
  } else if (batch.rows != 0) {
    Estimator started(options_);
    started.start(make_plan(options_, first_width(batch, options_)));
    started.add_rows(batch, weights);
    last_call();
    *this = std::move(started);
  }
}

void Estimator::add_rows(const MatrixView& batch, const MatrixView* weights) {
  const Input input("partial_fit", batch, n_features(), options_.missing != Missing::reject);
  Vector produced;
  MatrixView column;
  if (weights != nullptr) {
    column = as_column(*weights, input.rows(), produced);
    weights = &column;
  }
  const Index before = pending_.size();
  try {
    const Index next = pending_.fill(input, weights, options_.missing, 0);
    if (pending_.full()) {
      close_blocks(input, weights, next);
    }
  } catch (...) {
    pending_.shrink_to(before);
    throw;
  }
}

void Estimator::close_blocks(const Input& input, const MatrixView* weights, Index next) {
  // The new state is built aside, and the pending rows are only read.
  Summary& summary = scratch_.summary;
  Block& block = scratch_.block ? *scratch_.block : scratch_.block.emplace(plan_);
  block.shrink_to(0);
  summary = summary_;
  for (const Block* full = &pending_; full->full(); full = &block) {
    summary.absorb(full->rows(), full->weights(), block.storage(), scratch_.workspace);
    block.shrink_to(0);
    next = block.fill(input, weights, options_.missing, next);
  }
  std::swap(summary_, summary);
  std::swap(pending_, block);
  block.shrink_to(0);
}

Summary Estimator::folded(bool last) const {
  Summary summary = summary_;
  if (pending_.size() > 0) {
    const std::unique_lock loan(*scratch_.on_loan, std::try_to_lock);
    Workspace own_z;
    Workspace own_workspace;
    MatrixMap z =
        loan && scratch_.block ? scratch_.block->storage() : own_z.matrix(pending_.size(), n_features());
    summary.absorb(pending_.rows(), pending_.weights(), z.topRows(pending_.size()),
                   loan ? scratch_.workspace : own_workspace, last);
  }
  return summary;
}

void Estimator::merge(const Estimator& other) {
  const std::string difference = describe_difference(options_, other.options_);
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
  require(plan_.rank == other.plan_.rank,
          "merge: the estimators differ in the rank that they keep: ", plan_.rank, " and ", other.plan_.rank);
  constexpr std::int64_t max_count = std::int64_t{1} << 61;
  require(count() <= max_count - other.count(), "merge: the result would have more than 2^61 rows");
  Summary merged = folded(false);
  merged.merge(other.folded(false), scratch_.workspace);
  summary_ = std::move(merged);
  pending_.shrink_to(0);
}

void Estimator::dissolve_rows() {
  summary_ = folded(false);
  summary_.dissolve_rows();
  pending_.shrink_to(0);
}

ModelData Estimator::model() const {
  require(count() > 0, "model: no rows have been accepted yet; call partial_fit first");
  return make_model(folded(true));
}

void Estimator::transfer(Archive& archive) {
  Plan plan = plan_;
  archive.fields(options_, plan.n_features, plan.block_rows, plan.rank);
  if (archive.loading()) {
    validate(options_);
  }
  if (plan.n_features == 0) {
    return;
  }
  if (archive.loading()) {
    archive.expect(plan.rank > 0 ? 16 : 4, plan.n_features);
    const Index k = options_.n_components.value_or(plan.n_features);
    archive.check(k <= plan.n_features && plan.block_rows >= 1 && plan.block_rows <= max_block_rows &&
                      (plan.rank == 0 || (plan.rank >= k && plan.rank <= plan.n_features)),
                  "sizes that contradict each other");
    start(plan);
  }
  summary_.transfer(archive);
  pending_.transfer(archive, options_.missing);
}

}  // namespace streampca::detail
