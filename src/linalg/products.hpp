#pragma once

#include "linalg/backend.hpp"

// The back end's products, returning their result.
namespace streampca::detail {

/// op(a) op(b)
inline Matrix product(const ConstMatrixRef& a, Op op_a, const ConstMatrixRef& b, Op op_b) {
  Matrix out;
  allocate(out, op_a == Op::plain ? a.rows() : a.cols(), op_b == Op::plain ? b.cols() : b.rows());
  multiply(out, a, op_a, b, op_b);
  return out;
}

/// a b
inline Matrix product(const ConstMatrixRef& a, const ConstMatrixRef& b) {
  return product(a, Op::plain, b, Op::plain);
}

/// a b^T: each row of a against each row of b.
inline Matrix inner_products(const ConstMatrixRef& a, const ConstMatrixRef& b) {
  return product(a, Op::plain, b, Op::transposed);
}

/// The lower triangle of rows rows^T.
inline Matrix row_gram(const ConstMatrixRef& rows) {
  Matrix lower = Matrix::Zero(rows.rows(), rows.rows());
  add_gram(lower, rows, Op::plain);
  return lower;
}

/// The whole matrix, from its lower triangle.
inline Matrix symmetric(const Matrix& lower) { return lower.selfadjointView<Eigen::Lower>(); }

/// t square t^T
inline Matrix congruent(const ConstMatrixRef& t, const ConstMatrixRef& square) {
  return inner_products(product(t, square), t);
}

inline Matrix inverse_of_lower(const Matrix& lower) {
  Matrix inverse = Matrix::Identity(lower.rows(), lower.rows());
  solve_lower(lower, inverse);
  return inverse;
}

inline void append_rows(Matrix& top, const ConstMatrixRef& bottom) {
  top.conservativeResize(top.rows() + bottom.rows(), bottom.cols());
  top.bottomRows(bottom.rows()) = bottom;
}

/// a b^T to about six digits and at twice the speed. `a_size` and `b_size` bound the entries' magnitudes.
Matrix rough_inner_products(const ConstMatrixRef& a, double a_size, const ConstMatrixRef& b, double b_size);

}  // namespace streampca::detail
