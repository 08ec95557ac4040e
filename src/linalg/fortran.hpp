#pragma once

#include <algorithm>
#include <climits>
#include <cstddef>

#include <streampca/errors.hpp>
#include <streampca/options.hpp>

// The Fortran interface, which every BLAS and LAPACK has. Each character argument has a hidden length.
// A row-major matrix is its own transpose to Fortran, so operands swap and our lower triangle is its upper.
// NOLINTBEGIN(readability-identifier-naming,readability-named-parameter)
extern "C" {
using Flag = const char*;
using Int = const int*;
using Length = std::size_t;

void dgemm_(Flag, Flag, Int, Int, Int, const double*, const double*, Int, const double*, Int, const double*,
            double*, Int, Length, Length);
void sgemm_(Flag, Flag, Int, Int, Int, const float*, const float*, Int, const float*, Int, const float*,
            float*, Int, Length, Length);
void dgemv_(Flag, Int, Int, const double*, const double*, Int, const double*, Int, const double*, double*,
            Int, Length);
void dsyrk_(Flag, Flag, Int, Int, const double*, const double*, Int, const double*, double*, Int, Length,
            Length);
void ssyrk_(Flag, Flag, Int, Int, const float*, const float*, Int, const float*, float*, Int, Length, Length);
void dsymv_(Flag, Int, const double*, const double*, Int, const double*, Int, const double*, double*, Int,
            Length);
void dtrsm_(Flag, Flag, Flag, Flag, Int, Int, const double*, const double*, Int, double*, Int, Length, Length,
            Length, Length);

void dpotrf_(Flag, Int, double*, Int, int*, Length);
void dtpqrt_(Int, Int, Int, Int, double*, Int, double*, Int, double*, Int, double*, int*);
void dgeqrf_(Int, Int, double*, Int, double*, double*, Int, int*);
void dorgqr_(Int, Int, Int, double*, Int, const double*, double*, Int, int*);
void dsyev_(Flag, Flag, Int, double*, Int, double*, double*, Int, int*, Length, Length);
void dsyevd_(Flag, Flag, Int, double*, Int, double*, double*, Int, int*, Int, int*, Length, Length);
void dsytrd_(Flag, Int, double*, Int, double*, double*, double*, double*, Int, int*, Length);
void dsterf_(Int, double*, double*, int*);
void dstein_(Int, const double*, const double*, Int, const double*, Int, Int, double*, Int, double*, int*,
             int*, int*);
void dormtr_(Flag, Flag, Flag, Int, Int, double*, Int, const double*, double*, Int, double*, Int, int*,
             Length, Length, Length);
void dgesdd_(Flag, Int, Int, double*, Int, double*, double*, Int, double*, Int, double*, Int, int*, int*,
             Length);
void dgesvd_(Flag, Flag, Int, Int, double*, Int, double*, double*, Int, double*, Int, double*, Int, int*,
             Length, Length);

char* openblas_get_corename();
}
// NOLINTEND(readability-identifier-naming,readability-named-parameter)

namespace streampca::detail {

/// A size as Fortran takes it: the address of a 32-bit integer.
class Size {
 public:
  explicit Size(Index value) : value_(static_cast<int>(value)) {
    if (value > INT_MAX) {
      throw NumericalError("a matrix is too large for 32-bit LAPACK; use the truncated solver");
    }
  }
  operator const int*() const { return &value_; }  // NOLINT(google-explicit-constructor)

 private:
  int value_;
};

template <class M>
Size leading(const M& matrix) {
  return Size(std::max({matrix.outerStride(), matrix.cols(), Index{1}}));
}

}  // namespace streampca::detail
