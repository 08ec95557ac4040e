#include "gaps/imputer.hpp"

#include <algorithm>
#include <cmath>

#include <streampca/matrix_view.hpp>

#include "gaps/readings.hpp"
#include "linalg/backend.hpp"
#include "linalg/products.hpp"

namespace streampca::detail {
namespace {

/// Sums the rows' conditional covariances. The diagonal is exact. The rest, M U P U^T M for a row's mask M,
/// is taken with each latent direction's mean mask: exact for an outage, and right on average for scattered
/// gaps.
class UncertaintySum {
 public:
  UncertaintySum(const QuadraticForm& form, Vector ceilings)
      : form_(form), ceilings_(std::move(ceilings)), diagonal_(Vector::Zero(ceilings_.size())) {}

  void add(const Conditional& conditional, double weight) {
    const Indices& gaps = conditional.gaps();
    const Vector variances = conditional.variances();
    diagonal_(gaps) += weight * variances.cwiseMin(ceilings_(gaps));
    // Where the other features leave little doubt beyond the noise, the diagonal is all that counts.
    constexpr double least_doubt = 0.1;
    if ((variances.array() / form_.noise() - 1).sum() > least_doubt * static_cast<double>(form_.rank())) {
      const Matrix latent = weight * conditional.latent_covariance();
      if (latent_.size() == 0) {
        latent_.setZero(latent.rows(), latent.rows());
        masks_.setZero(diagonal_.size(), latent.rows());
      }
      latent_ += latent;
      masks_(gaps, every).rowwise() += latent.diagonal().transpose();
    }
  }

  /// Sets `own` and `shared`, in scaled units.
  void split(FilledRows& filled, double total_weight) const {
    filled.shared.resize(0, diagonal_.size());
    if (latent_.size() > 0) {
      const Spectrum axes = dense_eigenpairs(latent_, latent_.rows());
      const Matrix masked = reciprocal_or_zero(latent_.diagonal()).asDiagonal() * masks_.transpose();
      const Matrix rows = product(axes.values.cwiseMax(0.0).cwiseSqrt().asDiagonal() * axes.vectors,
                                  masked.cwiseProduct(form_.loadings()));
      constexpr double least_share_of_noise = 0.01;  // a weaker row is not worth a merge
      filled.shared = rows(
          where(rows.rowwise().squaredNorm().array() > least_share_of_noise * total_weight * form_.noise()),
          every);
    }
    const Vector claimed = column_energy(filled.shared);
    filled.shared.array().rowwise() *= (claimed.array() > diagonal_.array())
                                           .select(diagonal_.cwiseQuotient(claimed).cwiseSqrt(), 1.0)
                                           .array()
                                           .eval();
    filled.own = (diagonal_ - claimed).cwiseMax(0.0);
  }

 private:
  const QuadraticForm& form_;
  Vector ceilings_;
  Vector diagonal_;
  Matrix latent_;
  /// d x r: for each latent direction, its variance summed over the rows in which the feature is a gap.
  Matrix masks_;
};

}  // namespace

Imputer::Imputer(GapModel model)
    : model_(std::move(model)),
      form_(QuadraticForm::of_gaussian(model_.spectrum, model_.rest, (model_.spread.array() > 0).count())) {}

void Imputer::fill_deviations(Matrix& rows, double weight, const Conditional::Visitor& visit) const {
  // A feature that has never left the centre says nothing about the others, and its gaps need no thought.
  const Vector gain = model_.scale.cwiseInverse();
  Matrix scaled = rows * gain.asDiagonal();
  for (const Index feature : where(model_.spread.array() == 0)) {
    scaled.col(feature).setZero();
  }
  Conditional::fill(form_, scaled, visit);
  // A model of very few rows can extrapolate wildly, and its guesses would then feed on each other.
  constexpr double furthest_guess = 100;
  const Vector reach = std::sqrt(weight) * (furthest_guess * model_.spread).cwiseMin(max_magnitude);
  for (Index i = 0; i < rows.rows(); ++i) {
    const auto guesses = scaled.row(i).cwiseProduct(model_.scale).cwiseMin(reach).cwiseMax(-reach);
    rows.row(i) = rows.row(i).array().isNaN().select(guesses, rows.row(i));
  }
}

FilledRows Imputer::fill(const Matrix& rows, const Vector& weights) const {
  FilledRows filled{rows.rowwise() - model_.centre, {}, {}};
  UncertaintySum uncertainty(form_, model_.variance.cwiseQuotient(model_.scale).cwiseQuotient(model_.scale));
  fill_deviations(filled.rows, 1,
                  [&](Index i, const Conditional& conditional) { uncertainty.add(conditional, weights(i)); });
  for (Index i = 0; i < rows.rows(); ++i) {
    const auto guesses =
        (filled.rows.row(i) + model_.centre).cwiseMin(max_magnitude).cwiseMax(-max_magnitude);
    filled.rows.row(i) = rows.row(i).array().isNaN().select(guesses, rows.row(i));
  }
  uncertainty.split(filled, weights.sum());
  filled.own = filled.own.cwiseProduct(model_.scale).cwiseProduct(model_.scale);
  filled.shared.array().rowwise() *= model_.scale.array();
  return filled;
}

FilledRows fill_with_means(const Matrix& rows, const Vector& weights) {
  const Readings readings = Readings::of(rows, weights);
  FilledRows filled{rows, (weights.sum() - readings.weight.array()).max(0.0) * readings.variance.array(),
                    Matrix(0, rows.cols())};
  for (auto row : filled.rows.rowwise()) {
    row = row.array().isNaN().select(readings.mean, row);
  }
  return filled;
}

}  // namespace streampca::detail
