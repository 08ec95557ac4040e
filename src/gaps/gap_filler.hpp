#pragma once

#include "linalg/backend.hpp"

namespace streampca::detail {

/// The places of a row's NaNs.
Indices find_gaps(const ConstMatrixRef& row);

/// Conditions probabilistic PCA, C = V^T Lambda V + s^2 (I - V^T V), on the observed entries of a row.
/// Rows are centred and scaled as the spectrum is.
class GapFiller {
 public:
  /// `rest` is the total variance outside the spectrum's directions.
  GapFiller(const Spectrum& spectrum, double rest);

  /// Replaces the gaps by their conditional means, and gives their conditional variances if asked.
  void fill(MatrixRef row, const Indices& gaps, Vector* variances = nullptr) const;

  /// The conditional covariance of the gaps.
  [[nodiscard]] Matrix covariance(const Indices& gaps) const;

 private:
  /// d x r: U = (sqrt(1 - s^2 / Lambda) V)^T, so that the precision matrix is (I - U U^T) / s^2.
  Matrix loadings_;
  double noise_ = 0;
};

}  // namespace streampca::detail
