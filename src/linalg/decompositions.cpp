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

Spectrum squared(Spectrum svd, Index count) {
  svd.vectors.conservativeResize(count, Eigen::NoChange);
  return {svd.values.head(count).cwiseAbs2(), std::move(svd.vectors)};
}

}  // namespace

void orthonormalize(Matrix& rows) {
  // Cholesky QR: a round leaves an error of epsilon cond^2, so it repeats until the rows it met were good.
  constexpr double nearly_orthonormal = 0.5;
  constexpr double nearly_dependent = 1e-6;
  for (int round = 0; round < 3; ++round) {
    Matrix factor = row_gram(rows);
    const Vector lengths = factor.diagonal().cwiseSqrt();
    const Vector inverse = reciprocal_or_zero(lengths);
    const double coupling = (inverse.asDiagonal() * factor * inverse.asDiagonal()).squaredNorm() -
                            static_cast<double>(rows.rows());
    if (!cholesky(factor) ||
        !(factor.diagonal().transpose().cwiseProduct(inverse).minCoeff() > nearly_dependent)) {
      break;
    }
    solve_lower(factor, rows);
    if (2 * coupling < nearly_orthonormal) {
      return;
    }
  }
  householder_orthonormalize(rows);
}

Spectrum top_eigenpairs(const ConstMatrixRef& lower, Index count) {
  std::optional<Spectrum> pairs = lanczos_eigenpairs(lower, count);
  Spectrum result = pairs ? std::move(*pairs) : dense_eigenpairs(lower, count);
  result.values = result.values.cwiseMax(0.0);
  return result;
}

Spectrum left_spectrum(const ConstMatrixRef& rows, Index count) {
  const Index rank = std::min(rows.rows(), rows.cols());
  Spectrum result = top_eigenpairs(row_gram(rows), rank);
  // These vectors only choose what to keep, and any choice is a valid one, so five digits are plenty.
  constexpr double choice_resolution = 1e-11;
  if (result.values(std::min(count, rank) - 1) >= choice_resolution * result.values(0)) {
    return result;
  }
  return squared(dense_svd(triangular_factor(rows.transpose())), rank);
}

Spectrum right_spectrum(const ConstMatrixRef& rows, Index count) {
  if (rows.rows() > rows.cols()) {
    return squared(dense_svd(triangular_factor(rows)), count);
  }
  const Index rank = std::min(count, rows.rows());
  const Matrix gram = row_gram(rows);
  Spectrum result = top_eigenpairs(gram, rank);
  const Index resolved = (result.values.array() > std::max(gram_resolution * gram.trace(), 1e-280)).count();
  // Centred rows are dependent. If every direction that the Gram matrix cannot resolve is null, it still
  // serves.
  const auto rest_is_null = [&] {
    return resolved > 0 && rank == rows.rows() &&
           product(result.vectors.bottomRows(rank - resolved), rows).squaredNorm() <=
               1e-24 * result.values(0);
  };
  if (resolved == rank || rest_is_null()) {
    // v = u^T rows / sigma
    result.values.conservativeResize(resolved);
    result.vectors = product(
        result.values.cwiseSqrt().cwiseInverse().asDiagonal() * result.vectors.topRows(resolved), rows);
    if (result.values(resolved - 1) < orthonormal_resolution * result.values(0)) {
      orthonormalize(result.vectors);
    }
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
  spectrum.vectors.conservativeResize(count, Eigen::NoChange);
  fill_random(spectrum.vectors.bottomRows(count - known), 1);
  Matrix basis = spectrum.vectors;
  orthonormalize(basis);
  spectrum.vectors.bottomRows(count - known) = basis.bottomRows(count - known);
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
