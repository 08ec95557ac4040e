#include "monitor/index/detector.hpp"

#include <algorithm>
#include <cmath>

namespace streampca::detail {
namespace {

/// An idle sensor has no scale, so any move of it gets this index.
constexpr double index_of_a_move = 10;

/// Its first move counts at once. Once it has come back it is known to flicker, and a move must last.
bool is_away(const Sensors& sensors, Index j, double reading, double& patience) {
  constexpr double rows_of_flicker = 10;
  if (std::isnan(reading) || sensors.resolution(j) == 0) {
    return false;
  }
  if (!sensors.has_moved(j, reading)) {
    patience = patience == 0 ? 0 : rows_of_flicker;
    return false;
  }
  patience = patience > 1 ? patience - 1 : -1;
  return patience < 0;
}

}  // namespace

double Usual::limit() const {
  const double spread = std::min(variance / (9 * mean * mean), 0.5);
  const double root = std::max(1 - spread + quantile * std::sqrt(spread), 1e-3);
  return mean * root * root * root;
}

void Usual::add(double level, double decay) {
  weight = decay * weight + 1;
  const double deviation = level - mean;
  mean = std::max(mean + deviation / weight, 1e-3);
  variance = (1 - 1 / weight) * (variance + deviation * deviation / weight);
}

Track::Track(const Frame& frame, double first_level)
    : trail(frame.wander), level(first_level), blame(Vector::Zero(frame.sensors.size())), patience(blame) {}

Detector::Room::Room(const Detector& detector)
    : news(detector.frame->sensors.size()), noise(news.size(), detector.most_directions) {}

Finding Detector::score(Vector& row, const Usual& usual, Track& track, Room& room) const {
  const Sensors& sensors = frame->sensors;
  double active = 0;
  double readings = 0;
  for (Index j = 0; j < row.size(); ++j) {
    room.news(j) = sensors.scaled(j, row(j));
    active += sensors.is_idle(j) ? 0 : 1;
    readings += sensors.is_idle(j) || std::isnan(row(j)) ? 0 : 1;
  }
  if (2 * readings < sensors.usual_readings || (readings == 0 && row.array().isNaN().all())) {
    track.trail.interrupt();
    return {HUGE_VAL, HUGE_VAL};
  }
  track.trail.follow(frame->wander, room.news);
  // The shared directions are known only so well, so the farther the plant has gone along them, the more they
  // leave over: as in regression, by a factor of 1 + leverage.
  const double doubt =
      1 + (track.trail.scores - slow_centre).cwiseAbs2().cwiseQuotient(frame->wander.energy).sum();
  Finding found{.distance = noise.measure(room.news, frame->wander, room.noise) / doubt};
  room.noise.blame /= doubt;
  found.blame = room.noise.blame.maxCoeff();
  if (const auto gaps = static_cast<double>(room.noise.gaps.size()); gaps > 0) {
    // A share f of the sensors gives f of the mean, and sqrt(f) of the deviation.
    const double share = 1 - gaps / active;
    found.distance =
        share > 0 ? std::max(usual.mean + (found.distance - share * usual.mean) / std::sqrt(share), 0.0)
                  : track.level;
  }
  const double counted = std::min(found.distance, frame->cap);
  track.level += smoothing * (counted - track.level);
  track.blame += smoothing *
                 ((counted < found.distance ? counted / found.distance : 1) * room.noise.blame - track.blame);

  const double limit = usual.limit();
  const double by_sensor = found.blame / frame->sensor_limit;
  found.index = std::max(track.level / limit, by_sensor);
  found.excess =
      std::max((track.level - usual.mean) / std::max(limit - usual.mean, 1e-3 * usual.mean), by_sensor);
  for (Index j = 0; j < row.size(); ++j) {
    if (sensors.is_idle(j) && is_away(sensors, j, row(j), track.patience(j))) {
      found.index = std::max(found.index, index_of_a_move);
      track.blame(j) = index_of_a_move * frame->sensor_limit;
    } else if (std::isnan(row(j))) {
      const double guess = track.trail.predicted(j) + room.news(j);
      row(j) = sensors.origin(j) + (sensors.is_idle(j) ? 0 : guess / sensors.gain(j));
    }
  }
  return found;
}

Vector Detector::blame_for(const Vector& row) const {
  const Sensors& sensors = frame->sensors;
  const Vector scaled = Vector::NullaryExpr(row.size(), [&](Index j) { return sensors.scaled(j, row(j)); });
  Room room(*this);
  room.news = news_of(frame->wander, scaled.replicate(4, 1)).bottomRows(1);
  noise.measure(room.news, frame->wander, room.noise);
  Vector blame = room.noise.lasting;
  for (Index j = 0; j < row.size(); ++j) {
    if (sensors.has_moved(j, row(j)) && sensors.resolution(j) > 0) {
      blame(j) = index_of_a_move * frame->sensor_limit;
    } else if (frame->wander.alone(j) != 0 && !std::isnan(row(j))) {  // only its own past can speak of it
      blame(j) = std::min(scaled(j) * scaled(j), frame->sensor_limit);
    }
  }
  return blame;
}

}  // namespace streampca::detail
