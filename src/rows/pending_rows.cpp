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

PendingRows::PendingRows(Index block_rows, const RawRows& rows, const Vector& weights)
    : block_rows_(block_rows),
      width_(rows.cols),
      size_(rows.rows),
      staged_(rows.rows),
      single_(rows.single),
      rows_(copy_of(rows, rows.rows, rows.single)),
      weights_(weights) {}

PendingRows::PendingRows(const PendingRows& other)
    : PendingRows(other.block_rows_, other.rows(), other.weights()) {}

PendingRows PendingRows::successor() const {
  PendingRows next(block_rows_, width_);
  next.least_room_ = weights_.size();
  return next;
}

void PendingRows::reserve(Index rows, bool single) {
  if (rows <= weights_.size() && single == single_) {
    return;
  }
  const auto doubled = static_cast<Index>(std::bit_ceil(static_cast<std::size_t>(rows)));
  const Index room = std::max(std::min(doubled, block_rows_), least_room_);
  Buffer more_rows = copy_of(staged_rows(), room, single);
  Vector more_weights(room);
  more_weights.head(staged_) = weights_.head(staged_);
  rows_ = std::move(more_rows);
  weights_ = std::move(more_weights);
  single_ = single;
}

template <class T>
void PendingRows::take(const Batch& batch, Index first, Index count) {
  const auto row = [&](Index i) { return rows_.as<T>() + i * width_; };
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
        std::copy_n(row(i), width_, row(staged_));
        weights_(staged_) = weights_(i);
      }
      ++staged_;
    }
  }
}

Index PendingRows::stage(const Batch& batch, Index next) {
  staged_ = size_;
  while (next < batch.input.rows() && !stage_is_full()) {
    const Index count = std::min(batch.input.rows() - next, block_rows_ - staged_);
    batch.input.announce(next);
    reserve(staged_ + count, batch.input.fits_floats() && (single_ || staged_ == 0));
    single_ ? take<float>(batch, next, count) : take<double>(batch, next, count);
    next += count;
  }
  return next;
}

}  // namespace streampca::detail
