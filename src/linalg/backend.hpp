#pragma once

#include <functional>
#include <string>

#include "linalg/matrix.hpp"

// The dense decompositions. LAPACK implements them, or else backend_eigen.cpp.
// Of a symmetric or triangular matrix only the lower triangle is read or written.
namespace streampca::detail {

std::string backend_name();

/// Replaces `lower` by L, where L L^T is the input. False if that is not positive definite.
bool cholesky(MatrixRef lower);

/// With zeros above the diagonal.
Matrix inverse_of_lower(const Matrix& lower);

/// Updates a triangular L so that L L^T grows by rows^T rows.
void update_triangle(Matrix& lower, const ConstMatrixRef& rows);

/// Orthonormal rows whose span contains the input's, whatever its rank. Needs rows <= columns.
void householder_orthonormalize(Matrix& rows);

/// The `count` largest eigenvalues and their vectors, by reduction to tridiagonal form. The routines destroy
/// their input, so each try asks for it anew.
Spectrum dense_eigenpairs(const std::function<Matrix()>& make_lower, Index count);

inline Spectrum dense_eigenpairs(const ConstMatrixRef& lower, Index count) {
  return dense_eigenpairs([&] { return Matrix(lower); }, count);
}

/// All the eigenvalues, in descending order.
Vector dense_eigenvalues(Matrix lower);

/// All min(rows, columns) singular values and right singular vectors.
Spectrum dense_svd(const ConstMatrixRef& rows);

}  // namespace streampca::detail
