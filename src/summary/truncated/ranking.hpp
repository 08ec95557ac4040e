#pragma once

#include <optional>

#include "linalg/matrix.hpp"

namespace streampca::detail {

/// A choice of `count` directions within the kept ones, in their basis.
/// A late direction is understated by what was dropped before it got in. That must not cost it its place, so
/// the choice allows for such arrears. The values are those of `known` alone, and so stay lower bounds.
struct Ranking {
  Matrix known;
  /// The chosen directions, among which `known` is diagonal.
  Spectrum first;
  /// Rows that span the rest.
  Matrix others;

  static Ranking by_eigenvectors(Matrix known, const Matrix& arrears, Index count);
  /// For a diagonal `known`. Empty if the chosen directions would gain no more than `least_gain` in all.
  static std::optional<Ranking> if_it_gains(const Vector& known, const Matrix& arrears, Index count,
                                            double least_gain);

  /// `first`, and below it the same for the others.
  [[nodiscard]] Spectrum all() const;
};

}  // namespace streampca::detail
