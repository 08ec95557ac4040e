#pragma once

#include <cstdint>

#include "rows/features.hpp"

namespace streampca::detail {

/// What a solver is told of all the rows so far, the newest included. All of it is exact.
struct Totals {
  /// Per feature, in the input's units: the diagonal of the scatter matrix, the part of that which imputation
  /// added and no row holds, and the divisor.
  Vector diagonal;
  Vector imputed;
  Vector scale;
  /// It also seeds random choices, so that a run can be repeated.
  std::int64_t count = 0;

  /// Turns sums of squares from the input's units into scaled ones.
  [[nodiscard]] Vector scaled(const Vector& energy) const {
    return all_ones(scale.data(), scale.size()) ? energy : energy.cwiseQuotient(scale).cwiseQuotient(scale);
  }
  [[nodiscard]] Totals on(const Features& features) const {
    return {features.pick(diagonal), features.pick(imputed), features.pick(scale), count};
  }
  /// The trace of the scaled scatter matrix.
  [[nodiscard]] double trace() const { return scaled(diagonal).sum(); }
};

}  // namespace streampca::detail
