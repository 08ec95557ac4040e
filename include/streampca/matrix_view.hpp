#pragma once

#include <array>
#include <cstdint>
#include <type_traits>

#include <streampca/options.hpp>

// Plain descriptions of the caller's memory. They, not Eigen objects, cross the binary boundary, because
// Eigen's allocator and alignment depend on each side's compiler flags.
namespace streampca {

/// The largest magnitude accepted in input: sums of weighted squares then cannot overflow.
inline constexpr double max_magnitude = 1e100;

enum class ElementType : std::uint8_t { f64, f32, i8, i16, i32, i64, u8, u16, u32, u64 };

template <class T>
concept Element =
    std::is_same_v<T, double> || std::is_same_v<T, float> || (std::is_integral_v<T> && sizeof(T) <= 8);

/// From a kind ('f' for floating point, 'i' for signed, 'u' for unsigned) and a size in bytes.
constexpr ElementType element_type(char kind, std::size_t size) {
  if (kind == 'f') {
    return size == sizeof(double) ? ElementType::f64 : ElementType::f32;
  }
  const auto narrowest = static_cast<int>(kind == 'i' ? ElementType::i8 : ElementType::u8);
  return static_cast<ElementType>(narrowest + (size > 1 ? 1 : 0) + (size > 2 ? 1 : 0) + (size > 4 ? 1 : 0));
}

/// In bytes.
constexpr Index size_of(ElementType type) {
  constexpr std::array<Index, 10> sizes{8, 4, 1, 2, 4, 8, 1, 2, 4, 8};  // in the order of ElementType
  return sizes.at(static_cast<std::size_t>(type));
}

template <Element T>
constexpr ElementType element_type() {
  constexpr char integer_kind = std::is_signed_v<T> ? 'i' : 'u';
  return element_type(std::is_floating_point_v<T> ? 'f' : integer_kind, sizeof(T));
}

/// Where the values of a compressed sparse matrix belong, as in SciPy and Eigen. Row i has those from
/// starts[i] up to starts[i + 1], in any order, and values in one place add up.
struct SparseIndex {
  const void* starts = nullptr;
  const void* places = nullptr;
  /// Each is i32 or i64.
  ElementType start_type = ElementType::i32;
  ElementType place_type = ElementType::i32;
  /// How many places and values there are.
  Index size = 0;
  /// The starts are those of columns, and the places are rows. Such a matrix is copied first.
  bool by_columns = false;
};

template <class T>
concept SparseInteger = std::is_integral_v<T> && std::is_signed_v<T> && (sizeof(T) == 4 || sizeof(T) == 8);

/// Rows to read: an array of any type and layout, a sparse matrix, or a function that produces them.
struct MatrixView {
  const void* data = nullptr;
  ElementType type = ElementType::f64;
  Index rows = 0;
  Index cols = 0;
  Index row_stride = 0;  ///< in bytes
  Index col_stride = 0;  ///< in bytes
  /// A column vector, which stands for one row where that is unambiguous.
  bool is_vector = false;
  /// If set, writes rows [first, first + count) to `out`, row-major, given `data`. It may throw. `type` then
  /// only says how many digits they have.
  void (*produce)(const void* data, Index first, Index count, double* out) = nullptr;
  /// If set, is told the first row of each piece before it is read: for progress, or to cancel by throwing.
  /// `partial_fit` tells it `rows` last, just before it takes effect. Both functions run on the caller's
  /// thread, and const calls made from them see the estimator as it was.
  void (*before_read)(const void* observer, Index first) = nullptr;
  const void* observer = nullptr;
  /// If it has starts, `data` holds the values one after another, and the strides mean nothing.
  SparseIndex sparse = {};

  /// Compressed sparse rows: `starts` has rows + 1 entries.
  template <SparseInteger Start, SparseInteger Column, Element T>
  static MatrixView csr(Index rows, Index cols, const Start* starts, const Column* columns, const T* values) {
    return {.data = values,
            .type = element_type<T>(),
            .rows = rows,
            .cols = cols,
            .sparse = {starts, columns, element_type<Start>(), element_type<Column>(),
                       rows < 0 ? 0 : starts[rows]}};
  }

  template <Element T>
  static MatrixView row_major(const T* data, Index rows, Index cols) {
    constexpr Index size = sizeof(T);
    return {data, element_type<T>(), rows, cols, cols * size, size};
  }
};

/// Where results go: doubles or floats, in any layout.
struct OutputView {
  void* data = nullptr;
  ElementType type = ElementType::f64;
  Index rows = 0;
  Index cols = 0;
  Index row_stride = 0;  ///< in bytes
  Index col_stride = 0;  ///< in bytes

  template <Element T>
  static OutputView row_major(T* data, Index rows, Index cols) {
    constexpr Index size = sizeof(T);
    return {data, element_type<T>(), rows, cols, cols * size, size};
  }
};

}  // namespace streampca
