#pragma once

#include <algorithm>
#include <optional>

#include "gaps/readings.hpp"
#include "summary/summary.hpp"

namespace streampca::detail {

/// What `decay` has asked for since the last block closed. It is applied as the next one does, so that a call
/// costs next to nothing.
struct Fading {
  double past = 1;
  /// For the first pending rows.
  Vector ages = {};
};

inline Vector ages_within(const Vector& ages, Index first, Index count) {
  return ages.segment(std::min(first, ages.size()), std::clamp<Index>(ages.size() - first, 0, count));
}

/// The rows in closed blocks, under the options for decay and gaps.
struct Past {
  Summary summary;
  /// Kept where guesses could outlive what they rest on: under `impute` with a half-life.
  std::optional<Readings> readings;

  static Past empty(const Plan& plan);

  /// Adds a block, whose values must have been checked if it may have gaps. Otherwise it returns false if one
  /// is not ordinary, and the past is then only fit to be thrown away.
  /// Each row also weighs `ages` times as much, as far as there are any.
  [[nodiscard]] bool absorb(const Block& rows, Vector weights, const Vector& ages = {});
  /// As if the other's rows followed.
  void merge(Past other);
  /// Everything now weighs `factor` times as much.
  void decay(double factor);
  /// Ages everything by this many rows.
  void age(std::int64_t rows);
};

}  // namespace streampca::detail
