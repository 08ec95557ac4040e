#pragma once

#include <cstdint>

#include "linalg/matrix.hpp"

// Matrix products, on the library's kernels and threads.
namespace streampca::detail {

enum class Op : std::uint8_t { plain, transposed };

using FloatRef = Eigen::Ref<FloatMatrix>;
using ConstFloatRef = Eigen::Ref<const FloatMatrix>;

/// out = op(a) op(b)
void multiply(MatrixRef out, const ConstMatrixRef& a, Op op_a, const ConstMatrixRef& b, Op op_b);
void multiply(FloatRef out, const ConstFloatRef& a, Op op_a, const ConstFloatRef& b, Op op_b);

/// out += alpha a b
void add_product(MatrixRef out, const ConstMatrixRef& a, const ConstMatrixRef& b, double alpha = 1);
void add_product(FloatRef out, const ConstFloatRef& a, const ConstFloatRef& b);

/// The lower triangle of op(a) op(a)^T, below zeros.
Matrix gram(const ConstMatrixRef& a, Op op = Op::plain);
FloatMatrix float_gram(const ConstFloatRef& a);

/// op(a) op(b)
Matrix product(const ConstMatrixRef& a, Op op_a, const ConstMatrixRef& b, Op op_b);

/// a b
inline Matrix product(const ConstMatrixRef& a, const ConstMatrixRef& b) {
  return product(a, Op::plain, b, Op::plain);
}

/// a b^T: each row of a against each row of b.
inline Matrix inner_products(const ConstMatrixRef& a, const ConstMatrixRef& b) {
  return product(a, Op::plain, b, Op::transposed);
}

/// Takes from the rows their parts along the orthonormal `directions`.
inline void project_out(MatrixRef rows, const ConstMatrixRef& directions) {
  add_product(rows, inner_products(rows, directions), directions, -1);
}

/// The whole matrix, from its lower triangle.
inline Matrix symmetric(const Matrix& lower) { return lower.selfadjointView<Eigen::Lower>(); }

/// t square t^T
inline Matrix congruent(const ConstMatrixRef& t, const ConstMatrixRef& square) {
  return inner_products(product(t, square), t);
}

}  // namespace streampca::detail
