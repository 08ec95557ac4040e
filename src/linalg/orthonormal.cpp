#include "linalg/orthonormal.hpp"

#include "linalg/backend.hpp"
#include "linalg/products.hpp"

namespace streampca::detail {
namespace {

/// Cholesky, but false if a row of the underlying matrix lies almost in the span of those before it.
bool factor_if_independent(Matrix& gram) {
  constexpr double nearly_dependent = 1e-6;
  const Eigen::VectorXd lengths = gram.diagonal().cwiseSqrt();
  return cholesky(gram) && (gram.diagonal().array() > nearly_dependent * lengths.array().max(1e-145)).all();
}

}  // namespace

void orthonormalize(Matrix& rows) {
  // Cholesky QR: a round leaves an error of epsilon cond^2, so it repeats until the rows it met were good.
  constexpr double nearly_orthonormal = 0.5;
  for (int round = 0; round < 3; ++round) {
    Matrix factor = gram(rows);
    const Vector inverse = reciprocal_or_zero(factor.diagonal().cwiseSqrt());
    const double coupling = (inverse.asDiagonal() * factor * inverse.asDiagonal()).squaredNorm() -
                            static_cast<double>(rows.rows());
    if (!factor_if_independent(factor)) {
      break;
    }
    rows = product(inverse_of_lower(factor), rows);
    if (2 * coupling < nearly_orthonormal) {
      return;
    }
  }
  householder_orthonormalize(rows);
}

void polish(Matrix& rows) {
  const Matrix products = gram(rows);
  if ((products - Matrix::Identity(rows.rows(), rows.rows())).isZero(1e-13)) {
    return;
  }
  if (const std::optional<Matrix> t = orthonormalizer(products)) {
    rows = product(*t, rows);
  } else {
    orthonormalize(rows);
  }
}

void orthonormalize_against(Matrix& rows, const ConstMatrixRef& basis) {
  // A round that takes most of a row leaves its own rounding error large against the rest, so another
  // follows.
  for (std::uint64_t round = 0;; ++round) {
    orthonormalize(rows);
    const Matrix overlap = inner_products(rows, basis);
    add_product(rows, overlap, basis, -1);
    if (overlap.squaredNorm() < 1e-16) {  // still orthonormal: their Gram matrix moved by the square
      return;
    }
    if (overlap.squaredNorm() < 0.5) {
      orthonormalize(rows);
      return;
    }
    for (const Index lost : where(rows.rowwise().norm().array() < 1e-12)) {
      fill_random(rows.row(lost), (round << 32U) + static_cast<std::uint64_t>(basis.rows() + lost));
    }
  }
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
    Matrix gram = detail::gram(rows);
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

void complete(Spectrum& spectrum, Index count) {
  const Index known = spectrum.values.size();
  if (known >= count) {
    return;
  }
  spectrum.values.conservativeResizeLike(Vector::Zero(count));
  Matrix added(count - known, spectrum.vectors.cols());
  fill_random(added, 1);
  orthonormalize_against(added, spectrum.vectors);
  append_rows(spectrum.vectors, added);
}

}  // namespace streampca::detail
