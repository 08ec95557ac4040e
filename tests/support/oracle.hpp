#pragma once

#include <streampca/streampca.hpp>

#include "data.hpp"

// The right answer, by a full batch SVD that shares no code with the library.
namespace support {

class BatchSvd {
 public:
  /// Follows `center`, `standardize` and `half_life`. Empty weights are ones.
  explicit BatchSvd(const MatrixXd& x, const streampca::Options& options = {}, VectorXd weights = {});

  VectorXd mean;
  VectorXd variance;
  VectorXd scale;
  VectorXd singular_values;
  MatrixXd components;
  /// Of the explained variances: n - 1 for unit weights.
  double divisor = 0;

  /// The energy that the rows of `basis` miss beyond the best as many directions, over what those miss.
  [[nodiscard]] double excess_residual(const MatrixXd& basis) const;
  /// |C v - lambda v| for each of the model's components.
  [[nodiscard]] VectorXd residuals(const streampca::Model& model) const;
};

/// The sine of the largest angle between two spans of orthonormal rows.
double subspace_distance(const MatrixXd& a, const MatrixXd& b);

double orthonormality_error(const MatrixXd& rows);

}  // namespace support
