#include "gaps/gap_filler.hpp"

#include <algorithm>
#include <cmath>

#include "linalg/products.hpp"

namespace streampca::detail {
namespace {

/// The noise is at least this share of the largest variance, so that I - U U^T keeps some digits.
constexpr double noise_floor = 1e-10;

/// L with L L^T = I - op(u) op(u)^T. In exact arithmetic its eigenvalues are at least `noise_floor`.
Matrix complement_factor(const Matrix& u, Op op) {
  const Index size = op == Op::plain ? u.rows() : u.cols();
  Matrix factor = Matrix::Identity(size, size);
  add_gram(factor, u, op, -1);
  if (!cholesky(factor)) {
    factor.setIdentity();
  }
  return factor;
}

}  // namespace

Indices find_gaps(const ConstMatrixRef& row) { return where(row.row(0).array().isNaN()); }

GapFiller::GapFiller(const Spectrum& spectrum, double rest) {
  const Index outside = spectrum.vectors.cols() - spectrum.values.size();
  noise_ = outside > 0 ? rest / static_cast<double>(outside) : spectrum.values.minCoeff();
  noise_ = std::max(noise_, noise_floor * spectrum.values.maxCoeff());
  const Vector signal = (spectrum.values.array() > noise_).select(1 - noise_ / spectrum.values.array(), 0.0);
  loadings_ = (signal.cwiseSqrt().asDiagonal() * spectrum.vectors).transpose();
}

void GapFiller::fill(MatrixRef row, const Indices& gaps, Vector* variances) const {
  // With G the gaps' rows of U: mean = (I - G G^T)^-1 G U^T x = G (I - G^T G)^-1 U^T x, x zero at the gaps.
  // The smaller of the two systems is solved.
  row(0, gaps).setZero();
  const Matrix g = loadings_(gaps, every);
  const Matrix scores = product(row, loadings_);
  const bool few_gaps = g.rows() <= g.cols();
  const Matrix inverse = inverse_of_lower(complement_factor(g, few_gaps ? Op::plain : Op::transposed));
  if (few_gaps) {
    row(0, gaps) = product(inner_products(inner_products(scores, g), inverse), inverse);
  } else {
    row(0, gaps) = inner_products(product(inner_products(scores, inverse), inverse), g);
  }
  if (variances != nullptr && few_gaps) {
    *variances = noise_ * inverse.colwise().squaredNorm();
  } else if (variances != nullptr) {
    *variances = noise_ * (1 + inner_products(g, inverse).rowwise().squaredNorm().array()).transpose();
  }
}

Matrix GapFiller::covariance(const Indices& gaps) const {
  const Matrix inverse = inverse_of_lower(complement_factor(loadings_(gaps, every), Op::plain));
  return noise_ * product(inverse, Op::transposed, inverse, Op::plain);
}

}  // namespace streampca::detail
