#pragma once

#include "linalg/matrix.hpp"

namespace streampca::detail {

/// lower += rows^T rows. Twice as fast where the rows differ by small whole numbers, as pixels, counts and
/// one-hot codes do: single precision holds the sums of their products exactly.
void add_scatter(MatrixRef lower, const ConstMatrixRef& rows);

}  // namespace streampca::detail
