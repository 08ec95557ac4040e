// Block Lanczos. A block of b vectors finds up to b copies of a repeated eigenvalue, where one vector finds
// one, and it takes hardly longer to multiply.

#include "linalg/eigenpairs.hpp"

#include <algorithm>
#include <optional>

#include "base/parallel.hpp"
#include "kernels/symmetric.hpp"
#include "linalg/backend.hpp"
#include "linalg/orthonormal.hpp"
#include "linalg/products.hpp"

namespace streampca::detail {
namespace {

constexpr Index narrowest_block = kernels::vectors_per_pass;

/// An orthonormal Krylov basis, in which the matrix divided by its trace is block tridiagonal.
class KrylovBasis {
 public:
  KrylovBasis(const SymmetricOperator& matrix, Index width, Index capacity)
      : matrix_(matrix),
        width_(width),
        basis_(capacity, matrix.size),
        band_(capacity, 2 * width),
        residual_(width, matrix.size) {
    fill_random(residual_, 2);
  }

  void grow_to(Index size) {
    for (; size_ < size; size_ += width_) {
      orthonormalize_against(residual_, basis_.topRows(size_));
      basis_.middleRows(size_, width_) = residual_;
      residual_ = matrix_.times(residual_) / matrix_.trace;
      const Index near = std::min(size_ + width_, 2 * width_);
      const auto neighbours = basis_.middleRows(size_ + width_ - near, near);
      auto entries = band_.middleRows(size_, width_).rightCols(near);
      entries = inner_products(residual_, neighbours);
      add_product(residual_, entries, neighbours, -1);
    }
  }

  /// The lower triangle of the matrix in this basis.
  [[nodiscard]] Matrix projection() const {
    Matrix lower = Matrix::Zero(size_, size_);
    for (Index first = 0; first < size_; first += width_) {
      const Index near = std::min(first + width_, 2 * width_);
      lower.block(first, first + width_ - near, width_, near) =
          band_.middleRows(first, width_).rightCols(near);
    }
    return lower;
  }

  /// |C v - lambda v| for each of the projection's eigenvectors.
  [[nodiscard]] Vector residuals(const Matrix& coefficients) const {
    return product(coefficients.rightCols(width_), residual_).rowwise().norm();
  }

  [[nodiscard]] Spectrum expand(const Spectrum& ritz) const {
    return {matrix_.trace * ritz.values, product(ritz.vectors, basis_.topRows(size_))};
  }

 private:
  const SymmetricOperator& matrix_;
  Index width_;
  Index size_ = 0;
  Matrix basis_;
  /// Each block's products with the block before it and with itself.
  Matrix band_;
  /// What the last block's image has outside the basis.
  Matrix residual_;
};

/// Empty if it takes so long that a dense method is the better choice.
std::optional<Spectrum> lanczos(const SymmetricOperator& matrix, Index count, Index width, double tolerance) {
  const auto digits = static_cast<Index>(-std::log10(tolerance));
  // Where products cost far more than a test of convergence, tests begin early and come often.
  const bool tests_often = matrix.size >= 32 * (count + 2 * width);
  Index size =
      round_up(2 * count + (tests_often ? digits / 2 + 2 : digits + 2) * width + digits * count / 12, width);
  const Index capacity = matrix.size / 2 / width * width;
  if (size > capacity) {
    return std::nullopt;
  }
  for (KrylovBasis basis(matrix, width, capacity);;
       size = std::min(round_up(size + size / (tests_often ? 12 : 4), width), capacity)) {
    basis.grow_to(size);
    const Spectrum ritz = dense_eigenpairs([&] { return basis.projection(); }, count);
    const Vector allowed = (tolerance * (ritz.values(0) * ritz.values.cwiseMax(0.0)).cwiseSqrt())
                               .cwiseMax(16 * epsilon * ritz.values(0));
    if ((basis.residuals(ritz.vectors).array() <= allowed.array()).all()) {
      return basis.expand(ritz);
    }
    if (size == capacity) {
      return std::nullopt;
    }
  }
}

/// Whether a block's worth of equal values stands above the last. There may then be more copies.
bool may_have_skipped(const Vector& values, Index width, double tolerance) {
  const double indistinct = std::min(1e3 * tolerance, 1e-6) * values(0);
  for (Index last = width - 1; last + 1 < values.size(); ++last) {
    if (values(last - width + 1) - values(last) <= indistinct &&
        values(last - width + 1) - values.tail<1>()(0) >
            std::max(tolerance * values(last), 16 * epsilon * values(0))) {
      return true;
    }
  }
  return false;
}

}  // namespace

SymmetricOperator as_operator(const Triangle& matrix) {
  return {matrix.size(), matrix.diagonal().sum(),
          [&](const ConstMatrixRef& vectors) { return matrix.times(vectors); },
          [&] { return matrix.square(); }};
}

Spectrum top_eigenpairs(const SymmetricOperator& matrix, Index count, double tolerance) {
  std::optional<Spectrum> pairs;
  for (Index width = narrowest_block; matrix.trace > 1e-280; width *= 4) {
    pairs = lanczos(matrix, count, width, tolerance);
    if (!pairs || !may_have_skipped(pairs->values, width, tolerance)) {
      break;
    }
  }
  Spectrum result = pairs ? std::move(*pairs) : dense_eigenpairs(matrix.lower, count);
  result.values = result.values.cwiseMax(0.0);
  return result;
}

Vector eigenvalue_floors(const SymmetricOperator& matrix, Index count) {
  // Cauchy: no eigenvalue of a projection exceeds the matrix's own.
  const Index size = round_up(2 * count + 3 * narrowest_block, narrowest_block);
  if (2 * size > matrix.size) {
    return dense_eigenvalues(matrix.lower()).head(count).cwiseMax(0.0);
  }
  KrylovBasis basis(matrix, narrowest_block, size);
  basis.grow_to(size);
  return matrix.trace * dense_eigenvalues(basis.projection()).head(count).cwiseMax(0.0);
}

}  // namespace streampca::detail
