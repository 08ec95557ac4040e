#include "kernels/symmetric.hpp"

#include "kernels/triangle_layout.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/symmetric.cpp"
#include <hwy/foreach_target.h>  // NOLINT(bugprone-suspicious-include)

#include "kernels/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace streampca::kernels::HWY_NAMESPACE {
namespace {

constexpr Tag<double> doubles;
constexpr Index width = vectors_per_pass;

/// Row i of the result gains the sum over p of left(i, p) x_p, for the rows of the strip at `top`.
HWY_NOINLINE void add_rows(const SymmetricProduct& product, Index top, const double* left, Index step,
                           Index depth, const double* x) {
  for (Index i = 0; i < strip_rows; i += tile_rows) {
    double sums[tile_rows][width];
    multiply_tile<tile_rows, width / lanes<double>>(
        depth, [&](Index r, Index p) STREAMPCA_INLINED { return left[(i + r) * step + p]; }, x, width,
        [&](Index r, Index v, Vec<double> sum)
            STREAMPCA_INLINED { hn::StoreU(sum, doubles, &sums[r][v * lanes<double>]); });
    for (Index c = 0; c < width; ++c) {
      for (Index r = 0; r < tile_rows; ++r) {
        product.out[c * product.out_step + top + i + r] += sums[r][c];
      }
    }
  }
}

/// The same strip as columns of the upper triangle. The next strip is fetched meanwhile.
HWY_NOINLINE void add_columns(const SymmetricProduct& product, Index top) {
  constexpr Index span = 2 * lanes<double>;
  const double* strip = product.triangle + row_offset(top);
  const double* next = product.triangle + row_offset(top + strip_rows);
  const double* x = product.x + top * width;
  double* out = product.out;
  const Index out_step = product.out_step;
  for (Index j = 0; j < top; j += span) {
    prefetch(next + j * strip_rows, span * strip_rows);
    for (Index c = 0; c < width; c += tile_rows) {
      multiply_tile<tile_rows, 2>(
          strip_rows, [&](Index r, Index p) STREAMPCA_INLINED { return x[p * width + c + r]; }, strip + j,
          row_length(top),
          [&](Index r, Index v, Vec<double> sum) STREAMPCA_INLINED {
            double* at = out + (c + r) * out_step + j + v * lanes<double>;
            hn::StoreU(hn::Add(hn::LoadU(doubles, at), sum), doubles, at);
          });
    }
  }
}

}  // namespace

void add_symmetric_product(const SymmetricProduct& product) {
  for (Index top = product.first; top < product.end; top += strip_rows) {
    const double* strip = product.triangle + row_offset(top);
    double corner[strip_rows][strip_rows];
    for (Index i = 0; i < strip_rows; ++i) {
      for (Index j = 0; j <= i; ++j) {
        corner[i][j] = corner[j][i] = strip[i * row_length(top) + top + j];
      }
    }
    add_rows(product, top, strip, row_length(top), top, product.x);
    add_rows(product, top, &corner[0][0], strip_rows, strip_rows, product.x + top * width);
    add_columns(product, top);
  }
}

}  // namespace streampca::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace streampca::kernels {

HWY_EXPORT(add_symmetric_product);

void add_symmetric_product(const SymmetricProduct& product) {
  HWY_DYNAMIC_DISPATCH(add_symmetric_product)(product);
}

}  // namespace streampca::kernels
#endif
