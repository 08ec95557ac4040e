#pragma once

#include "rows/centred_block.hpp"

// to = from + Z^T Z through 16-bit integers. Each returns false, with nothing written, where it does not
// apply.
namespace streampca::detail {

/// Exactly, where the rows are unweighted and differ by small whole numbers, as pixels and counts do.
bool add_whole_scatter(const RawRows& rows, const kernels::Centring& centring, const double* from,
                       double* to);

/// With the coarsest, and so fastest, rounding that is allowed. `energy` is each column's sum of squares.
bool add_rounded_scatter(const RawRows& rows, const kernels::Centring& centring, const Vector& energy,
                         const RoundingTest& allows, std::uint64_t seed, const double* from, double* to);

}  // namespace streampca::detail
