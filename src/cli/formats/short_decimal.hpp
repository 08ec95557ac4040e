#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

namespace streampca::cli {

/// Reads what most exports hold, such as -12.3456: up to 7 digits on each side of the mark, and no exponent.
/// Returns the end of those digits, or null to leave it to the general parser, which takes twice as long.
/// Both the digits and the power of ten are exact doubles, so their quotient is correctly rounded.
inline const char* parse_short_decimal(const char* place, const char* end, char mark, double& value) {
  static constexpr std::array<std::int64_t, 8> powers{1,      10,      100,       1000,
                                                      10'000, 100'000, 1'000'000, 10'000'000};
  constexpr std::ptrdiff_t longest = 18;
  if (end - place < longest) {
    return nullptr;
  }
  const auto negative = static_cast<std::uint64_t>(*place == '-');
  place += negative;
  const char* const start = place;
  std::int64_t digits = 0;
  for (; place - start < 8 && static_cast<unsigned char>(*place - '0') < 10; ++place) {
    digits = 10 * digits + (*place - '0');
  }
  if (place == start || place - start == 8) {
    return nullptr;
  }
  unsigned decimals = 0;
  if (*place == mark) {
    // Eight bytes at once: find the first that is no digit, drop the rest, and add up in pairs.
    std::uint64_t word = 0;
    std::memcpy(&word, place + 1, sizeof word);
    word ^= 0x3030303030303030U;
    decimals =
        static_cast<unsigned>(std::countr_zero((word | (word + 0x7676767676767676U)) & 0x8080808080808080U)) /
        8;
    if (decimals == 0 || decimals == 8) {
      return nullptr;
    }
    word <<= 64 - 8 * decimals;
    word = (word * 10 + (word >> 8U)) & 0x00FF00FF00FF00FFU;
    word = (word * 100 + (word >> 16U)) & 0x0000FFFF0000FFFFU;
    digits = digits * powers[decimals] + static_cast<std::uint32_t>(word * 10'000 + (word >> 32U));
    place += 1 + decimals;
  }
  const double magnitude = static_cast<double>(digits) / static_cast<double>(powers[decimals]);
  value = std::bit_cast<double>(std::bit_cast<std::uint64_t>(magnitude) | negative << 63U);
  return place;
}

}  // namespace streampca::cli
