#include "linalg/singular.hpp"

#include <algorithm>

#include "linalg/backend.hpp"
#include "linalg/eigenpairs.hpp"
#include "linalg/orthonormal.hpp"
#include "linalg/products.hpp"

namespace streampca::detail {
namespace {

/// Rows divided by Gram eigenvalues above this share of the largest are orthonormal to about 1e-12.
constexpr double orthonormal_resolution = 2e-4;

template <class Rows>
Factor factor_of(const Rows& rows) {
  return {rows.cols(), [&](const PanelVisitor& visit) { visit_panels(rows, visit); }};
}

/// The triangular R with R^T R = F^T F.
Matrix triangle_of(const Factor& factor) {
  Matrix lower = Matrix::Zero(factor.cols, factor.cols);
  factor.for_each_panel([&](const MatrixRef& panel) { update_triangle(lower, panel); });
  lower.transposeInPlace();
  return lower;
}

Spectrum squared(Spectrum svd, Index count) {
  svd.vectors.conservativeResize(count, Eigen::NoChange);
  return {svd.values.head(count).cwiseAbs2(), std::move(svd.vectors)};
}

bool few_of_many(Index count, Index size) { return size > 256 && 3 * count <= size; }

/// Finds the pairs that a Gram matrix resolves, takes them out of the rows, and goes on with the rest.
Spectrum peel(const Factor& factor, Index count) {
  // What a found vector leaves of its own energy is then below 1e-12 of the largest singular value.
  constexpr double level_resolution = 1e-6;
  constexpr double rounding_error = 1e-26;
  Spectrum found{Vector(0), Matrix(0, factor.cols)};
  while (found.values.size() < count) {
    const Triangle rest = factor.scatter_outside(found.vectors);
    if (!(rest.diagonal().sum() > std::max(rounding_error * found.values.sum(), 1e-290))) {
      break;
    }
    Spectrum level = top_eigenpairs(as_operator(rest), count - found.values.size(), 16 * epsilon);
    level = level.head((level.values.array() >= level_resolution * level.values(0)).count());
    orthonormalize_against(level.vectors, found.vectors);
    const double ceiling = found.values.size() > 0 ? found.values.minCoeff() : level.values(0);
    found.values.conservativeResize(found.values.size() + level.values.size());
    found.values.tail(level.values.size()) = level.values.cwiseMin(ceiling);
    append_rows(found.vectors, level.vectors);
  }
  complete(found, count);
  return found;
}

/// v = u^T rows / sigma for the first `resolved` left vectors. What the others make of the rows gets an SVD,
/// and its overlap with the first is below 1e-12 of the largest singular value.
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

Spectrum left_spectrum(const ConstMatrixRef& rows, Index count, const Matrix& t) {
  const Index rank = std::min({rows.rows(), rows.cols(), count + 1});
  const bool mixes = t.size() > 0;
  Spectrum result = dense_eigenpairs(mixes ? congruent(t, symmetric(gram(rows))) : gram(rows), rank);
  result.values = result.values.cwiseMax(0.0);
  // These vectors only choose what to keep, and any choice is a valid one, so five digits are plenty.
  constexpr double choice_resolution = 1e-11;
  if (!(result.values(std::min(count, rank) - 1) >= choice_resolution * result.values(0))) {
    const Matrix triangle = triangle_of(factor_of(rows.transpose()));
    result = squared(dense_svd(mixes ? inner_products(triangle, t) : triangle), rank);
  }
  if (mixes) {
    result.vectors = product(result.vectors, t);
  }
  return result;
}

Spectrum right_spectrum(const ConstMatrixRef& rows, Index count) {
  if (rows.rows() > rows.cols()) {
    return graded_spectrum(factor_of(rows), count);
  }
  const Index rank = std::min(count, rows.rows());
  const auto columns = rows.transpose();
  const Triangle products = factor_of(columns).scatter_outside(Matrix(0, rows.rows()));
  const SymmetricOperator matrix = as_operator(products);
  Spectrum result = top_eigenpairs(matrix, rank, 16 * epsilon);
  const Index resolved = (result.values.array() > std::max(gram_resolution * matrix.trace, 1e-280)).count();
  if (resolved == rank || (rank == rows.rows() && 2 * resolved >= rank)) {
    result = right_from_left(rows, result, resolved);
  } else if (few_of_many(rank, rows.rows())) {
    result = squared(dense_svd(product(peel(factor_of(columns), rank).vectors, rows)), rank);
  } else {
    result = squared(dense_svd(rows), rank);
    // Rounding would choose the null vectors, where `complete` gives the same ones for the same span.
    result = result.head((result.values.array() > 1e-29 * result.values(0)).count());
  }
  complete(result, count);
  return result;
}

Spectrum graded_spectrum(const Factor& factor, Index count) {
  return few_of_many(count, factor.cols) ? peel(factor, count)
                                         : squared(dense_svd(triangle_of(factor)), count);
}

}  // namespace streampca::detail
