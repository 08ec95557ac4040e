#pragma once

#include "linalg/factor.hpp"

// Singular pairs, by the fast route through a Gram matrix wherever that keeps enough digits.
// The values are squared.
namespace streampca::detail {

/// The `count` largest values and their left vectors, and a rougher next pair if there is one.
/// With a square T, they are those of T rows, and each vector is returned times T.
Spectrum left_spectrum(const ConstMatrixRef& rows, Index count, const Matrix& t = {});

/// The `count` largest values and their right vectors, orthonormal even where the value is 0.
Spectrum right_spectrum(const ConstMatrixRef& rows, Index count);

/// The same, for a factor whose Gram matrix is known to lose some of them.
Spectrum graded_spectrum(const Factor& factor, Index count);

}  // namespace streampca::detail
