#pragma once

#include <cstdint>

#include "linalg/matrix.hpp"

namespace streampca::detail {

/// Fills `rows` with uniform values of mean 0 and variance 1, the same on every platform.
/// Checkpoints hold products with these values, so the sequence (SplitMix64) is part of the file format.
inline void fill_random(MatrixRef rows, std::uint64_t seed) {
  constexpr double step = 1.7320508075688772 / 2147483648.0;  // sqrt(3) / 2^31
  for (Index i = 0; i < rows.rows(); ++i) {
    for (double& value : rows.row(i)) {
      std::uint64_t bits = seed += 0x9e3779b97f4a7c15U;
      bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9U;
      bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebU;
      value = static_cast<std::int32_t>(bits >> 32U) * step;
    }
  }
}

}  // namespace streampca::detail
