#include "kernels/norms.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/norms.cpp"
#include <hwy/foreach_target.h>  // NOLINT(bugprone-suspicious-include)

#include "kernels/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace streampca::kernels::HWY_NAMESPACE {

double sum_of_squares(const double* values, Index size) {
  const Tag<double> d;
  // Two sums take turns, so that neither waits for the other.
  Vec<double> sum = hn::Zero(d);
  Vec<double> other = sum;
  for_each_vector<double>(size, [&](Index j, auto count) STREAMPCA_INLINED {
    const Vec<double> x = load(d, values + j, count);
    const Vec<double> next = hn::MulAdd(x, x, sum);
    sum = other;
    other = next;
  });
  return hn::GetLane(hn::SumOfLanes(d, hn::Add(sum, other)));
}

void add_squares(const double* values, Index size, double weight, double* sums) {
  const Tag<double> d;
  for_each_vector<double>(size, [=](Index j, auto count) STREAMPCA_INLINED {
    const Vec<double> x = load(d, values + j, count);
    store(hn::MulAdd(hn::Mul(hn::Set(d, weight), x), x, load(d, sums + j, count)), d, sums + j, count);
  });
}

Extremes extremes_of(const double* values, Index size) {
  const Tag<double> d;
  Vec<double> lowest = hn::Zero(d);
  Vec<double> highest = lowest;
  for_each_vector<double>(size, [&](Index j, auto count) STREAMPCA_INLINED {
    const Vec<double> x = load(d, values + j, count);
    lowest = hn::Min(lowest, x);
    highest = hn::Max(highest, x);
  });
  return {hn::GetLane(hn::MinOfLanes(d, lowest)), hn::GetLane(hn::MaxOfLanes(d, highest))};
}

}  // namespace streampca::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace streampca::kernels {

HWY_EXPORT(sum_of_squares);
HWY_EXPORT(add_squares);
HWY_EXPORT(extremes_of);

double sum_of_squares(const double* values, Index size) {
  return HWY_DYNAMIC_DISPATCH(sum_of_squares)(values, size);
}
void add_squares(const double* values, Index size, double weight, double* sums) {
  HWY_DYNAMIC_DISPATCH(add_squares)(values, size, weight, sums);
}
Extremes extremes_of(const double* values, Index size) {
  return HWY_DYNAMIC_DISPATCH(extremes_of)(values, size);
}

}  // namespace streampca::kernels
#endif
