#pragma once

#include <streampca/options.hpp>

// Passes over the library's own rows of doubles.
namespace streampca::kernels {

double sum_of_squares(const double* values, Index size);

/// sums += weight values^2
void add_squares(const double* values, Index size, double weight, double* sums);

struct Extremes {
  double lowest = 0;
  double highest = 0;
};

/// Of the values and zero.
Extremes extremes_of(const double* values, Index size);

}  // namespace streampca::kernels
