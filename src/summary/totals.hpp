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
  [[nodiscard]] Vector scaled(Vector energy) const {
    if (!is_unscaled()) {
      energy = energy.cwiseQuotient(scale).cwiseQuotient(scale);
    }
    return energy;
  }
  [[nodiscard]] bool is_unscaled() const { return all_ones(scale.data(), scale.size()); }
  /// The trace of the scaled scatter matrix.
  [[nodiscard]] double trace() const { return is_unscaled() ? diagonal.sum() : scaled(diagonal).sum(); }
};

inline Totals restricted(Totals totals, const Features& features) {
  return {features.pick(std::move(totals.diagonal)), features.pick(std::move(totals.imputed)),
          features.pick(std::move(totals.scale)), totals.count};
}

}  // namespace streampca::detail
