#include "gaps/conditional.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <ranges>

#include "kernels/gaps.hpp"
#include "linalg/backend.hpp"
#include "linalg/products.hpp"

namespace streampca::detail {
namespace {

/// L for a matrix with entries up to 1 that is positive definite but for rounding.
Matrix factor_with_least_ridge(const Matrix& system) {
  for (double ridge = 0;; ridge = std::max(100 * ridge, 1e-14)) {
    Matrix factor = system;
    factor.diagonal().array() += ridge;
    if (cholesky(factor) || ridge > 1) {
      return factor;
    }
  }
}

}  // namespace

Indices find_gaps(const ConstMatrixRef& row) {
  Eigen::RowVectorX<Index> places(row.cols());
  return {places.data(), places.data() + kernels::find_gaps(row.data(), row.cols(), places.data())};
}

QuadraticForm::QuadraticForm(const ConstMatrixRef& directions, const Vector& inside, double outside)
    : columns_(directions.transpose()),
      unit_(std::max({inside.lpNorm<Eigen::Infinity>(), outside, 1e-300})),
      inside_(inside / unit_),
      outside_(directions.rows() < directions.cols() ? outside / unit_ : 1) {}

QuadraticForm QuadraticForm::of_gaussian(const Spectrum& variances, double rest, Index varying) {
  // A floor under the noise keeps a model of too few rows from claiming to know a gap exactly.
  constexpr double noise_floor = 1e-10;
  const Spectrum used = variances.head(std::clamp<Index>(varying, 1, variances.values.size()));
  const Index others = varying - used.values.size();
  const double noise = std::max({others > 0 ? rest / static_cast<double>(others) : used.values.minCoeff(),
                                 noise_floor * used.values.maxCoeff(), 1e-290});
  return {used.vectors, used.values.cwiseMax(noise).cwiseInverse(), 1 / noise};
}

Matrix QuadraticForm::loadings() const {
  return (1 - inside_.array()).sqrt().matrix().asDiagonal() * columns_.transpose();
}

Conditional::Conditional(const QuadraticForm& form, Indices gaps)
    : form_(&form),
      gaps_(std::move(gaps)),
      on_gaps_(form.columns_(gaps_, every)),
      by_directions_(on_gaps_.rows() > on_gaps_.cols() && form.outside_ == 1) {
  Matrix factor;
  if (by_directions_) {
    factor = -gram(loadings_on_gaps(), Op::transposed);
    factor.diagonal().array() += 1;
    factor = factor_with_least_ridge(factor);
  } else if (factor = system_on_gaps(true);
             !cholesky(factor) || factor.diagonal().cwiseAbs2().minCoeff() < gram_resolution) {
    factor = factor_with_least_ridge(system_on_gaps(false));
  }
  inverse_ = inverse_of_lower(factor);
}

Matrix Conditional::loadings_on_gaps() const {
  return on_gaps_ * (1 - form_->inside_.array()).sqrt().matrix().asDiagonal();
}

Matrix Conditional::system_on_gaps(bool subtracts) const {
  const double outside = form_->outside_;
  const Vector weights = form_->inside_.array() - (subtracts ? outside : 0);
  Matrix system = inner_products(on_gaps_ * weights.asDiagonal(), on_gaps_);
  if (subtracts) {
    system.diagonal().array() += outside;
    return system;
  }
  // I - G G^T has no digits left where a gap lies almost within the directions, as the largest feature does
  // under mixed units. It is also the Gram matrix of what the directions leave of the gaps' axes.
  Matrix left = inner_products(on_gaps_, form_->columns_);
  for (const auto [i, gap] : std::views::enumerate(gaps_)) {
    left(i, gap) -= 1;
  }
  return system + outside * gram(left);
}

Vector Conditional::minimiser(const ConstMatrixRef& scores) const {
  const Vector excess = form_->outside_ - form_->inside_.array();
  const auto solve = [&](const Matrix& x) { return product(inner_products(x, inverse_), inverse_); };
  if (by_directions_) {
    const Vector roots = excess.cwiseSqrt();
    return inner_products(solve(scores.cwiseProduct(roots)).cwiseProduct(roots), on_gaps_);
  }
  return solve(inner_products(scores.cwiseProduct(excess), on_gaps_));
}

void Conditional::fill(MatrixRef row) const {
  row(0, gaps_).setZero();
  row(0, gaps_) = minimiser(product(row, form_->columns_));
}

void Conditional::fill(const QuadraticForm& form, MatrixRef rows, const Visitor& visit) {
  std::vector<Indices> gaps;
  for (Index i = 0; i < rows.rows(); ++i) {
    rows(i, gaps.emplace_back(find_gaps(rows.row(i)))).setZero();
  }
  const Matrix scores = product(rows, form.columns_);
  std::optional<Conditional> last;  // an outage repeats its pattern
  for (Index i = 0; i < rows.rows(); ++i) {
    Indices& own = gaps[static_cast<std::size_t>(i)];
    if (own.empty()) {
      continue;
    }
    if (!last || last->gaps_ != own) {
      last.emplace(form, std::move(own));
    }
    rows(i, last->gaps_) = last->minimiser(scores.row(i));
    if (visit) {
      visit(i, *last);
    }
  }
}

Matrix Conditional::covariance() const {
  Matrix result = symmetric(by_directions_ ? gram(inner_products(loadings_on_gaps(), inverse_))
                                           : gram(inverse_, Op::transposed));
  result.diagonal().array() += by_directions_ ? 1 : 0;
  return result / form_->unit_;
}

Vector Conditional::variances() const {
  if (by_directions_) {
    return (1 + inner_products(loadings_on_gaps(), inverse_).rowwise().squaredNorm().array()).transpose() /
           form_->unit_;
  }
  return column_energy(inverse_) / form_->unit_;
}

Matrix Conditional::latent_covariance() const {
  Matrix result =
      symmetric(gram(by_directions_ ? inverse_ : product(inverse_, loadings_on_gaps()), Op::transposed));
  result.diagonal().array() += by_directions_ ? 0 : 1;
  return result / form_->unit_;
}

double Conditional::log_determinant() const {
  return static_cast<double>(gaps_.size()) * std::log(form_->unit_) -
         2 * inverse_.diagonal().array().log().sum();
}

}  // namespace streampca::detail
