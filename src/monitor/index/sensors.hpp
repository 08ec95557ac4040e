#pragma once

#include "linalg/matrix.hpp"

namespace streampca::detail {

/// What each sensor's readings are like. It takes the units out of a row.
struct Sensors {
  Vector origin;
  /// 1 / deviation. It is 0 for a sensor that is idle: constant, or hardly ever read.
  Vector gain;
  /// The smallest step between two readings, times the gain. Of an idle sensor: 1 if it was read at all.
  Vector resolution;
  /// How many of the others give a reading in an average row.
  double usual_readings = 0;

  /// NaN is no reading. A sensor that is constant here takes its scale from `earlier`, if that shows one.
  static Sensors of(const Matrix& rows, const Sensors* earlier);

  [[nodiscard]] Index size() const { return gain.size(); }
  [[nodiscard]] bool is_idle(Index j) const { return gain(j) == 0; }
  [[nodiscard]] Index n_active() const { return (gain.array() > 0).count(); }
  /// Whether an idle sensor reads something else than it used to.
  [[nodiscard]] bool has_moved(Index j, double reading) const {
    return is_idle(j) && !std::isnan(reading) && (resolution(j) == 0 || reading != origin(j));
  }
  /// In deviations from the origin; NaN for a gap, and 0 for an idle sensor.
  [[nodiscard]] double scaled(Index j, double reading) const {
    constexpr double farthest = 1e30;  // so that no square overflows
    return is_idle(j) ? 0 : std::clamp((reading - origin(j)) * gain(j), -farthest, farthest);
  }
};

/// Turns into gaps the readings that are no measurements: a logger's -9999, or a frozen sensor's repeats.
void remove_glitches(Matrix& rows);

}  // namespace streampca::detail
