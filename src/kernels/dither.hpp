#pragma once

#include <array>

#include "base/mix.hpp"

namespace streampca::kernels {

/// A double near this holds its whole part in its upper 32 bits, and its fraction in the lower.
inline constexpr double floor_offset = 0x1.8p20;

inline constexpr std::size_t dither_period = 2048;

/// `floor_offset` plus an even grid on (0, 1), shuffled, and repeated. Each row reads it from a random place
/// before its floor is taken, so an entry's rounding error has mean 0 whatever its value.
inline constexpr auto dither = [] {
  std::array<double, 2 * dither_period + 8> table{};
  for (std::size_t i = 0; i < dither_period; ++i) {
    const std::size_t other = detail::mix(i * detail::mix_increment) % (i + 1);
    table[i] = table[other];
    table[other] = floor_offset + (static_cast<double>(i) + 0.5) / dither_period;
  }
  for (std::size_t i = dither_period; i < table.size(); ++i) {
    table[i] = table[i - dither_period];
  }
  return table;
}();

}  // namespace streampca::kernels
