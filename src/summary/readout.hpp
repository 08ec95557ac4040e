#pragma once

#include <array>
#include <functional>
#include <optional>

#include "linalg/eigenpairs.hpp"

// What a solver hands to the model. All of it is in scaled units, as sums of squares.
namespace streampca::detail {

/// More of the spectrum than the model reports: what gaps and control limits need.
struct Profile {
  /// The leading directions, with their shares of the total.
  Spectrum shares;
  /// Sums of the first, second and third powers of all the other directions' shares.
  std::array<double, 3> tail{};
};

/// Estimates of |C v - lambda v| for each pair, and of the norm of all that was dropped.
struct Errors {
  Vector residuals;
  double missed = 0;
};

struct ReadRequest {
  Index count = 0;
  /// See `top_eigenpairs`.
  double tolerance = full_accuracy;
};

struct Readout {
  /// `count` pairs.
  Spectrum spectrum;
  /// Per feature, what they leave.
  Vector unexplained;
  bool exact = true;
  std::function<Errors()> errors;
  /// Gives a profile of at least `rank` directions where there are as many. It can cost more than the pairs.
  std::function<Profile(Index rank)> profile;
};

/// The scaled diagonal less the pairs' part in it. Empty where that leaves too few digits of the sum, in
/// scaled units or in the input's.
inline std::optional<Vector> subtract_pairs(const Vector& diagonal, const Spectrum& pairs,
                                            const Vector& scale) {
  constexpr double least_share = 1e-6;
  Vector rest = diagonal;
  add_squares(rest, -pairs.values, pairs.vectors);
  const auto spare = rest - least_share * diagonal;
  const bool enough = spare.sum() >= 0 && (all_ones(scale.data(), scale.size()) ||
                                           spare.dot((scale * (1 / scale.maxCoeff())).cwiseAbs2()) >= 0);
  return enough ? std::optional(std::move(rest)) : std::nullopt;
}

}  // namespace streampca::detail
