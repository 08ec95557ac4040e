#include "linalg/lanczos.hpp"

#include <algorithm>

#include "linalg/products.hpp"
#include "linalg/random.hpp"

namespace streampca::detail {
namespace {

/// Residuals below this share of the largest eigenvalue are as small as a dense method's.
constexpr double tolerance = 16 * epsilon;

/// Lanczos sees one copy of a repeated eigenvalue. No larger one is left exactly when
/// lambda_k I - (C - V^T Lambda V) is positive definite.
bool skipped_none(const ConstMatrixRef& lower, const Spectrum& found) {
  Matrix shifted;
  allocate(shifted, lower.rows(), lower.cols());
  shifted.triangularView<Eigen::Lower>() = -lower;
  add_gram(shifted, found.values.cwiseMax(0.0).cwiseSqrt().asDiagonal() * found.vectors, Op::transposed);
  shifted.diagonal().array() += found.values.minCoeff() + tolerance * found.values(0);
  return cholesky(shifted);
}

/// An orthonormal Krylov basis, in which the matrix divided by its trace is tridiagonal.
class KrylovBasis {
 public:
  KrylovBasis(const ConstMatrixRef& lower, Index capacity)
      : lower_(lower),
        basis_(capacity + 2, lower.rows()),
        tridiagonal_(Matrix::Zero(capacity + 1, capacity)) {
    fill_random(basis_.topRows(1), 2);
    basis_.row(0).normalize();
  }

  /// False if the basis ran into an invariant subspace.
  bool grow_to(Index steps) {
    const double unit = 1 / lower_.trace();
    for (; size_ < steps; ++size_) {
      auto next = basis_.middleRows(size_ + 1, 1);
      multiply_symmetric(next.data(), lower_, basis_.row(size_).data());
      next *= unit;
      tridiagonal_(size_, size_) = next.row(0).dot(basis_.row(size_));
      next -= tridiagonal_(size_, size_) * basis_.row(size_);
      if (size_ > 0) {
        next -= tridiagonal_(size_, size_ - 1) * basis_.row(size_ - 1);
      }
      const auto earlier = basis_.topRows(size_ + 1);
      multiply(next, inner_products(next, earlier), Op::plain, earlier, Op::plain, -1, 1);
      const double length = next.norm();
      if (!(length > 1e-13)) {
        return false;
      }
      tridiagonal_(size_ + 1, size_) = length;
      next /= length;
    }
    return true;
  }

  [[nodiscard]] std::optional<Spectrum> converged_pairs(Index count) const {
    const Spectrum ritz = dense_eigenpairs(tridiagonal_.topLeftCorner(size_, size_), count);
    const double residual =
        tridiagonal_(size_, size_ - 1) * ritz.vectors.col(size_ - 1).cwiseAbs().maxCoeff();
    if (residual > tolerance * ritz.values(0)) {
      return std::nullopt;
    }
    return Spectrum{ritz.values * lower_.trace(), product(ritz.vectors, basis_.topRows(size_))};
  }

 private:
  const ConstMatrixRef& lower_;
  Matrix basis_;
  Matrix tridiagonal_;
  Index size_ = 0;
};

}  // namespace

std::optional<Spectrum> lanczos_eigenpairs(const ConstMatrixRef& lower, Index count) {
  const Index first_try = 5 * count / 2 + 20;
  const Index last_try = lower.rows() / 3;  // beyond this the dense method is cheaper
  if (first_try > last_try || !(lower.trace() > 1e-280)) {
    return std::nullopt;
  }
  KrylovBasis basis(lower, last_try);
  for (Index steps = first_try; steps <= last_try && basis.grow_to(steps); steps += steps / 3) {
    if (auto pairs = basis.converged_pairs(count)) {
      return skipped_none(lower, *pairs) ? std::move(pairs) : std::nullopt;
    }
  }
  return std::nullopt;
}

}  // namespace streampca::detail
