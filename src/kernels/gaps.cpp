#include "kernels/gaps.hpp"

#include <algorithm>
#include <bit>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/gaps.cpp"
#include <hwy/foreach_target.h>  // NOLINT(bugprone-suspicious-include)

#include "kernels/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace streampca::kernels::HWY_NAMESPACE {

Index find_gaps(const double* row, Index size, Index* places) {
  Index found = 0;
  for (Index first = 0; first < size; first += 64) {
    std::uint64_t gaps = 0;
    for_each_vector<double>(std::min<Index>(64, size - first), [&](Index j, auto count) STREAMPCA_INLINED {
      std::uint8_t bits[8];
      hn::StoreMaskBits(Tag<double>(), hn::IsNaN(load_doubles(row + first + j, count)), bits);
      gaps |= std::uint64_t{bits[0]} << j;
    });
    for (; gaps != 0; gaps &= gaps - 1) {
      places[found++] = first + std::countr_zero(gaps);
    }
  }
  return found;
}

void multiply_both_ways(const ChosenRows& h, const double* vectors, double* images, double* values) {
  const Tag<double> d;
  const Index width = h.width;
  std::fill_n(images, 2 * width, 0.0);
  for (Index i = 0; i < h.count; ++i) {
    const double* row = h.matrix + h.places[i] * width;
    prefetch(h.matrix + h.places[std::min(i + 4, h.count - 1)] * width, width);
    Vec<double> first = hn::Zero(d);
    Vec<double> second = first;
    for (Index j = 0; j < width; j += lanes<double>) {
      first = hn::MulAdd(hn::LoadU(d, row + j), hn::LoadU(d, vectors + j), first);
      second = hn::MulAdd(hn::LoadU(d, row + j), hn::LoadU(d, vectors + width + j), second);
    }
    first = hn::SumOfLanes(d, first);
    second = hn::SumOfLanes(d, second);
    values[i] = hn::GetLane(first);
    for (Index j = 0; j < width; j += lanes<double>) {
      const Vec<double> entries = hn::LoadU(d, row + j);
      hn::StoreU(hn::MulAdd(entries, first, hn::LoadU(d, images + j)), d, images + j);
      hn::StoreU(hn::MulAdd(entries, second, hn::LoadU(d, images + width + j)), d, images + width + j);
    }
  }
}

}  // namespace streampca::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace streampca::kernels {

HWY_EXPORT(find_gaps);
HWY_EXPORT(multiply_both_ways);

Index find_gaps(const double* row, Index size, Index* places) {
  return HWY_DYNAMIC_DISPATCH(find_gaps)(row, size, places);
}
void multiply_both_ways(const ChosenRows& h, const double* vectors, double* images, double* values) {
  HWY_DYNAMIC_DISPATCH(multiply_both_ways)(h, vectors, images, values);
}

}  // namespace streampca::kernels
#endif
