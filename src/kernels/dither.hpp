#pragma once

#include <array>

#include "base/mix.hpp"

namespace streampca::kernels {

inline constexpr std::size_t dither_period = 2048;

/// An even grid on (-1/2, 1/2), shuffled, and continued for a vector's length. Each row reads it from a
/// random place, so an entry's rounding error has mean 0 whatever its value.
inline constexpr auto dither = [] {
  std::array<double, dither_period + 8> table{};
  for (std::size_t i = 0; i < dither_period; ++i) {
    const std::size_t other = detail::mix(i * detail::mix_increment) % (i + 1);
    table[i] = table[other];
    table[other] = (static_cast<double>(i) + 0.5) / dither_period - 0.5;
  }
  for (std::size_t i = dither_period; i < table.size(); ++i) {
    table[i] = table[i - dither_period];
  }
  return table;
}();

}  // namespace streampca::kernels
