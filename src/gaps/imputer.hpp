#pragma once

#include "gaps/conditional.hpp"

namespace streampca::detail {

/// A copy of a block, with the places of each row's gaps. Those hold NaN, and later the guesses.
struct GappedRows {
  explicit GappedRows(const RawRows& rows);
  /// Per feature, the rows that have a reading.
  [[nodiscard]] Vector observed() const;

  Temporary<double> values;
  std::vector<Indices> gaps;
};

/// The scatter that true values would have had about the guesses: shared^T shared + diag(own). Without it,
/// every guess would shrink the variances.
struct Uncertainty {
  Vector own;
  Matrix shared;
  /// No row needed more than the shortcut for scattered gaps.
  bool scattered = false;
};

/// A Gaussian model of the rows. All but the spectrum is per feature, in the input's units.
struct GapModel {
  Vector centre;
  Vector scale;
  Vector variance;
  /// The root mean square about the centre.
  Vector spread;
  /// Variances of the scaled rows, and their total in all other directions.
  Spectrum spectrum;
  double rest = 0;
};

/// Fills gaps with their conditional means.
class Imputer {
 public:
  explicit Imputer(GapModel model);

  [[nodiscard]] const GapModel& model() const { return model_; }
  Uncertainty fill(const GappedRows& rows, const Vector& weights) const;

  /// Fills rows from which the centre has been taken. Each stands for samples of this total weight.
  void fill_deviations(Matrix& rows, double weight, const Conditional::Visitor& visit = nullptr) const;

 private:
  /// The guess at a feature, from its deviation in scaled units.
  [[nodiscard]] double bounded(Index feature, double deviation, double root_weight) const;
  /// Fills the rows that ScatteredGaps can, and returns the others.
  Indices fill_scattered(const GappedRows& rows, const Indices& wanted,
                         const std::function<void(Index row, const Vector& variances)>& book) const;

  GapModel model_;
  QuadraticForm form_;
};

/// A first guess, with no model: each gap is its column's mean, with its column's variance.
Uncertainty fill_with_means(const GappedRows& rows, const Vector& weights);

}  // namespace streampca::detail
