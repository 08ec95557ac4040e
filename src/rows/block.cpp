#include "rows/block.hpp"

#include <algorithm>
#include <cmath>

#include "base/message.hpp"

namespace streampca::detail {
namespace {

constexpr double min_weight = 1e-30;
constexpr double max_weight = 1e30;
/// Stands for NaN in checkpoints, which hold only finite numbers.
constexpr double stored_gap = 1e300;

void read_weights(const MatrixView& weights, Index first, Index count, double* out) {
  convert_rows(weights, first, count, out);
  for (Index i = 0; i < count; ++i) {
    require(out[i] == 0 || (out[i] >= min_weight && out[i] <= max_weight), "partial_fit: the weight of row ",
            first + i, " is ", out[i], "; a weight must be 0, or from 1e-30 to 1e30");
  }
}

}  // namespace

Block::Block(const Block& other) : capacity_(other.capacity_), width_(other.width_), size_(other.size_) {
  rows_.matrix(size_, width_) = other.rows();
  weights_.matrix(1, size_) = other.weights();
}

void Block::reserve(Index rows) {
  if (!rows_.holds(rows, width_) || !weights_.holds(1, rows)) {
    Workspace more_rows;
    Workspace more_weights;
    more_rows.matrix(rows, width_).topRows(size_) = this->rows();
    more_weights.matrix(1, rows).leftCols(size_) = weights();
    rows_ = std::move(more_rows);
    weights_ = std::move(more_weights);
  }
}

MatrixMap Block::storage() {
  reserve(capacity_);
  return rows_.matrix(capacity_, width_);
}

Index Block::fill(const Input& input, const MatrixView* weights, Missing missing, Index next) {
  MatrixMap rows = storage();
  double* row_weights = weights_.matrix(1, capacity_).data();
  while (next < input.rows() && !full()) {
    const Index count = std::min(input.rows() - next, capacity_ - size_);
    const bool skips_gaps = input.read(next, count, rows.row(size_).data()) && missing == Missing::skip_row;
    if (weights != nullptr) {
      read_weights(*weights, next, count, row_weights + size_);
    } else {
      std::fill_n(row_weights + size_, count, 1.0);
    }
    next += count;
    for (Index i = size_, end = size_ + count; i < end; ++i) {
      if (row_weights[i] > 0 && !(skips_gaps && rows.row(i).hasNaN())) {
        if (i != size_) {
          rows.row(size_) = rows.row(i);
          row_weights[size_] = row_weights[i];
        }
        ++size_;
      }
    }
  }
  return next;
}

void Block::transfer(Archive& archive, Missing missing) {
  Index size = size_;
  archive.field(size);
  archive.check(size < capacity_, "more pending rows than a block holds");
  archive.expect(size, width_ + 1);
  if (archive.loading()) {
    reserve(size);
    size_ = size;
  }
  const MatrixMap weights = weights_.matrix(1, size);
  MatrixMap rows = rows_.matrix(size, width_);
  archive.field(weights_.matrix(1, size).data(), size);
  if (archive.loading()) {
    archive.field(rows.data(), rows.size());
    archive.check((weights.array() >= min_weight && weights.array() <= max_weight).all(),
                  "a weight out of range");
    const double gap = missing == Missing::impute ? stored_gap : 0;
    archive.check((rows.array().abs() <= max_magnitude || rows.array() == gap).all(), "a value out of range");
    rows = (rows.array() == stored_gap).select(std::nan(""), rows);
  } else if (missing == Missing::impute) {
    Matrix marked = rows.array().isNaN().select(stored_gap, rows);
    archive.field(marked.data(), marked.size());
  } else {
    archive.field(rows.data(), rows.size());
  }
}

}  // namespace streampca::detail
