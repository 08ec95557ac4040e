#pragma once

#include <cstdint>

#include "linalg/matrix.hpp"

// The dense kernels. BLAS and LAPACK implement them, or else backend_eigen.cpp.
// Of a symmetric matrix only the lower triangle is read or written.
namespace streampca::detail {

enum class Op : std::uint8_t { plain, transposed };

using FloatMatrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

/// Values in descending order, and one unit vector a row.
struct Spectrum {
  Vector values;
  Matrix vectors;
};

/// out = alpha op(a) op(b) + beta out
void multiply(MatrixRef out, const ConstMatrixRef& a, Op op_a, const ConstMatrixRef& b, Op op_b,
              double alpha = 1, double beta = 0);

/// out += a b^T, in single precision.
void add_product(FloatMatrix& out, const Eigen::Ref<const FloatMatrix>& a,
                 const Eigen::Ref<const FloatMatrix>& b);

/// lower += alpha op(a) op(a)^T
void add_gram(MatrixRef lower, const ConstMatrixRef& a, Op op, double alpha = 1);

/// lower += rows^T rows, in single precision.
void add_gram(FloatMatrix& lower, const FloatMatrix& rows);

/// out = lower x, for a symmetric matrix.
void multiply_symmetric(double* out, const ConstMatrixRef& lower, const double* x);

/// Replaces `lower` by L, where L L^T is the input. False if that is not positive definite.
bool cholesky(MatrixRef lower);

/// rows = lower^-1 rows
void solve_lower(const ConstMatrixRef& lower, MatrixRef rows);

/// Updates an upper triangular R so that R^T R grows by rows^T rows.
void update_triangle(Matrix& upper, const ConstMatrixRef& rows);

/// Orthonormal rows whose span contains the input's, whatever its rank. Needs rows <= columns.
void householder_orthonormalize(Matrix& rows);

/// The `count` largest eigenvalues and their vectors, by reduction to tridiagonal form.
Spectrum dense_eigenpairs(const ConstMatrixRef& lower, Index count);

/// All min(rows, columns) singular values and right singular vectors.
Spectrum dense_svd(const ConstMatrixRef& rows);

}  // namespace streampca::detail
