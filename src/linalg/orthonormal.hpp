#pragma once

#include <optional>

#include "linalg/matrix.hpp"

namespace streampca::detail {

/// Orthonormal rows whose span contains the input's. Needs rows <= columns.
void orthonormalize(Matrix& rows);

/// The same for rows that are nearly orthonormal. They are left alone if they are so to 13 digits.
void polish(Matrix& rows);

/// The same, and orthogonal to the orthonormal `basis`. A row that lies in its span becomes a new direction.
void orthonormalize_against(Matrix& rows, const ConstMatrixRef& basis);

/// From the lower triangle of rows rows^T, the triangular T that makes T rows orthonormal. There is none
/// unless the rows are nearly orthogonal already, and then T can be applied late, to something smaller.
std::optional<Matrix> orthonormalizer(Matrix gram);

/// Returns T, and changes the rows within their span so that T rows is orthonormal. If the first `spared`
/// rows are nearly orthogonal they are only scaled; otherwise T is empty, which stands for the identity.
Matrix orthonormalize_lazily(Matrix& rows, Index spared);

/// Pads a spectrum to `count` pairs with zeros and orthonormal vectors.
void complete(Spectrum& spectrum, Index count);

}  // namespace streampca::detail
