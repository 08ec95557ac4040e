#include "kernels/sweep.hpp"

#include <cmath>
#include <cstring>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/sweep.cpp"
#include <hwy/foreach_target.h>  // NOLINT(bugprone-suspicious-include)

#include "kernels/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace streampca::kernels::HWY_NAMESPACE {
namespace {

constexpr Tag<double> doubles;

/// Rows that are read side by side: enough to keep a column's sums in registers for a while, and few enough
/// for the processor to fetch ahead.
constexpr Index row_group = 8;

HWY_INLINE auto is_ordinary(Vec<double> x) { return hn::Le(hn::Abs(x), hn::Set(doubles, max_magnitude)); }

template <class T>
Values inspect_run(const T* values, Index size) {
  const Tag<T> d;
  const Vec<T> limit =
      hn::Set(d, static_cast<T>(std::min<double>(max_magnitude, std::numeric_limits<T>::max())));
  auto gaps = hn::FirstN(d, 0);
  auto excess = gaps;
  for_each_vector<T>(size, [&](Index j, auto count) STREAMPCA_INLINED {
    const Vec<T> x = load(d, values + j, count);
    gaps = hn::Or(gaps, hn::IsNaN(x));
    excess = hn::Or(excess, hn::Gt(hn::Abs(x), limit));
  });
  if (!hn::AllFalse(d, excess)) {
    return Values::out_of_range;
  }
  return hn::AllFalse(d, gaps) ? Values::ordinary : Values::with_gaps;
}

template <class From, class To>
Values convert_as(const void* from, Index count, To* HWY_RESTRICT to) {
  constexpr Index piece = 2048;  // inspected while it is in the first-level cache
  Values worst = Values::ordinary;
  for (Index first = 0; first < count; first += piece) {
    const Index end = std::min(first + piece, count);
    for (Index j = first; j < end; ++j) {
      From value;  // the caller's memory may be unaligned
      std::memcpy(&value, static_cast<const char*>(from) + j * Index{sizeof value}, sizeof value);
      to[j] = static_cast<To>(value);  // NOLINT(bugprone-signed-char-misuse)
    }
    if constexpr (std::is_floating_point_v<From>) {
      worst = std::max(worst, inspect_run(to + first, end - first));
    }
  }
  return worst;
}

template <class To>
Values convert_narrow(const void* from, ElementType type, Index count, To* to) {
  switch (type) {
    case ElementType::i8:
      return convert_as<std::int8_t>(from, count, to);
    case ElementType::u8:
      return convert_as<std::uint8_t>(from, count, to);
    case ElementType::i16:
      return convert_as<std::int16_t>(from, count, to);
    case ElementType::u16:
      return convert_as<std::uint16_t>(from, count, to);
    default:
      return convert_as<float>(from, count, to);
  }
}

/// Several rows at a time, since each column's centre and gain take more bytes than its entries.
template <Index Rows, class From, class To>
bool centre_group(const From* from, To* to, const RawRows& rows, Centring centring, CentredOutput out) {
  const Index step = rows.step;
  const Index ahead = rows.cols > 512 ? 128 : detail::round_up(512 / rows.cols, Rows) * step;
  Vec<double> energy[Rows];
  STREAMPCA_UNROLLED
  for (Index i = 0; i < Rows; ++i) {
    energy[i] = hn::Zero(doubles);
  }
  Vec<double> peak = hn::Zero(doubles);
  Vec<double> sum = peak;
  for_each_vector<double>(rows.cols, [&](Index j, auto count) STREAMPCA_INLINED {
    const Deviation deviation(centring, j, count);
    const Vec<double> gain = load_doubles(out.gain + j, count);
    Vec<double> x[Rows];
    STREAMPCA_UNROLLED
    for (Index i = 0; i < Rows; ++i) {
      hwy::Prefetch(from + i * step + j + ahead);
      x[i] = load_doubles(from + i * step + j, count);
    }
    Vec<double> total = hn::Zero(doubles);
    STREAMPCA_UNROLLED
    for (Index i = 0; i < Rows; ++i) {
      if constexpr (std::is_same_v<From, double>) {
        peak = hn::Max(peak, hn::Abs(x[i]));
      }
      total = hn::Add(total, x[i]);
      const Vec<double> z = hn::Mul(deviation(x[i], i), gain);
      energy[i] = hn::MulAdd(z, z, energy[i]);
      store_doubles(z, to + i * out.step + j, count);
    }
    sum = hn::Add(sum, total);
  });
  if (out.energy != nullptr) {
    STREAMPCA_UNROLLED
    for (Index i = 0; i < Rows; ++i) {
      out.energy[i] = hn::GetLane(hn::SumOfLanes(doubles, energy[i]));
    }
  }
  return hn::AllTrue(doubles, hn::And(is_ordinary(peak), hn::IsFinite(sum)));
}

template <class From, class To>
bool centre_as(const From* data, const RawRows& rows, const Centring& centring, CentredOutput out) {
  constexpr Index together = 4;
  bool ordinary = true;
  for (Index i = 0, count = 0; i < rows.rows; i += count) {
    count = i + together <= rows.rows ? together : 1;
    const auto group = count == 1 ? centre_group<1, From, To> : centre_group<together, From, To>;
    ordinary &= group(data + i * rows.step, static_cast<To*>(out.data) + i * out.step, rows,
                      centring.from(i, 0), out);
    out.energy += out.energy != nullptr ? count : 0;
  }
  return ordinary;
}

}  // namespace

Values convert_to_floats(const void* from, ElementType type, Index count, float* to) {
  return convert_narrow(from, type, count, to);
}

Values convert_to_doubles(const void* from, ElementType type, Index count, double* to) {
  switch (type) {
    case ElementType::f64:
      return convert_as<double>(from, count, to);
    case ElementType::i32:
      return convert_as<std::int32_t>(from, count, to);
    case ElementType::u32:
      return convert_as<std::uint32_t>(from, count, to);
    case ElementType::i64:
      return convert_as<std::int64_t>(from, count, to);
    case ElementType::u64:
      return convert_as<std::uint64_t>(from, count, to);
    default:
      return convert_narrow(from, type, count, to);
  }
}

Values inspect(const RawRows& rows) {
  const bool one_run = rows.step == rows.cols;
  return with_type(rows, [&](const auto* data) STREAMPCA_INLINED {
    Values worst = Values::ordinary;
    for (Index i = 0; i < (one_run ? 1 : rows.rows); ++i) {
      worst = std::max(worst, inspect_run(data + i * rows.step, rows.cols * (one_run ? rows.rows : 1)));
    }
    return worst;
  });
}

bool add_column_sums(const RawRows& rows, const double* weights, const double* pivot, double* sums,
                     double* squares) {
  const Index step = rows.step;
  const Index rows_ahead = std::max(row_group, 1024 / rows.cols);
  return with_type(rows, [&](const auto* data) STREAMPCA_INLINED {
    auto ordinary = is_ordinary(hn::Zero(doubles));
    const auto add_group = [&](Index first, auto size) STREAMPCA_INLINED {
      for_each_vector<double>(rows.cols, [&](Index j, auto count) STREAMPCA_INLINED {
        const Vec<double> centre = load_doubles(pivot + j, count);
        Vec<double> sum = hn::Zero(doubles);
        Vec<double> square = sum;
        Vec<double> peak = sum;
        for (Index i = 0; i < size; ++i) {
          hwy::Prefetch(data + (first + i + rows_ahead) * step + j);
          const Vec<double> x = load_doubles(data + (first + i) * step + j, count);
          if constexpr (sizeof *data == sizeof(double)) {  // a finite float is never too large
            peak = hn::Max(peak, hn::Abs(x));
          }
          const Vec<double> deviation = hn::Sub(x, centre);
          const Vec<double> weighted = hn::Mul(hn::Set(doubles, weights[first + i]), deviation);
          sum = hn::Add(sum, weighted);
          square = hn::MulAdd(weighted, deviation, square);
        }
        ordinary = hn::And(ordinary, hn::And(is_ordinary(peak), hn::IsFinite(sum)));
        store_doubles(hn::Add(sum, load_doubles(sums + j, count)), sums + j, count);
        store_doubles(hn::Add(square, load_doubles(squares + j, count)), squares + j, count);
      });
    };
    Index first = 0;
    for (; first + row_group <= rows.rows; first += row_group) {
      add_group(first, Constant<row_group>());
    }
    for (; first < rows.rows; ++first) {
      add_group(first, Constant<1>());
    }
    return hn::AllTrue(doubles, ordinary);
  });
}

bool centre(const RawRows& rows, const Centring& centring, const CentredOutput& out) {
  return with_type(rows, [&]<class From>(const From* data) STREAMPCA_INLINED {
    return out.single ? centre_as<From, float>(data, rows, centring, out)
                      : centre_as<From, double>(data, rows, centring, out);
  });
}

void uncentre(const RawRows& rows, const double* scale, const double* centre, void* out, Index out_step) {
  with_type(rows, [&]<class T>(const T* data) STREAMPCA_INLINED {
    for (Index i = 0; i < rows.rows; ++i) {
      const T* from = data + i * rows.step;
      T* to = static_cast<T*>(out) + i * out_step;
      for_each_vector<double>(rows.cols, [=](Index j, auto count) STREAMPCA_INLINED {
        const Vec<double> z = load_doubles(from + j, count);
        store_doubles(hn::MulAdd(z, load_doubles(scale + j, count), load_doubles(centre + j, count)), to + j,
                      count);
      });
    }
  });
}

void measure_columns(const RawRows& rows, const Centring& centring, const ColumnMeasures& out) {
  with_type(rows, [&](const auto* data) STREAMPCA_INLINED {
    for_each_vector<double>(rows.cols, [&](Index j, auto count) STREAMPCA_INLINED {
      const Deviation deviation(centring, j, count);
      Vec<double> sum = load_doubles(out.sums + j, count);
      Vec<double> squares = load_doubles(out.squares + j, count);
      Vec<double> peak = load_doubles(out.peaks + j, count);
      for (Index i = 0; i < rows.rows; ++i) {
        hwy::Prefetch(data + i * rows.step + j + 48);
        const Vec<double> z = deviation(load_doubles(data + i * rows.step + j, count), i);
        const Vec<double> square = hn::Mul(z, z);
        sum = hn::Add(sum, z);
        squares = hn::Add(squares, square);
        peak = hn::Max(peak, square);
      }
      store_doubles(sum, out.sums + j, count);
      store_doubles(squares, out.squares + j, count);
      store_doubles(peak, out.peaks + j, count);
    });
  });
}

}  // namespace streampca::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace streampca::kernels {

HWY_EXPORT(convert_to_doubles);
HWY_EXPORT(convert_to_floats);
HWY_EXPORT(inspect);
HWY_EXPORT(add_column_sums);
HWY_EXPORT(centre);
HWY_EXPORT(uncentre);
HWY_EXPORT(measure_columns);

Values convert(const void* from, ElementType type, Index count, double* to) {
  return HWY_DYNAMIC_DISPATCH(convert_to_doubles)(from, type, count, to);
}
Values convert(const void* from, ElementType type, Index count, float* to) {
  return HWY_DYNAMIC_DISPATCH(convert_to_floats)(from, type, count, to);
}
Values inspect(const RawRows& rows) { return HWY_DYNAMIC_DISPATCH(inspect)(rows); }
bool add_column_sums(const RawRows& rows, const double* weights, const double* pivot, double* sums,
                     double* squares) {
  return HWY_DYNAMIC_DISPATCH(add_column_sums)(rows, weights, pivot, sums, squares);
}
bool centre(const RawRows& rows, const Centring& centring, const CentredOutput& out) {
  return HWY_DYNAMIC_DISPATCH(centre)(rows, centring, out);
}
void uncentre(const RawRows& rows, const double* scale, const double* centre, void* out, Index out_step) {
  HWY_DYNAMIC_DISPATCH(uncentre)(rows, scale, centre, out, out_step);
}
void measure_columns(const RawRows& rows, const Centring& centring, const ColumnMeasures& out) {
  HWY_DYNAMIC_DISPATCH(measure_columns)(rows, centring, out);
}

}  // namespace streampca::kernels
#endif
