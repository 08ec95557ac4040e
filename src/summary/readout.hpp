#pragma once

#include <array>
#include <functional>

#include "linalg/backend.hpp"

// What a solver hands to the model. All of it is in scaled units, as sums of squares.
namespace streampca::detail {

/// More of the spectrum than the model reports: what gaps and control limits need.
struct Profile {
  /// The leading directions, with their shares of the total.
  Spectrum shares;
  /// Sums of the first, second and third powers of all the other directions' shares.
  std::array<double, 3> tail{};
};

struct ReadRequest {
  Index count = 0;
  /// Per feature, in the input's units: the divisor, and the sum of squares that imputation left out.
  Vector scale;
  Vector imputed_energy;
  /// The trace of the scaled scatter matrix.
  double total = 0;
};

struct Readout {
  /// `count` pairs.
  Spectrum spectrum;
  bool exact = true;
  /// Estimates of |C v - lambda v| for each pair, and of the norm of all that was dropped.
  Vector residuals;
  double missed = 0;
  /// Gives a profile of at least `rank` directions where there are as many. It can cost more than the pairs.
  std::function<Profile(Index rank)> profile;
};

}  // namespace streampca::detail
