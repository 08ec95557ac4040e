#pragma once

#include <streampca/options.hpp>

namespace streampca::kernels {

/// Vectors that share one pass over a symmetric matrix. They cost little more than one, which is bound by
/// memory.
inline constexpr Index vectors_per_pass = 8;

/// The part of C X that comes from rows [first, end) of C's lower triangle, a range of whole strips.
struct SymmetricProduct {
  const double* triangle = nullptr;
  Index first = 0;
  Index end = 0;
  /// X, with a row of `vectors_per_pass` entries for each row of the triangle, its padding included.
  const double* x = nullptr;
  /// The transposed result is added here.
  double* out = nullptr;
  Index out_step = 0;
};

void add_symmetric_product(const SymmetricProduct& product);

}  // namespace streampca::kernels
