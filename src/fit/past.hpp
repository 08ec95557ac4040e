#pragma once

#include <optional>

#include "gaps/readings.hpp"
#include "summary/summary.hpp"

namespace streampca::detail {

/// The rows in closed blocks, under the options for decay and gaps.
struct Past {
  Summary summary;
  /// Kept where guesses could outlive what they rest on: under `impute` with a half-life.
  std::optional<Readings> readings;

  static Past empty(const Plan& plan);

  /// Adds a block, whose values must have been checked if it may have gaps. Otherwise it returns false if one
  /// is not ordinary, and the past is then only fit to be thrown away.
  [[nodiscard]] bool absorb(const Block& rows, Vector weights);
  /// As if the other's rows followed.
  void merge(Past other);
  /// Ages everything by this many rows.
  void age(std::int64_t rows);
};

}  // namespace streampca::detail
