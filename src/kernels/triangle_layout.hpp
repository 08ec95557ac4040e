#pragma once

#include <streampca/options.hpp>

// A lower triangle is stored in strips of 16 rows. A strip is row-major, and reaches to the end of its
// diagonal block, so every row starts on a cache line and holds whole vectors.
namespace streampca::kernels {

inline constexpr Index strip_rows = 16;

constexpr Index row_length(Index row) { return (row / strip_rows + 1) * strip_rows; }

constexpr Index row_offset(Index row) {
  const Index strip = row / strip_rows;
  return strip_rows * strip_rows * strip * (strip + 1) / 2 + row % strip_rows * row_length(row);
}

}  // namespace streampca::kernels
