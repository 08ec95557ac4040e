#pragma once

#include <cstdint>

#include "kernels/raw_rows.hpp"

// to = from + Z^T Z, for triangles in the layout of triangle_layout.hpp. The two may be one.
namespace streampca::kernels {

void add_scatter(const RawRows& rows, const Centring& centring, const double* from, double* to);

inline constexpr Index shortest_chunk = 32;
inline constexpr Index longest_chunk = 512;
/// In units of its step, a column of a chunk must stay within these. By Cauchy-Schwarz no sum of products
/// then leaves 32 bits, with room for each entry to be rounded away from zero.
inline constexpr double max_integer_norm = 46'300;
inline constexpr double max_integer = 32'766;

/// How Z becomes 16-bit integers, whose products are summed exactly and four times as fast as doubles'.
struct Quantization {
  /// A power of two within the limits above. Each chunk of rows has a step for each column.
  Index chunk_rows = 0;
  /// A row of steps for each chunk; 0 for a column of zeros. Null if Z is whole, and is taken as it is.
  const double* steps = nullptr;
  /// Entries are rounded up or down at random, so that no data can make their errors add up.
  std::uint64_t seed = 0;
  /// If set, f u^T + u f^T is added too.
  const double* f = nullptr;
  const double* u = nullptr;
};

/// False, with nothing written, if Z should be whole and is not.
bool add_integer_scatter(const RawRows& rows, const Centring& centring, const Quantization& quantization,
                         const double* from, double* to);

}  // namespace streampca::kernels
