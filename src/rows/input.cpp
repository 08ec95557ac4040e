#include "rows/input.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "base/message.hpp"

namespace streampca::detail {
namespace {

/// The caller's memory may be unaligned.
template <class T>
[[gnu::always_inline]] inline double load(const std::byte* address) {
  T value;
  std::memcpy(&value, address, sizeof value);
  return static_cast<double>(value);
}

/// Has its top bit set if `value` is NaN or too large: as integers, doubles sort by magnitude with NaN last.
[[gnu::always_inline]] inline std::uint64_t excess(double value) {
  constexpr std::uint64_t magnitude_bits = ~std::uint64_t{0} >> 1U;
  return std::bit_cast<std::uint64_t>(max_magnitude) - (std::bit_cast<std::uint64_t>(value) & magnitude_bits);
}

STREAMPCA_VECTORIZED bool all_ordinary(const double* values, Index count) {
  std::uint64_t flags = 0;
  for (Index j = 0; j < count; ++j) {
    flags |= excess(values[j]);
  }
  return (flags >> 63U) == 0;
}

template <class T>
[[gnu::always_inline]] inline bool copy_rows_of(const MatrixView& view, const std::byte* from, Index count,
                                                const double* __restrict offset, double* __restrict out) {
  constexpr Index size = sizeof(T);
  std::uint64_t flags = 0;
  const bool one_run = offset == nullptr && view.row_stride == view.cols * size;
  const Index length = one_run ? count * view.cols : view.cols;
  for (Index i = 0; i < (one_run ? 1 : count); ++i, from += view.row_stride, out += length) {
    for (Index j = 0; j < length; ++j) {
      const double value = load<T>(from + j * size);
      flags |= excess(value);
      out[j] = offset == nullptr ? value : value - offset[j];
    }
  }
  return (flags >> 63U) == 0;
}

/// The common case in one pass: row-major doubles or floats. False if a value needs a closer look.
STREAMPCA_VECTORIZED bool copy_ordinary_rows(const MatrixView& view, Index first, Index count,
                                             const double* offset, double* out) {
  const std::byte* from = static_cast<const std::byte*>(view.data) + first * view.row_stride;
  if (view.type == ElementType::f64 && view.col_stride == sizeof(double)) {
    return copy_rows_of<double>(view, from, count, offset, out);
  }
  return view.type == ElementType::f32 && view.col_stride == sizeof(float) &&
         copy_rows_of<float>(view, from, count, offset, out);
}

template <class T>
void convert(const MatrixView& view, Index first, Index count, double* __restrict out) {
  constexpr Index size = sizeof(T);
  const std::byte* from = static_cast<const std::byte*>(view.data) + first * view.row_stride;
  if (view.col_stride == size) {
    for (Index i = 0; i < count; ++i) {
      for (Index j = 0; j < view.cols; ++j) {
        out[i * view.cols + j] = load<T>(from + i * view.row_stride + j * size);
      }
    }
    return;
  }
  constexpr Index strip = 8;  // columns read together: one cache line of each output row
  for (Index left = 0; left < view.cols; left += strip) {
    const Index right = std::min(left + strip, view.cols);
    for (Index i = 0; i < count; ++i) {
      for (Index j = left; j < right; ++j) {
        out[i * view.cols + j] = load<T>(from + i * view.row_stride + j * view.col_stride);
      }
    }
  }
}

}  // namespace

void convert_rows(const MatrixView& view, Index first, Index count, double* out) {
  if (view.produce != nullptr) {
    view.produce(view.data, first, count, out);
    return;
  }
  // In the order of ElementType.
  constexpr std::array converters{convert<double>,       convert<float>,         convert<std::int8_t>,
                                  convert<std::int16_t>, convert<std::int32_t>,  convert<std::int64_t>,
                                  convert<std::uint8_t>, convert<std::uint16_t>, convert<std::uint32_t>,
                                  convert<std::uint64_t>};
  converters.at(static_cast<std::size_t>(view.type))(view, first, count, out);
}

Input::Input(const char* caller, const MatrixView& view, Index width, bool accepts_gaps)
    : caller_(caller), view_(view), accepts_gaps_(accepts_gaps) {
  if (view.is_vector && view.rows == width) {
    std::swap(view_.rows, view_.cols);
    std::swap(view_.row_stride, view_.col_stride);
    produced_rows_per_row_ = view.produce != nullptr ? width : 1;
  }
  require(view_.rows >= 0, caller, ": the row count is negative");
  const bool no_shape = view_.rows == 0 && view_.cols == 0;
  require(view_.cols == width || no_shape, caller, ": the input has ", view.is_vector ? view.rows : view.cols,
          " columns, but the model expects ", width, "; every row must have the same features");
}

bool Input::read(Index first, Index count, double* out, const double* offset) const {
  if (view_.before_read != nullptr) {
    view_.before_read(view_.observer, first);
  }
  if (view_.produce == nullptr && copy_ordinary_rows(view_, first, count, offset, out)) {
    return false;
  }
  convert_rows(view_, first, count * produced_rows_per_row_, out);
  const bool has_gaps = !all_ordinary(out, count * view_.cols) && check(first, count, out);
  if (offset != nullptr) {
    MatrixMap(out, count, view_.cols).rowwise() -= Eigen::Map<const Vector>(offset, view_.cols);
  }
  return has_gaps;
}

std::optional<ConstMatrixRef> Input::in_place(Index first, Index count) const {
  constexpr Index size = sizeof(double);
  const bool aligned =
      reinterpret_cast<std::uintptr_t>(view_.data) % size == 0 && view_.row_stride % size == 0;
  if (view_.produce != nullptr || view_.type != ElementType::f64 || view_.col_stride != size || !aligned ||
      view_.row_stride < view_.cols * size || view_.row_stride > std::numeric_limits<int>::max()) {
    return std::nullopt;
  }
  if (view_.before_read != nullptr) {
    view_.before_read(view_.observer, first);
  }
  const Index stride = view_.row_stride / size;
  return std::optional<ConstMatrixRef>(
      std::in_place, Eigen::Map<const Matrix, 0, Eigen::OuterStride<>>(
                         static_cast<const double*>(view_.data) + first * stride, count, view_.cols, stride));
}

bool Input::check(Index first, Index count, const double* values) const {
  bool has_gaps = false;
  for (Index i = 0; i < count; ++i) {
    for (Index j = 0; j < view_.cols; ++j) {
      const double value = values[i * view_.cols + j];
      has_gaps = has_gaps || std::isnan(value);
      require(accepts_gaps_ || !std::isnan(value), caller_, ": row ", first + i, ", column ", j,
              " is NaN; set the option `missing` to skip_row or impute to accept gaps");
      require(!(std::abs(value) > max_magnitude), caller_, ": row ", first + i, ", column ", j, " is ", value,
              "; values must be finite and at most 1e100 in magnitude");
    }
  }
  return has_gaps;
}

}  // namespace streampca::detail
