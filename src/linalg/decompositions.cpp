#include "linalg/decompositions.hpp"

#include <algorithm>
#include <cmath>

#include "linalg/lanczos.hpp"
#include "linalg/products.hpp"
#include "linalg/random.hpp"

namespace streampca::detail {
namespace {

/// Rows divided by Gram eigenvalues above this share of the largest are orthonormal to about 1e-12.
constexpr double orthonormal_resolution = 2e-4;

/// The triangular R with R^T R = rows^T rows, built a cache-sized block at a time.
template <class Rows>
Matrix triangular_factor(const Rows& rows) {
  const Index block = std::max<Index>(1024, rows.cols());
  Matrix triangle = Matrix::Zero(rows.cols(), rows.cols());
  for (Index first = 0; first < rows.rows(); first += block) {
    update_triangle(triangle, rows.middleRows(first, std::min(block, rows.rows() - first)));
  }
  return triangle;
}

/// Cholesky, but false if a row of the underlying matrix lies almost in the span of those before it.
bool factor_if_independent(Matrix& gram) {
  constexpr double nearly_dependent = 1e-6;
  const Eigen::VectorXd lengths = gram.diagonal().cwiseSqrt();
  return cholesky(gram) && (gram.diagonal().array() > nearly_dependent * lengths.array().max(1e-145)).all();
}

Spectrum squared(Spectrum svd, Index count) {
  svd.vectors.conservativeResize(count, Eigen::NoChange);
  return {svd.values.head(count).cwiseAbs2(), std::move(svd.vectors)};
}

/// v = u^T rows / sigma for the first `resolved` left vectors. The others must be all that there are: what
/// they leave of the rows gets an SVD, and its overlap with the first is below 1e-12 of the largest singular
/// value.
Spectrum right_from_left(const ConstMatrixRef& rows, const Spectrum& left, Index resolved) {
  const Vector values = left.values.head(resolved);
  Spectrum right{
      values, product(values.cwiseSqrt().cwiseInverse().asDiagonal() * left.vectors.topRows(resolved), rows)};
  if (const Index others = left.values.size() - resolved; others > 0) {
    const Spectrum rest = squared(dense_svd(product(left.vectors.bottomRows(others), rows)), others);
    const Index nonzero = (rest.values.array() > 1e-24 * values(0)).count();
    right.values.conservativeResize(resolved + nonzero);
    right.values.tail(nonzero) = rest.values.head(nonzero).cwiseMin(values(resolved - 1));
    append_rows(right.vectors, rest.vectors.topRows(nonzero));
  }
  if (right.values.minCoeff() < orthonormal_resolution * values(0)) {
    orthonormalize(right.vectors);
  }
  return right;
}

}  // namespace

void orthonormalize(Matrix& rows) {
  // Cholesky QR: a round leaves an error of epsilon cond^2, so it repeats until the rows it met were good.
  constexpr double nearly_orthonormal = 0.5;
  for (int round = 0; round < 3; ++round) {
    Matrix factor = row_gram(rows);
    const Vector inverse = reciprocal_or_zero(factor.diagonal().cwiseSqrt());
    const double coupling = (inverse.asDiagonal() * factor * inverse.asDiagonal()).squaredNorm() -
                            static_cast<double>(rows.rows());
    if (!factor_if_independent(factor)) {
      break;
    }
    solve_lower(factor, rows);
    if (2 * coupling < nearly_orthonormal) {
      return;
    }
  }
  householder_orthonormalize(rows);
}

std::optional<Matrix> orthonormalizer(Matrix gram) {
  const Vector lengths = gram.diagonal().cwiseSqrt();
  if (!factor_if_independent(gram)) {
    return std::nullopt;
  }
  // For unit rows |T|^2 is the sum of the Gram matrix's inverse eigenvalues, each of which magnifies
  // rounding.
  constexpr double most_magnification = 100;
  Matrix t = inverse_of_lower(gram);
  const double magnification = (t * lengths.asDiagonal()).squaredNorm() - static_cast<double>(t.rows());
  return magnification <= most_magnification ? std::optional(std::move(t)) : std::nullopt;
}

Matrix orthonormalize_lazily(Matrix& rows, Index spared) {
  if (const Index others = rows.rows() - spared; spared > 0) {
    rows = reciprocal_or_zero(rows.rowwise().norm()).asDiagonal() * rows;
    Matrix gram = row_gram(rows);
    if (Matrix factor = gram; factor_if_independent(factor)) {
      rows.bottomRows(others) = product(inverse_of_lower(factor).bottomRows(others), rows);
      gram.bottomRows(others) = inner_products(rows.bottomRows(others), rows);
      if (auto t = orthonormalizer(std::move(gram))) {
        return std::move(*t);
      }
    }
  }
  orthonormalize(rows);
  return {};
}

Spectrum top_eigenpairs(const ConstMatrixRef& lower, Index count) {
  std::optional<Spectrum> pairs = lanczos_eigenpairs(lower, count);
  Spectrum result = pairs ? std::move(*pairs) : dense_eigenpairs(lower, count);
  result.values = result.values.cwiseMax(0.0);
  return result;
}

Spectrum left_spectrum(const ConstMatrixRef& rows, Index count, const Matrix& t) {
  const Index rank = std::min({rows.rows(), rows.cols(), count + 1});
  const bool mixes = t.size() > 0;
  Spectrum result = dense_eigenpairs(mixes ? congruent(t, symmetric(row_gram(rows))) : row_gram(rows), rank);
  result.values = result.values.cwiseMax(0.0);
  // These vectors only choose what to keep, and any choice is a valid one, so five digits are plenty.
  constexpr double choice_resolution = 1e-11;
  if (!(result.values(std::min(count, rank) - 1) >= choice_resolution * result.values(0))) {
    const Matrix triangle = triangular_factor(rows.transpose());
    result = squared(dense_svd(mixes ? inner_products(triangle, t) : triangle), rank);
  }
  if (mixes) {
    result.vectors = product(result.vectors, t);
  }
  return result;
}

Spectrum right_spectrum(const ConstMatrixRef& rows, Index count) {
  if (rows.rows() > rows.cols()) {
    return squared(dense_svd(triangular_factor(rows)), count);
  }
  const Index rank = std::min(count, rows.rows());
  const Matrix gram = row_gram(rows);
  Spectrum result = top_eigenpairs(gram, rank);
  const Index resolved = (result.values.array() > std::max(gram_resolution * gram.trace(), 1e-280)).count();
  if (resolved == rank || (rank == rows.rows() && 2 * resolved >= rank)) {
    result = right_from_left(rows, result, resolved);
  } else {
    result = squared(dense_svd(rows), rank);
  }
  complete(result, count);
  return result;
}

void complete(Spectrum& spectrum, Index count) {
  const Index known = spectrum.values.size();
  if (known >= count) {
    return;
  }
  spectrum.values.conservativeResizeLike(Vector::Zero(count));
  Matrix added(count - known, spectrum.vectors.cols());
  fill_random(added, 1);
  for (int round = 0; round < 2; ++round) {  // the second removes the rounding error of the first
    multiply(added, inner_products(added, spectrum.vectors), Op::plain, spectrum.vectors, Op::plain, -1, 1);
    orthonormalize(added);
  }
  const bool independent = inner_products(added, spectrum.vectors).isZero(1e-14);
  append_rows(spectrum.vectors, added);
  if (!independent) {  // the known vectors happened to contain a random one
    householder_orthonormalize(spectrum.vectors);
  }
}

Matrix pivoted_cholesky(const ConstMatrixRef& lower, Index steps) {
  const Index size = lower.rows();
  const Vector noise = 8 * epsilon * lower.diagonal();
  Vector remaining = lower.diagonal();
  Matrix factor(steps, size);
  Index done = 0;
  for (; done < steps; ++done) {
    remaining = (remaining.array() > noise.array()).select(remaining, 0.0);
    Index pivot = 0;
    const double largest = remaining.maxCoeff(&pivot);
    if (!(largest > 0)) {
      break;
    }
    auto row = factor.middleRows(done, 1);
    row << lower.row(pivot).head(pivot), lower.col(pivot).tail(size - pivot).transpose();
    multiply(row, Vector(factor.col(pivot).head(done)), Op::plain, factor.topRows(done), Op::plain, -1, 1);
    // No entry can hold more than is left of its diagonal; rounding error divided by a tiny pivot would.
    const Vector bound = (remaining + noise).cwiseSqrt();
    row = (row / std::sqrt(largest)).cwiseMin(bound).cwiseMax(-bound);
    remaining -= row.cwiseAbs2();
    remaining(pivot) = 0;
  }
  return factor.topRows(done);
}

}  // namespace streampca::detail
