#pragma once

#include <streampca/options.hpp>

namespace streampca::kernels {

/// Writes the places of the NaNs, and returns their number.
Index find_gaps(const double* row, Index size, Index* places);

/// H: some rows of a matrix. Its width is padded with zeros to a multiple of 8, as are the vectors below.
struct ChosenRows {
  const double* matrix = nullptr;
  Index width = 0;
  const Index* places = nullptr;
  Index count = 0;
};

/// For two vectors t, one after the other: images = H^T H t. Also `values` = H t, for the first.
void multiply_both_ways(const ChosenRows& h, const double* vectors, double* images, double* values);

}  // namespace streampca::kernels
