#include "gaps/imputer.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include <streampca/matrix_view.hpp>

#include "base/parallel.hpp"
#include "gaps/readings.hpp"
#include "gaps/scattered_gaps.hpp"
#include "linalg/backend.hpp"
#include "linalg/products.hpp"
#include "rows/dense_block.hpp"
#include "rows/input.hpp"

namespace streampca::detail {
namespace {

double within_range(double value) { return std::clamp(value, -max_magnitude, max_magnitude); }

/// Sums the rows' conditional covariances. The diagonal is exact. The rest, M U P U^T M for a row's mask M,
/// is taken with each latent direction's mean mask: exact for an outage, and right on average for scattered
/// gaps.
class UncertaintySum {
 public:
  UncertaintySum(const QuadraticForm& form, Vector ceilings)
      : form_(form), ceilings_(std::move(ceilings)), diagonal_(Vector::Zero(ceilings_.size())) {}

  void add(const Indices& gaps, const Vector& variances, double weight) {
    for (const auto [i, gap] : std::views::enumerate(gaps)) {
      diagonal_(gap) += weight * std::min(variances(i), ceilings_(gap));
    }
  }

  void add(const Conditional& conditional, double weight) {
    const Indices& gaps = conditional.gaps();
    const Vector variances = conditional.variances();
    add(gaps, variances, weight);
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
  void split(Uncertainty& filled, double total_weight) const {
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

GappedRows::GappedRows(const RawRows& rows)
    : values(rows.rows, rows.cols), gaps(static_cast<std::size_t>(rows.rows)) {
  for_each_piece(rows.rows, 32, rows.rows * rows.cols * work_per_entry, [&](Index first, Index count) {
    for (Index i = first; i < first + count; ++i) {
      with_matrix(rows, [&](const auto& x) { values.view().row(i) = x.row(i).template cast<double>(); });
      gaps[static_cast<std::size_t>(i)] = find_gaps(values.view().row(i));
    }
  });
}

Vector GappedRows::observed() const {
  Vector counts = Vector::Constant(values.view().cols(), static_cast<double>(gaps.size()));
  for (const Indices& row : gaps) {
    for (const Index gap : row) {
      --counts(gap);
    }
  }
  return counts;
}

Imputer::Imputer(GapModel model)
    : model_(std::move(model)),
      form_(QuadraticForm::of_gaussian(model_.spectrum, model_.rest, (model_.spread.array() > 0).count())) {}

double Imputer::bounded(Index feature, double deviation, double root_weight) const {
  // A model of very few rows can extrapolate wildly, and its guesses would then feed on each other.
  constexpr double furthest_guess = 100;
  const double reach = root_weight * std::min(furthest_guess * model_.spread(feature), max_magnitude);
  return std::clamp(deviation * model_.scale(feature), -reach, reach);
}

void Imputer::fill_deviations(Matrix& rows, double weight, const Conditional::Visitor& visit) const {
  if (rows.rows() == 0) {
    return;
  }
  // A feature that has never left the centre says nothing about the others, and its gaps need no thought.
  const Vector gain = model_.scale.cwiseInverse();
  Matrix scaled = rows * gain.asDiagonal();
  for (const Index feature : where(model_.spread.array() == 0)) {
    scaled.col(feature).setZero();
  }
  Conditional::fill(form_, scaled, visit);
  for (Index i = 0; i < rows.rows(); ++i) {
    for (const Index gap : find_gaps(rows.row(i))) {
      rows(i, gap) = bounded(gap, scaled(i, gap), std::sqrt(weight));
    }
  }
}

Indices Imputer::fill_scattered(const GappedRows& rows, const Indices& wanted,
                                const std::function<void(Index, const Vector&)>& book) const {
  const ScatteredGaps shortcut(form_);
  auto values = rows.values.view();
  const auto gaps = [&](Index i) -> const Indices& { return rows.gaps[static_cast<std::size_t>(i)]; };
  for (const Index i : wanted) {
    values(i, gaps(i)) = model_.centre(gaps(i));
  }
  const Vector energy = static_cast<double>(values.rows()) * model_.spread.cwiseAbs2();
  DenseBlock z(raw(values), Vector::Ones(values.rows()), model_.centre, Vector::Zero(values.cols()), energy);
  z.divide_by(model_.scale);
  // Floats move a score by about 1e-7 of the row's length, which must stay far below the noise.
  const bool floats_suffice = z.total() < 1e8 * static_cast<double>(values.rows()) * form_.noise();
  const Vector varies = (model_.spread.array() > 0).cast<double>();
  const Matrix scores =
      z.scores(shortcut.loadings() * varies.asDiagonal(), floats_suffice ? Digits::single : Digits::full)
          .transpose();

  std::vector<std::optional<ScatteredGaps::Guesses>> found(rows.gaps.size());
  for_each_task(std::ssize(wanted), values.size() * work_per_entry, [&](Index task) {
    const Index i = wanted[static_cast<std::size_t>(task)];
    auto& guesses = found[static_cast<std::size_t>(i)];
    guesses = shortcut.guess(gaps(i), scores.row(i), static_cast<std::uint64_t>(i) << 32U);
    for (Index j = 0; guesses && j < guesses->means.size(); ++j) {
      const Index gap = gaps(i)[static_cast<std::size_t>(j)];
      values(i, gap) = within_range(model_.centre(gap) + bounded(gap, guesses->means(j), 1));
    }
  });
  Indices others;
  for (const Index i : wanted) {
    const auto& guesses = found[static_cast<std::size_t>(i)];
    guesses ? book(i, guesses->variances) : others.push_back(i);
  }
  return others;
}

Uncertainty Imputer::fill(const GappedRows& rows, const Vector& weights) const {
  UncertaintySum sum(form_, model_.variance.cwiseQuotient(model_.scale).cwiseQuotient(model_.scale));
  const auto gaps = [&](Index i) -> const Indices& { return rows.gaps[static_cast<std::size_t>(i)]; };
  Indices wanted =
      where(Eigen::ArrayX<bool>::NullaryExpr(weights.size(), [&](Index i) { return !gaps(i).empty(); }));
  if (ScatteredGaps::suits(form_)) {
    wanted = fill_scattered(
        rows, wanted, [&](Index i, const Vector& variances) { sum.add(gaps(i), variances, weights(i)); });
  }

  auto values = rows.values.view();
  Matrix deviations(std::ssize(wanted), values.cols());
  for (Index next = 0; const Index i : wanted) {
    deviations.row(next) = values.row(i) - model_.centre;
    deviations(next++, gaps(i)).setConstant(std::nan(""));
  }
  fill_deviations(deviations, 1, [&](Index place, const Conditional& conditional) {
    sum.add(conditional, weights(wanted[static_cast<std::size_t>(place)]));
  });
  for (Index next = 0; const Index i : wanted) {
    for (const Index gap : gaps(i)) {
      values(i, gap) = within_range(model_.centre(gap) + deviations(next, gap));
    }
    ++next;
  }

  Uncertainty uncertainty{{}, {}, wanted.empty()};
  sum.split(uncertainty, weights.sum());
  uncertainty.own = uncertainty.own.cwiseProduct(model_.scale).cwiseProduct(model_.scale);
  uncertainty.shared.array().rowwise() *= model_.scale.array();
  return uncertainty;
}

Uncertainty fill_with_means(const GappedRows& rows, const Vector& weights) {
  auto values = rows.values.view();
  const Readings readings = Readings::of(values, weights);
  for (const auto [i, gaps] : std::views::enumerate(rows.gaps)) {
    values(i, gaps) = readings.mean(gaps);
  }
  return {(weights.sum() - readings.weight.array()).max(0.0) * readings.variance.array(),
          Matrix(0, values.cols())};
}

}  // namespace streampca::detail
