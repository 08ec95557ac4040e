#pragma once

#include <cstdint>

namespace streampca::detail {

inline constexpr std::uint64_t mix_increment = 0x9e3779b97f4a7c15U;

/// The top half of SplitMix64 before its last step: random bits, the same on every platform. Checkpoints hold
/// products with numbers made from them, so this is part of the file format.
constexpr std::uint32_t mix(std::uint64_t state) {
  std::uint64_t bits = state + mix_increment;
  bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9U;
  return static_cast<std::uint32_t>((bits ^ (bits >> 27U)) * 0x94d049bb133111ebU >> 32U);
}

}  // namespace streampca::detail
