#pragma once

#include <streampca/monitor.hpp>

#include "monitor/index/noise.hpp"
#include "monitor/index/sensors.hpp"

// The index of a trained monitor: scale a row, take its news, whiten that, smooth the squared distance, and
// compare it with a limit from held-out rows.
namespace streampca::detail {

/// The weight of the newest row in the smoothed distance.
inline constexpr double smoothing = 0.15;

/// What training settles for good.
struct Frame {
  Sensors sensors;
  Wander wander;
  /// The most that one row's distance counts for, so that a spike is soon forgotten.
  double cap = 1e300;
  /// One sensor's blame above this raises an alarm at once, however many others dilute it.
  double sensor_limit = 1;
  /// The lag-one autocorrelation of the squares of the whitened news. It makes the rows worth fewer.
  double memory = 0;
};

/// The running mean and variance of the smoothed distance of normal rows.
struct Usual {
  double weight = 0;
  double mean = 1;
  double variance = 0;
  /// The standard normal quantile at which the limit lies.
  double quantile = 0;

  /// Of a scaled chi-square with those moments (Wilson and Hilferty).
  [[nodiscard]] double limit() const;
  /// The rows so far are first aged by `decay`.
  void add(double level, double decay);
};

/// What one stream's rows have left behind.
struct Track {
  Trail trail;
  /// The distance and each sensor's part in it, both smoothed.
  double level = 0;
  Vector blame;
  /// For an idle sensor: the rows that it may still be away. 0 until it first moves, and -1 once it is late.
  Vector patience;

  Track() = default;
  Track(const Frame& frame, double first_level);
};

struct Finding {
  double index = 0;
  /// How many times as far from the usual as the limit is, not counting idle sensors.
  double excess = 0;
  /// Before smoothing, as if the row had no gaps; and the largest part that one sensor has in it.
  double distance = 0;
  double blame = 0;
};

struct Detector {
  struct Room {
    Room() = default;
    explicit Room(const Detector& detector);

    Vector news;
    Noise::Room noise;
  };

  std::shared_ptr<const Frame> frame;
  Noise noise;
  /// The most directions that this or a later model of the noise has.
  Index most_directions = 0;
  /// Along the shared directions, the mean of the rows that the noise was learned on.
  Vector slow_centre;

  /// Moves the track on by a row, and fills the row's gaps. In an outage it finds an infinite index.
  Finding score(Vector& row, const Usual& usual, Track& track, Room& room) const;

  /// Each sensor's blame for a row that stands alone: as if it had been read for some time.
  [[nodiscard]] Vector blame_for(const Vector& row) const;
};

}  // namespace streampca::detail
