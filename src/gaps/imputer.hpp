#pragma once

#include "gaps/conditional.hpp"

namespace streampca::detail {

/// Rows with guesses in their gaps, and the scatter that true values would have had about those guesses:
/// shared^T shared + diag(own). Without it, every guess would shrink the variances.
struct FilledRows {
  Matrix rows;
  Vector own;
  Matrix shared;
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
  [[nodiscard]] FilledRows fill(const Matrix& rows, const Vector& weights) const;

  /// Fills rows from which the centre has been taken. Each stands for samples of this total weight.
  void fill_deviations(Matrix& rows, double weight, const Conditional::Visitor& visit = nullptr) const;

 private:
  GapModel model_;
  QuadraticForm form_;
};

/// A first guess, with no model: each gap is its column's mean, with its column's variance.
FilledRows fill_with_means(const Matrix& rows, const Vector& weights);

}  // namespace streampca::detail
