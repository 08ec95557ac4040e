#pragma once

#include <streampca/options.hpp>

namespace streampca::kernels {

/// Entry (i, j) is data[i * row_step + j * col_step]. One of the steps is 1.
template <class T>
struct Operand {
  const T* data = nullptr;
  Index row_step = 0;
  Index col_step = 0;

  [[nodiscard]] const T& operator()(Index i, Index j) const { return data[i * row_step + j * col_step]; }
  [[nodiscard]] Operand from(Index i, Index j) const {
    return {data + i * row_step + j * col_step, row_step, col_step};
  }
};

/// out = alpha a b, or out += alpha a b, with `out` row-major.
template <class T>
struct Product {
  Index rows = 0;
  Index cols = 0;
  Index depth = 0;
  Operand<T> a;
  Operand<T> b;
  T* out = nullptr;
  Index out_step = 0;
  T alpha = 1;
  bool adds = false;
  /// Entries (i, j) with j > i + band are not needed, and may be left with any value.
  Index band = cols;
};

/// On the calling thread. An entry's bits do not depend on which other rows are computed with it, unless it
/// is in a lone row; nor on the other columns, if b is row-major.
void multiply(const Product<double>& product);
void multiply(const Product<float>& product);

/// The name of the target that runs on this processor.
const char* target_name();

}  // namespace streampca::kernels
