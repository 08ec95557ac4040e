#pragma once

#include <cstdint>

#include <streampca/options.hpp>

namespace streampca::kernels {

/// Compressed rows of floats or doubles, where they lie. They have been checked, and no place occurs twice.
struct SparseRows {
  const std::int64_t* starts = nullptr;
  const std::int32_t* columns = nullptr;
  const void* values = nullptr;
  bool single = false;
  Index rows = 0;
  Index cols = 0;

  [[nodiscard]] Index entries() const { return rows > 0 ? starts[rows] - starts[0] : 0; }
  [[nodiscard]] double value(Index entry) const {
    return single ? static_cast<const float*>(values)[entry] : static_cast<const double*>(values)[entry];
  }
  [[nodiscard]] SparseRows part(Index first, Index count) const {
    return {starts + first, columns, values, single, count, cols};
  }
  /// Calls use(column, value) for the entries of a row.
  template <class Use>
  void for_each_in(Index row, Use use) const {
    for (Index entry = starts[row], end = starts[row + 1]; entry < end; ++entry) {
      use(columns[entry], value(entry));
    }
  }
};

}  // namespace streampca::kernels
