#include "rows/input.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <cstring>

#include "base/message.hpp"
#include "base/parallel.hpp"
#include "kernels/sweep.hpp"

namespace streampca::detail {
namespace {

using kernels::Values;

const std::byte* address(const MatrixView& view, Index row, Index col) {
  return static_cast<const std::byte*>(view.data) + row * view.row_stride + col * view.col_stride;
}

constexpr Index patch_side = 56;  // no power of two, so that its rows fall in different cache sets

/// Copies a patch of any layout to row-major order. It reads down columns, and fetches ahead.
template <std::size_t Size>
void gather(const MatrixView& view, const std::byte* from, Index rows, Index cols, std::byte* to) {
  constexpr Index line = 64 / Size;
  const Index row_stride = view.row_stride;
  const Index col_stride = view.col_stride;
  const bool next_column_is_far = std::abs(col_stride) > std::abs(row_stride);
  for (Index j = 0; j < cols; ++j) {
    const std::byte* column = from + j * col_stride;
    for (Index i = 0; next_column_is_far && j + 4 < cols && i < rows; i += line) {
      __builtin_prefetch(column + 4 * col_stride + i * row_stride);
    }
#pragma GCC unroll 8
    for (Index i = 0; i < rows; ++i) {
      std::memcpy(to + (i * cols + j) * Index{Size}, column + i * row_stride, Size);
    }
  }
}

template <class T>
Values convert_scattered(const MatrixView& view, Index first, Index count, T* out) {
  constexpr Index side = patch_side;
  const Index size = size_of(view.type);
  const auto copy = size == 8 ? gather<8> : (size == 4 ? gather<4> : (size == 2 ? gather<2> : gather<1>));
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init)
  std::array<std::byte, side * side * sizeof(double)> patch;
  Values worst = Values::ordinary;
  for (Index left = 0; left < view.cols; left += side) {
    const Index cols = std::min(side, view.cols - left);
    for (Index top = 0; top < count; top += side) {
      const Index rows = std::min(side, count - top);
      copy(view, address(view, first + top, left), rows, cols, patch.data());
      const Index runs = cols == view.cols ? 1 : rows;
      for (Index i = 0; i < runs; ++i) {
        worst = std::max(worst, kernels::convert(patch.data() + i * cols * size, view.type,
                                                 rows * cols / runs, out + (top + i) * view.cols + left));
      }
    }
  }
  return worst;
}

template <class T>
Values convert_piece(const MatrixView& view, Index first, Index count, T* out) {
  const Index size = size_of(view.type);
  if (view.col_stride != size && view.cols > 1) {
    return convert_scattered(view, first, count, out);
  }
  const Index runs = view.row_stride == view.cols * size ? 1 : count;
  Values worst = Values::ordinary;
  for (Index i = 0; i < runs; ++i) {
    worst = std::max(worst, kernels::convert(address(view, first + i, 0), view.type, count * view.cols / runs,
                                             out + i * view.cols));
  }
  return worst;
}

/// Converts rows that lie in memory. False if one of them is not ordinary.
template <class T>
bool convert(const MatrixView& view, Index first, Index count, T* out) {
  std::atomic<bool> ordinary = true;
  for_each_piece(count, 128, count * view.cols * work_per_entry, [&](Index top, Index rows) {
    if (convert_piece(view, first + top, rows, out + top * view.cols) != Values::ordinary) {
      ordinary = false;
    }
  });
  return ordinary;
}

void transpose(MatrixView& view) {
  std::swap(view.rows, view.cols);
  std::swap(view.row_stride, view.col_stride);
}

}  // namespace

Input::Input(const char* caller, const MatrixView& view, Index width, bool accepts_gaps)
    : caller_(caller), view_(view), accepts_gaps_(accepts_gaps) {
  if (view.is_vector && view.rows == width) {
    transpose(view_);
    produced_rows_per_row_ = width;
  }
  require(view_.rows >= 0, caller, ": the row count is negative");
  const bool no_shape = view_.rows == 0 && view_.cols == 0;
  require(view_.cols == width || no_shape, caller, ": the input has ", view.is_vector ? view.rows : view.cols,
          " columns, but the model expects ", width, "; every row must have the same features");
  if (view.sparse.starts != nullptr) {
    sparse_ = std::make_shared<const SparseInput>(caller, view);
  }
}

bool Input::fits_floats() const {
  return lies_in_memory() && (view_.type == ElementType::f32 || size_of(view_.type) <= 2);
}

void Input::announce(Index first) const {
  if (view_.before_read != nullptr && (tells_end_ || first < view_.rows)) {
    view_.before_read(view_.observer, first);
  }
}

template <class T>
bool Input::read(Index first, Index count, T* out) const {
  if (sparse_) {
    for_each_piece(count, 32, count * view_.cols * work_per_entry, [&](Index top, Index rows) {
      sparse_->spread(first + top, rows, out + top * view_.cols);
    });
  } else if (lies_in_memory() && convert(view_, first, count, out)) {
    return false;
  }
  if constexpr (std::is_same_v<T, double>) {
    if (!lies_in_memory()) {
      view_.produce(view_.data, first, count * produced_rows_per_row_, out);
    }
  }
  return check(first, RawRows::of(out, count, view_.cols, view_.cols));
}

template bool Input::read(Index, Index, double*) const;
template bool Input::read(Index, Index, float*) const;

bool Input::append(Index row, SparseStore& store) const {
  Index count = 0;
  Values worst = Values::ordinary;
  if (sparse_) {
    std::tie(count, worst) = sparse_->read_into(row, store);
  } else {
    const SparseStore::Room room = store.room_for(view_.cols);
    worst = read(row, 1, room.values) ? Values::with_gaps : Values::ordinary;
    for (Index j = 0; j < view_.cols; ++j) {
      room.columns[count] = static_cast<std::int32_t>(j);
      room.values[count] = room.values[j];
      count += room.values[j] != 0 ? 1 : 0;
    }
  }
  store.close_row(count);
  if (worst > (accepts_gaps_ ? Values::with_gaps : Values::ordinary)) {
    Matrix whole(1, view_.cols);
    spread_out(store.rows().part(store.size() - 1, 1), whole);
    refuse(row, raw(whole));
  }
  return worst == Values::with_gaps;
}

std::optional<RawRows> Input::in_place(Index first, Index count) const {
  const Index size = size_of(view_.type);
  const bool aligned =
      reinterpret_cast<std::intptr_t>(view_.data) % size == 0 && view_.row_stride % size == 0;
  if (sparse_ || !lies_in_memory() || view_.type > ElementType::f32 || view_.col_stride != size || !aligned ||
      view_.row_stride < view_.cols * size) {
    return std::nullopt;
  }
  return RawRows{address(view_, first, 0), view_.type == ElementType::f32, count, view_.cols,
                 view_.row_stride / size};
}

bool Input::check(Index first, const RawRows& rows) const {
  const Values worst = kernels::inspect(rows);
  if (worst > (accepts_gaps_ ? Values::with_gaps : Values::ordinary)) {
    refuse(first, rows);
  }
  return worst == Values::with_gaps;
}

void Input::refuse(Index first, const RawRows& rows) const {
  for (Index i = 0; i < rows.rows; ++i) {
    const Vector row = to_doubles(rows.part(i, 1, 0, rows.cols));
    for (Index j = 0; j < rows.cols; ++j) {
      require(accepts_gaps_ || !std::isnan(row(j)), caller_, ": row ", first + i, ", column ", j,
              " is NaN; set the option `missing` to skip_row or impute to accept gaps");
      require(!(std::abs(row(j)) > max_magnitude), caller_, ": row ", first + i, ", column ", j, " is ",
              row(j), "; values must be finite and at most 1e100 in magnitude");
    }
  }
  throw InvalidInput(message(caller_, ": the input changed while it was read"));
}

InputWeights::InputWeights(const MatrixView& weights, Index rows) : view_(weights) {
  require((weights.rows == 1 || weights.cols == 1 || rows == 0) && weights.rows * weights.cols == rows,
          "partial_fit: there are ", weights.rows * weights.cols, " weights for ", rows,
          " rows; give one for each row");
  require(weights.sparse.starts == nullptr, "partial_fit: the weights must be dense");
  if (weights.cols == 1 || rows == 0) {
    return;
  }
  if (weights.produce == nullptr) {
    transpose(view_);
  } else {
    produced_.resize(rows);
    weights.produce(weights.data, 0, 1, produced_.data());
  }
}

void InputWeights::read(Index first, Index count, double* out) const {
  if (produced_.size() > 0) {
    std::copy_n(produced_.data() + first, count, out);
  } else if (view_.produce != nullptr) {
    view_.produce(view_.data, first, count, out);
  } else {
    convert(view_, first, count, out);
  }
  for (Index i = 0; i < count; ++i) {
    require(out[i] == 0 || (out[i] >= min_weight && out[i] <= max_weight), "partial_fit: the weight of row ",
            first + i, " is ", out[i], "; a weight must be 0, or from 1e-30 to 1e30");
  }
}

}  // namespace streampca::detail
