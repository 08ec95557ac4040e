#include "rows/centred_block.hpp"

#include <algorithm>
#include <cmath>

namespace streampca::detail {

CentredBlock::CentredBlock(Vector roots, Vector energy)
    : roots_(std::move(roots)), energy_(std::move(energy)), total_(energy_.sum()) {}

void CentredBlock::restrict_to(const Features& features) {
  if (!features.is_all()) {
    keep_columns(features);
    energy_ = features.pick(std::move(energy_));
    total_ = energy_.sum();
  }
}

void CentredBlock::divide_by(const Vector& scale) {
  if (!all_ones(scale.data(), scale.size())) {
    gain_ = scale.cwiseInverse();
    total_ = energy_.cwiseProduct(gain_).dot(gain_);
  }
}

double CentredBlock::unit() const {
  return std::ldexp(1.0, std::ilogb(std::max(total() / static_cast<double>(rows()), 1e-280)) / 2);
}

void CentredBlock::add_scatter_to(Triangle& sum, const RoundingTest& allows, std::uint64_t seed) const {
  if (sum.empty()) {
    sum = Triangle::zeros(cols());
  }
  sum.rewrite([&](const double* from, double* to) { write_scatter(from, to, allows, seed); });
}

Matrix CentredBlock::dense() const {
  Matrix z;
  allocate(z, rows(), cols());
  copy_rows(z, 0);
  return z;
}

}  // namespace streampca::detail
