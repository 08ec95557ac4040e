#pragma once

#include <optional>

#include "format/archive.hpp"
#include "linalg/matrix.hpp"

namespace streampca::detail {

/// Finds sensors that repeat one value although they used to vary. A set point or a valve state, which
/// often repeats, never counts.
class FreezeDetector {
 public:
  FreezeDetector() = default;
  explicit FreezeDetector(Index n_features);

  /// Takes in a row. During the warm-up it also learns which sensors vary.
  void observe(const Vector& row, bool warming_up);

  /// Sets the readings of frozen sensors to NaN. True if there are any.
  bool mask(Vector& row) const;

  /// The sensor that has repeated its value longest, if that is at least `rows` rows.
  [[nodiscard]] std::optional<Index> stuck_for(Index rows) const;

  /// Drops the last row, but for the values of sensors that are repeating themselves.
  void forget_readings();

  void transfer(Archive& archive, Index n_features);

 private:
  [[nodiscard]] bool varies(Index sensor) const { return 2 * changes_(sensor) > readings_(sensor); }

  // Per sensor: the last value and how many readings in a row had it; from the warm-up, how many
  // readings there were and how many of them were new.
  Vector last_;
  Vector run_;
  Vector readings_;
  Vector changes_;
};

}  // namespace streampca::detail
