#pragma once

#include <optional>

#include "linalg/matrix.hpp"

namespace streampca::detail {

/// Finds sensors that repeat one value although they used to vary. A set point or a valve state, which
/// often repeats, never counts.
struct FreezeDetector {
  // Per sensor: the last value and how many readings in a row had it; from the warm-up, how many
  // readings there were and how many of them were new.
  Vector last;
  Vector run;
  Vector readings;
  Vector changes;

  static FreezeDetector for_sensors(Index count);
  [[nodiscard]] Index n_sensors() const { return last.size(); }

  /// Takes in a row. During the warm-up it also learns which sensors vary.
  void observe(const ConstMatrixRef& row, bool warming_up);

  /// Sets the readings of frozen sensors to NaN, and counts them.
  Index mask(MatrixRef row) const;
  /// Most of the sensors that vary are frozen, as when a logger repeats its last row.
  [[nodiscard]] bool is_outage(Index frozen) const {
    return 2 * frozen > (2 * changes.array() > readings.array()).count();
  }
  /// Whether these are the readings that were observed last.
  [[nodiscard]] bool ends_with(const Vector& row) const {
    return (row.array().isNaN() || (row.array() == last.array() && run.array() > 0)).all();
  }

  /// The sensor that has repeated its value longest, if that is at least `rows` rows.
  [[nodiscard]] std::optional<Index> stuck_for(Index rows) const;

  /// A copy without the last row. If only some sensors are frozen, their values stay, so that they stay
  /// masked.
  [[nodiscard]] FreezeDetector without_readings() const;

 private:
  [[nodiscard]] bool varies(Index sensor) const { return 2 * changes(sensor) > readings(sensor); }
};

}  // namespace streampca::detail
