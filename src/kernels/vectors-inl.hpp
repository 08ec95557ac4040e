// What all kernels share. Highway includes this once for each target, hence the toggled guard.
#if defined(STREAMPCA_VECTORS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef STREAMPCA_VECTORS_INL
#undef STREAMPCA_VECTORS_INL
#else
#define STREAMPCA_VECTORS_INL
#endif

#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <type_traits>

#include "base/parallel.hpp"
#include "kernels/raw_rows.hpp"

#undef STREAMPCA_INLINED
#define STREAMPCA_INLINED HWY_ATTR __attribute__((always_inline))
#define STREAMPCA_UNROLLED _Pragma("GCC unroll 16")

HWY_BEFORE_NAMESPACE();
namespace streampca::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
using Tag = hn::ScalableTag<T>;
template <class T>
using Vec = hn::Vec<Tag<T>>;
template <class T>
inline constexpr Index lanes = hn::MaxLanes(Tag<T>());
template <Index Value>
using Constant = std::integral_constant<Index, Value>;

// A tile of sums fills the registers: this many rows of this many vectors.
inline constexpr Index tile_rows =
    lanes<double> >= 4 ? std::min<Index>(lanes<double>, 8) : 2 + 2 * HWY_ARCH_ARM;
inline constexpr Index tile_vectors = lanes<double> >= 4 ? 3 : 4;
template <class T>
inline constexpr Index tile_width = tile_vectors * lanes<T>;

/// The first `count` lanes, and zeros. Nothing beyond them is touched.
template <class D, class Count>
HWY_INLINE hn::Vec<D> load(D d, const hn::TFromD<D>* from, Count count) {
  if constexpr (!std::is_integral_v<Count>) {
    return hn::LoadU(d, from);
  } else if constexpr (HWY_MEM_OPS_MIGHT_FAULT) {
    hn::TFromD<D> part[hn::MaxLanes(D())];
    for (Index i = 0; i < std::ssize(part); ++i) {
      part[i] = i < count ? from[i] : 0;
    }
    return hn::LoadU(d, part);
  } else {
    return hn::MaskedLoad(hn::FirstN(d, static_cast<std::size_t>(count)), d, from);
  }
}

template <class D, class Count>
HWY_INLINE void store(hn::Vec<D> values, D d, hn::TFromD<D>* to, Count count) {
  if constexpr (!std::is_integral_v<Count>) {
    hn::StoreU(values, d, to);
  } else if constexpr (HWY_MEM_OPS_MIGHT_FAULT) {
    hn::TFromD<D> part[hn::MaxLanes(D())];
    hn::StoreU(values, d, part);
    for (Index i = 0; i < std::ssize(part); ++i) {
      if (i < count) {
        to[i] = part[i];
      }
    }
  } else {
    hn::BlendedStore(values, hn::FirstN(d, static_cast<std::size_t>(count)), d, to);
  }
}

template <class T, class Count>
HWY_INLINE Vec<double> load_doubles(const T* from, Count count) {
  const auto values = load(hn::Rebind<T, Tag<double>>(), from, count);
  if constexpr (std::is_same_v<T, double>) {
    return values;
  } else {
    return hn::PromoteTo(Tag<double>(), values);
  }
}

template <class T, class Count>
HWY_INLINE void store_doubles(Vec<double> values, T* to, Count count) {
  const hn::Rebind<T, Tag<double>> d;
  if constexpr (std::is_same_v<T, double>) {
    store(values, d, to, count);
  } else {
    store(hn::DemoteTo(d, values), d, to, count);
  }
}

/// Calls body(first, count) for each vector of a row. The count is a Constant, except for a partial vector.
template <class T, class Body>
HWY_INLINE void for_each_vector(Index size, const Body& body) {
  Index first = 0;
  for (; first + lanes<T> <= size; first += lanes<T>) {
    body(first, Constant<lanes<T>>());
  }
  if (first < size) {
    body(first, size - first);
  }
}

/// Calls body(data) with the rows' own type.
template <class Body>
HWY_INLINE auto with_type(const RawRows& rows, const Body& body) {
  return rows.single ? body(static_cast<const float*>(rows.data))
                     : body(static_cast<const double*>(rows.data));
}

/// One vector of a block's columns: x -> root ((x - pivot) - shift).
class Deviation {
 public:
  template <class Count>
  HWY_INLINE Deviation(const Centring& centring, Index column, Count count)
      : pivot_(load_doubles(centring.pivot + column, count)),
        shift_(load_doubles(centring.shift + column, count)),
        roots_(centring.roots) {}

  HWY_INLINE Vec<double> operator()(Vec<double> x, Index row) const {
    return hn::Mul(hn::Set(Tag<double>(), roots_[row]), hn::Sub(hn::Sub(x, pivot_), shift_));
  }

 private:
  Vec<double> pivot_;
  Vec<double> shift_;
  const double* roots_;
};

/// sum + a b, where a 32-bit lane is a pair of 16-bit integers and its product their dot product.
template <class V>
HWY_INLINE V add_product(V a, V b, V sum) {
  if constexpr (hwy::IsFloat<hn::TFromV<V>>()) {
    return hn::MulAdd(a, b, sum);
  } else {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3_DL
    // Highway 1.0 does not use VNNI, and g++ copies every sum around the intrinsic.
    asm("vpdpwssd %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
    return sum;
#elif HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
    // Left alone, g++ takes all the products first, and so has no registers for the sums.
    V product;
    asm("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0"
        : "+v"(sum.raw), "=&v"(product.raw)
        : "v"(a.raw), "vm"(b.raw));
    return sum;
#elif HWY_TARGET == HWY_SCALAR
    const auto low = [](V pair) { return hn::ShiftRight<16>(hn::ShiftLeft<16>(pair)); };
    return sum + low(a) * low(b) + hn::ShiftRight<16>(a) * hn::ShiftRight<16>(b);
#else
    const Tag<std::int32_t> d;
    const Tag<std::int16_t> halves;
    V other = hn::Zero(d);
    const V one =
        hn::ReorderWidenMulAccumulate(d, hn::BitCast(halves, a), hn::BitCast(halves, b), other, other);
    return hn::Add(sum, hn::RearrangeToOddPlusEven(one, other));
#endif
  }
}

/// The one inner loop of every product. Sums left(row, p) times row p of `right` over p, in registers, and
/// hands each vector to finish(row, vector, sum).
template <Index Rows, Index Vectors, class T, class Left, class Finish>
HWY_INLINE void multiply_tile(Index depth, const Left& left, const T* right, Index right_step,
                              const Finish& finish) {
  const Tag<T> d;
  Vec<T> sums[Rows][Vectors];
  STREAMPCA_UNROLLED
  for (Index r = 0; r < Rows; ++r) {
    STREAMPCA_UNROLLED
    for (Index v = 0; v < Vectors; ++v) {
      sums[r][v] = hn::Zero(d);
    }
  }
  for (Index p = 0; p < depth; ++p, right += right_step) {
    Vec<T> columns[Vectors];
    STREAMPCA_UNROLLED
    for (Index v = 0; v < Vectors; ++v) {
      columns[v] = hn::LoadU(d, right + v * lanes<T>);
    }
    STREAMPCA_UNROLLED
    for (Index r = 0; r < Rows; ++r) {
      const Vec<T> factor = hn::Set(d, left(r, p));
      if constexpr (HWY_TARGET == HWY_AVX2 && std::is_integral_v<T> && Vectors == tile_vectors) {
        // The product takes a register too, so the last column is read each time, from a hidden address.
        asm volatile("" : "+r"(right));
        columns[Vectors - 1] = hn::LoadU(d, right + (Vectors - 1) * lanes<T>);
      }
      STREAMPCA_UNROLLED
      for (Index v = 0; v < Vectors; ++v) {
        sums[r][v] = add_product(factor, columns[v], sums[r][v]);
      }
    }
  }
  STREAMPCA_UNROLLED
  for (Index r = 0; r < Rows; ++r) {
    STREAMPCA_UNROLLED
    for (Index v = 0; v < Vectors; ++v) {
      finish(r, v, sums[r][v]);
    }
  }
}

/// Calls body(vectors) with the Constant number of vectors that a tile needs for this many columns.
template <class T, Index Vectors = tile_vectors, class Body>
HWY_INLINE void with_vectors(Index columns, const Body& body) {
  if constexpr (Vectors > 1) {
    if (columns <= (Vectors - 1) * lanes<T>) {
      with_vectors<T, Vectors - 1>(columns, body);
      return;
    }
  }
  body(Constant<Vectors>());
}

template <class T>
HWY_INLINE void prefetch(const T* start, Index count) {
  constexpr Index cache_line = 64 / sizeof(T);
  for (Index i = 0; i < count; i += cache_line) {
    hwy::Prefetch(start + i);
  }
}

}  // namespace streampca::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
