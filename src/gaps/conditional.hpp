#pragma once

#include <functional>

#include "linalg/matrix.hpp"

// Conditioning on the observed features of a row: for fitting, scoring and monitoring alike.
// Rows are centred and scaled as the directions are, with NaN at the gaps.
namespace streampca::detail {

/// The places of a row's NaNs.
Indices find_gaps(const ConstMatrixRef& row);

/// x Phi x^T with Phi = V^T diag(inside) V + outside (I - V^T V), for orthonormal rows V. Phi is a Gaussian's
/// precision matrix, or with `inside` = 0 the projector of a least-squares residual.
class QuadraticForm {
 public:
  QuadraticForm(const ConstMatrixRef& directions, const Vector& inside, double outside);

  /// The precision matrix of probabilistic PCA, where `rest` is spread over what the directions leave of the
  /// features that vary.
  static QuadraticForm of_gaussian(const Spectrum& variances, double rest, Index varying);

  /// U^T, where Phi = outside (I - U U^T). Needs `inside` <= `outside`, as in `of_gaussian`.
  [[nodiscard]] Matrix loadings() const;
  [[nodiscard]] double noise() const { return 1 / unit_; }
  [[nodiscard]] Index rank() const { return columns_.cols(); }
  [[nodiscard]] Index n_features() const { return columns_.rows(); }

 private:
  friend class Conditional;

  /// V^T, so that a gap's entries lie together.
  Matrix columns_;
  /// The largest weight. The others are held as shares of it.
  double unit_;
  Vector inside_;
  double outside_;
};

/// A form, minimised over some gaps: for a Gaussian, the gaps given the rest.
class Conditional {
 public:
  using Visitor = std::function<void(Index row, const Conditional&)>;

  /// Replaces the NaNs of each row by the values that minimise the form, and visits the rows that had any.
  static void fill(const QuadraticForm& form, MatrixRef rows, const Visitor& visit = nullptr);

  Conditional(const QuadraticForm& form, Indices gaps);

  [[nodiscard]] const Indices& gaps() const { return gaps_; }
  /// Sets the gaps of one row, whatever they hold.
  void fill(MatrixRef row) const;

  /// The inverse of Phi on the gaps, and its diagonal.
  [[nodiscard]] Matrix covariance() const;
  [[nodiscard]] Vector variances() const;
  /// P such that the covariance is noise I + U P U^T on the gaps.
  [[nodiscard]] Matrix latent_covariance() const;
  /// Of Phi on the gaps.
  [[nodiscard]] double log_determinant() const;

 private:
  /// From the scores of a row with zeros at the gaps.
  [[nodiscard]] Vector minimiser(const ConstMatrixRef& scores) const;
  [[nodiscard]] Matrix system_on_gaps(bool subtracts) const;
  [[nodiscard]] Matrix loadings_on_gaps() const;

  const QuadraticForm* form_;
  Indices gaps_;
  /// G, the gaps' rows of V^T.
  Matrix on_gaps_;
  /// With H the gaps' rows of U, Woodbury gives (I - H H^T)^-1 = I + H (I - H^T H)^-1 H^T. The smaller of the
  /// two systems is solved.
  bool by_directions_;
  /// L^-1, where L L^T is that system.
  Matrix inverse_;
};

}  // namespace streampca::detail
