#pragma once

#include <functional>

#include "linalg/triangle.hpp"

namespace streampca::detail {

/// A positive semidefinite matrix C, by its products and, where that is cheaper, whole.
struct SymmetricOperator {
  Index size = 0;
  double trace = 0;
  /// vectors C
  std::function<Matrix(const ConstMatrixRef& vectors)> times;
  std::function<Matrix()> lower;
};

/// It refers to the triangle, which must outlive it.
SymmetricOperator as_operator(const Triangle& matrix);

/// Residuals this small are as good as a dense method's.
inline constexpr double full_accuracy = 1e-13;

/// The `count` largest eigenpairs, each with |C v - lambda v| <= tolerance sqrt(lambda lambda_1).
Spectrum top_eigenpairs(const SymmetricOperator& matrix, Index count, double tolerance = full_accuracy);

/// Lower bounds on the `count` largest eigenvalues, for about the work of 2 count products.
Vector eigenvalue_floors(const SymmetricOperator& matrix, Index count);

}  // namespace streampca::detail
