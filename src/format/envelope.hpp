#pragma once

#include <cstdint>
#include <functional>
#include <iosfwd>
#include <string_view>

#include "format/archive.hpp"

// The frame around every checkpoint: magic, version, kind, length, payload, CRC-32. See docs/checkpoints.md.
namespace streampca::detail {

enum class Kind : std::uint8_t {
  estimator = 1,
  model = 2,
  adaptive_monitor = 3,
  pass = 4,
  refinement = 5,
  monitor = 6,
  window = 7
};

using Sink = std::function<void(std::string_view)>;

/// Calls `payload` twice: to measure it, and to write it.
void write_envelope(const Sink& sink, Kind kind, const std::function<void(Archive&)>& payload);

/// Calls `payload` only after the whole frame has been verified.
void read_envelope(std::istream& in, const std::function<void(Kind, Archive&)>& payload);

}  // namespace streampca::detail
