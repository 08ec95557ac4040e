#pragma once

#include <optional>

#include "linalg/backend.hpp"

// Decompositions that take the fast route through a Gram matrix only where it keeps enough digits.
namespace streampca::detail {

/// A Gram matrix holds an eigenvalue of this share of its trace to about 8 digits, and so the matching
/// singular value to 1e-12 of the largest.
inline constexpr double gram_resolution = 1e-8;

/// Orthonormal rows whose span contains the input's. Needs rows <= columns.
void orthonormalize(Matrix& rows);

/// From the lower triangle of rows rows^T, the triangular T that makes T rows orthonormal. There is none
/// unless the rows are nearly orthogonal already, and then T can be applied late, to something smaller.
std::optional<Matrix> orthonormalizer(Matrix gram);

/// Returns T, and changes the rows within their span so that T rows is orthonormal. If the first `spared`
/// rows are nearly orthogonal they are only scaled; otherwise T is empty, which stands for the identity.
Matrix orthonormalize_lazily(Matrix& rows, Index spared);

/// The `count` largest eigenpairs of a positive semidefinite matrix.
Spectrum top_eigenpairs(const ConstMatrixRef& lower, Index count);

/// The `count` largest squared singular values and their left vectors, and a rougher next pair if there is
/// one. With a square T, they are those of T rows, and each vector is returned times T.
Spectrum left_spectrum(const ConstMatrixRef& rows, Index count, const Matrix& t = {});

/// The `count` largest squared singular values and their right vectors, orthonormal even where the value is
/// 0.
Spectrum right_spectrum(const ConstMatrixRef& rows, Index count);

/// Pads a spectrum to `count` pairs with zeros and orthonormal vectors.
void complete(Spectrum& spectrum, Index count);

/// At most `steps` rows F of a Cholesky factor with diagonal pivoting, F^T F <= lower. It stops early once
/// what is left of every diagonal entry is rounding error.
Matrix pivoted_cholesky(const ConstMatrixRef& lower, Index steps);

}  // namespace streampca::detail
