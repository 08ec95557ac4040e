#include "linalg/products.hpp"

#include <algorithm>
#include <cmath>

namespace streampca::detail {
namespace {

/// Entries far below the largest become zero, because subnormal floats are very slow.
STREAMPCA_VECTORIZED void narrow(const double* __restrict from, double factor, float* __restrict to,
                                 Index count) {
  constexpr float negligible = 1e-15F;
  for (Index j = 0; j < count; ++j) {
    const auto value = static_cast<float>(from[j] * factor);
    to[j] = std::fabs(value) < negligible ? 0.0F : value;
  }
}

void narrow(const ConstMatrixRef& from, double size, FloatMatrix& to) {
  for (Index i = 0; i < from.rows(); ++i) {
    narrow(from.row(i).data(), 1 / size, to.row(i).data(), from.cols());
  }
}

}  // namespace

Matrix rough_inner_products(const ConstMatrixRef& a, double a_size, const ConstMatrixRef& b, double b_size) {
  const Index panel = std::min<Index>(a.cols(), 1000);  // converted and used while it is in cache
  FloatMatrix a_panel(a.rows(), panel);
  FloatMatrix b_panel(b.rows(), panel);
  FloatMatrix sum = FloatMatrix::Zero(a.rows(), b.rows());
  for (Index first = 0; first < a.cols(); first += panel) {
    const Index width = std::min(panel, a.cols() - first);
    narrow(a.middleCols(first, width), a_size, a_panel);
    narrow(b.middleCols(first, width), b_size, b_panel);
    add_product(sum, a_panel.leftCols(width), b_panel.leftCols(width));
  }
  return sum.cast<double>() * (a_size * b_size);
}

}  // namespace streampca::detail
