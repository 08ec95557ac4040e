#pragma once

#include <streampca/model.hpp>

#include "monitor/index/wander.hpp"

namespace streampca::detail {

/// A Gaussian for the news y, with the precision matrix D (I - L^T L) D.
struct NoiseState {
  Vector mean;
  /// The diagonal of D.
  Vector weights;
  /// L: all directions if there are rows enough, and otherwise those that stand out from the rest.
  Matrix loadings;
  /// How much farther out a new row lies than those that were fitted, in squared distance.
  double inflation = 1;
};

/// With more sensors, a whole covariance would make each row too slow.
inline constexpr Index most_whole_sensors = 512;

/// The options for a model of the news, from this many rows.
Options noise_options(Index n_sensors, double rows);

/// `floors` are variances that are added to each sensor's own. `memory` is as in Frame.
NoiseState noise_of(const Model& news, const Vector& floors, double memory);

/// Squared distances under that Gaussian. It is `Conditional` for a loop that must not allocate.
class Noise : public NoiseState {
 public:
  /// What `measure` needs, and finds.
  struct Room {
    Room() = default;
    Room(Index n_sensors, Index most_directions);

    /// For each sensor, how far the distance falls when a jump or a lasting bias of it is taken out.
    Vector blame;
    /// Of that, the part for a lasting bias.
    Vector lasting;

    Vector pull;
    Vector scores;
    Vector solution;
    Vector system;
    Indices gaps;
  };

  Noise() = default;
  Noise(NoiseState state, const Wander& wander);

  /// The squared distance of the news, whose gaps are set to whatever makes it least.
  double measure(Vector& news, const Wander& wander, Room& room) const;

 private:
  /// Sets the gaps of a weighted row, and brings its scores up to date.
  void fill_gaps(Vector& weighted, Room& room) const;

  /// L^T, so that a sensor's entries lie together.
  Matrix columns_;
  /// 1 / (h Phi h^T), where h is the news of a unit jump, or of a unit bias; 0 where that has none.
  Vector per_jump_;
  Vector per_bias_;
};

}  // namespace streampca::detail
