#pragma once

#include "gaps/imputer.hpp"

namespace streampca::detail {

/// Each feature's moments from its readings alone. No guess enters them, so under decay they forget at the
/// true rate, while a model passes part of every glitch on to its own guesses.
struct Readings {
  Vector weight;
  Vector mean;
  Vector variance;

  /// NaN is no reading.
  static Readings of(const ConstMatrixRef& rows, const Vector& weights);

  void merge(const Readings& other);
  /// The next block's readings, less those that lie far outside the others: a sensor may die with its glitch.
  [[nodiscard]] Readings without_glitches(const ConstMatrixRef& rows, const Vector& weights) const;

  /// Where the model that filled `rows` had a far larger variance than the readings bear out, moves that
  /// feature's guesses to the readings' mean and variance.
  void restrain(const GappedRows& rows, Uncertainty& uncertainty, const Vector& weights,
                const Vector& model_variance) const;
};

}  // namespace streampca::detail
