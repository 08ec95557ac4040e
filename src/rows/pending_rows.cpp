#include "rows/pending_rows.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace streampca::detail {
namespace {

template <class T>
Buffer copy_as(const RawRows& rows, Index room) {
  Buffer copy = Buffer::of<T>(room * rows.cols);
  with_matrix(rows, [&](const auto& matrix) {
    Eigen::Map<MatrixOf<T>>(copy.as<T>(), rows.rows, rows.cols) = matrix.template cast<T>();
  });
  return copy;
}

Buffer copy_of(const RawRows& rows, Index room, bool single) {
  return single ? copy_as<float>(rows, room) : copy_as<double>(rows, room);
}

}  // namespace

PendingRows::PendingRows(const BlockRules& rules, const Block& rows, Vector weights)
    : rules_(rules), size_(weights.size()), staged_(size_), weights_(std::move(weights)) {
  if (const auto* dense = std::get_if<RawRows>(&rows)) {
    dense_ = copy_of(*dense, size_, dense->single);
    room_ = size_;
    single_ = dense->single;
  } else {
    sparse_.emplace(std::get<SparseRows>(rows));
  }
}

Block PendingRows::first_rows(Index count) const {
  if (sparse_ && count > 0) {
    return sparse_->rows().part(0, count);
  }
  return RawRows{dense_.as<void>(), single_, count, rules_.width, rules_.width};
}

PendingRows PendingRows::successor() const {
  PendingRows next(rules_);
  next.least_room_ = room_;
  if (sparse_) {
    next.sparse_.emplace(rules_.width).room_for(sparse_->entries());
  }
  return next;
}

bool PendingRows::stage_is_full() const {
  if (sparse_ && staged_ > 0) {
    return staged_ >= rules_.sparse_rows || sparse_->entries() >= rules_.sparse_entries;
  }
  return staged_ == rules_.dense_rows || met_thin_row_;
}

bool PendingRows::may_fill(const Batch& batch) const {
  const Input& input = batch.input;
  const Index count = batch.end - batch.begin;
  Index thin = 0;
  for (Index i = batch.begin; input.sparse() != nullptr && rules_.thin_entries > 0 && i < batch.end; ++i) {
    thin += is_thin(input, i) ? 1 : 0;
  }
  if (size_ > 0 ? !sparse_ : thin < count) {
    return thin > 0 || size_ + count >= rules_.dense_rows;
  }
  const Index entries = size_ > 0 ? std::get<SparseRows>(rows()).entries() : 0;
  return size_ + count >= rules_.sparse_rows ||
         entries + input.entries(batch.begin, count) >= rules_.sparse_entries;
}

void PendingRows::reserve(Index rows, bool single) {
  if (rows <= room_ && single == single_ && rows <= weights_.size()) {
    return;
  }
  const auto doubled = static_cast<Index>(std::bit_ceil(static_cast<std::size_t>(rows)));
  const Index room = std::max(std::min(doubled, rules_.dense_rows), least_room_);
  Buffer more = copy_of(std::get<RawRows>(staged_rows()), room, single);
  weights_.conservativeResize(room);
  dense_ = std::move(more);
  room_ = room;
  single_ = single;
}

template <class T>
void PendingRows::take(const Batch& batch, Index first, Index count) {
  const auto row = [&](Index i) { return dense_.as<T>() + i * rules_.width; };
  const bool has_gaps = batch.input.read(first, count, row(staged_));
  if (batch.weights) {
    batch.weights->read(first, count, &weights_(staged_));
  } else {
    weights_.segment(staged_, count).setOnes();
  }
  if (!has_gaps && !batch.weights) {
    staged_ += count;
    return;
  }
  const auto is_gap = [](T value) { return std::isnan(value); };
  for (Index i = staged_, end = staged_ + count; i < end; ++i) {
    const bool unusable =
        has_gaps && (batch.missing == Missing::skip_row ? std::any_of(row(i), row(i + 1), is_gap)
                                                        : std::all_of(row(i), row(i + 1), is_gap));
    if (weights_(i) > 0 && !unusable) {
      if (i != staged_) {
        std::copy_n(row(i), rules_.width, row(staged_));
        weights_(staged_) = weights_(i);
      }
      ++staged_;
    }
  }
}

Index PendingRows::take_dense(const Batch& batch, Index first) {
  const Index most = std::min(batch.end - first, rules_.dense_rows - staged_);
  Index count = batch.input.sparse() != nullptr && rules_.thin_entries > 0 ? 0 : most;
  while (count < most && !is_thin(batch.input, first + count)) {
    ++count;
  }
  met_thin_row_ = count == 0;
  if (count > 0) {
    reserve(staged_ + count, batch.input.fits_floats() && (single_ || staged_ == 0));
    single_ ? take<float>(batch, first, count) : take<double>(batch, first, count);
  }
  return count;
}

Index PendingRows::take_sparse(const Batch& batch, Index first) {
  constexpr Index most_rows = 1024;  // between two reports of progress
  const Index end = std::min(batch.end, first + most_rows);
  if (staged_ + end - first > weights_.size()) {
    weights_.conservativeResize(2 * staged_ + end - first);
  }
  Index next = first;
  do {
    const bool has_gaps = batch.input.append(next, *sparse_);
    weights_(staged_) = 1;
    if (batch.weights) {
      batch.weights->read(next, 1, &weights_(staged_));
    }
    staged_ += !has_gaps && weights_(staged_) > 0 ? 1 : 0;
    sparse_->keep_first(staged_);
  } while (++next < end && staged_ > 0 && !stage_is_full());
  return next - first;
}

Index PendingRows::stage(const Batch& batch, Index next) {
  staged_ = size_;
  met_thin_row_ = false;
  if (sparse_) {
    sparse_->keep_first(size_);
  }
  while (next < batch.end && !stage_is_full()) {
    batch.input.announce(next);
    if (staged_ == 0 && is_thin(batch.input, next) != sparse_.has_value()) {
      sparse_ = sparse_ ? std::nullopt : std::optional(SparseStore(rules_.width));
    }
    next += sparse_ ? take_sparse(batch, next) : take_dense(batch, next);
  }
  return next;
}

}  // namespace streampca::detail
