#pragma once

#include <type_traits>

#include <streampca/options.hpp>

// The kernels are written once on Highway, compiled for each kind of processor, and chosen at run time.
namespace streampca::kernels {

/// Rows of floats or doubles, where they lie. Every kernel widens them first, so the type changes no bit.
struct RawRows {
  const void* data = nullptr;
  bool single = false;
  Index rows = 0;
  Index cols = 0;
  /// From one row to the next, in entries.
  Index step = 0;

  template <class T>
  static RawRows of(const T* data, Index rows, Index cols, Index step) {
    return {data, std::is_same_v<T, float>, rows, cols, step};
  }

  [[nodiscard]] RawRows part(Index first_row, Index row_count, Index first_col, Index col_count) const {
    const Index size = single ? sizeof(float) : sizeof(double);
    return {static_cast<const char*>(data) + (first_row * step + first_col) * size, single, row_count,
            col_count, step};
  }
};

/// z = root ((x - pivot) - shift), with a root for each row. The centre is in two parts, so that a large
/// offset costs no digits.
struct Centring {
  const double* roots = nullptr;
  const double* pivot = nullptr;
  const double* shift = nullptr;

  [[nodiscard]] Centring from(Index row, Index col) const { return {roots + row, pivot + col, shift + col}; }
};

}  // namespace streampca::kernels
