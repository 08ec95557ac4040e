#pragma once

#include "linalg/matrix.hpp"

namespace streampca::detail {

/// The bookkeeping of `Missing::impute`, per feature; otherwise zeros.
struct GapCounts {
  /// Rows in which the feature was observed.
  Vector observed;
  /// The uncertainty of its filled values: part of its sum of squares that no row holds.
  Vector imputed_energy;
  bool any_imputed = false;

  void add(const GapCounts& other) {
    observed += other.observed;
    imputed_energy += other.imputed_energy;
    any_imputed = any_imputed || other.any_imputed;
  }
};

}  // namespace streampca::detail
