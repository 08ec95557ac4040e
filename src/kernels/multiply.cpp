#include "kernels/multiply.hpp"

#include "base/buffer.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/multiply.cpp"
#include <hwy/foreach_target.h>  // NOLINT(bugprone-suspicious-include)

#include "kernels/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace streampca::kernels::HWY_NAMESPACE {
namespace {

// A slab of b stays in the second-level cache, while a tile's rows of a stay in the first.
template <class T>
constexpr Index slab_depth = 2048 / sizeof(T);
constexpr Index slab_width = 192;
static_assert(2048 * slab_width <= detail::thread_scratch_bytes);

/// Copies columns [first, end) of b, padded with zeros, into panels that a tile reads in order.
template <class T>
void pack_rows(Operand<T> b, Index depth, Index first, Index end, T* HWY_RESTRICT slab) {
  const Tag<T> d;
  constexpr Index rows_ahead = 4;
  for (Index p = 0; p < depth; ++p) {
    for_each_vector<T>(end - first, [&](Index offset, auto count) STREAMPCA_INLINED {
      const Index j = first + offset;
      const Index within = j % tile_width<T>;
      hwy::Prefetch(&b(p, j) + rows_ahead * b.row_step);
      hn::Store(load(d, &b(p, j), count), d, slab + (j - within) * depth + p * tile_width<T> + within);
    });
  }
}

/// Turns a square of vectors, by as many perfect unshuffles as its side has bits.
template <class T>
HWY_INLINE void transpose([[maybe_unused]] Vec<T> (&square)[lanes<T>]) {
#if HWY_TARGET != HWY_SCALAR
  constexpr Index half = lanes<T> / 2;
  STREAMPCA_UNROLLED
  for (Index span = 1; span < lanes<T>; span *= 2) {
    Vec<T> next[lanes<T>];
    STREAMPCA_UNROLLED
    for (Index i = 0; i < half; ++i) {
      next[i] = hn::ConcatEven(Tag<T>(), square[2 * i + 1], square[2 * i]);
      next[half + i] = hn::ConcatOdd(Tag<T>(), square[2 * i + 1], square[2 * i]);
    }
    STREAMPCA_UNROLLED
    for (Index i = 0; i < lanes<T>; ++i) {
      square[i] = next[i];
    }
  }
#endif
}

/// The same where the columns are contiguous. The padding repeats the last one.
template <class T>
void pack_columns(Operand<T> b, Index depth, Index end, T* HWY_RESTRICT slab) {
  const Tag<T> d;
  constexpr Index ahead = 256 / sizeof(T);
  for (Index first = 0; first < end; first += lanes<T>) {
    const Index within = first % tile_width<T>;
    T* out = slab + (first - within) * depth + within;
    for_each_vector<T>(depth, [&](Index top, auto count) STREAMPCA_INLINED {
      Vec<T> square[lanes<T>];
      STREAMPCA_UNROLLED
      for (Index j = 0; j < lanes<T>; ++j) {
        const T* column = &b(top, std::min(first + j, end - 1));
        hwy::Prefetch(column + ahead);
        square[j] = load(d, column, count);
      }
      transpose<T>(square);
      STREAMPCA_UNROLLED
      for (Index p = 0; p < lanes<T>; ++p) {
        if (p < count) {
          hn::Store(square[p], d, out + (top + p) * tile_width<T>);
        }
      }
    });
  }
}

/// Rows to bring into the second-level cache meanwhile: one for every 16 steps of a sum.
template <class T>
struct Upcoming {
  const T* data;
  Index step;
};

/// A function of its own, since whatever else were live would push one of AVX2's sums out of its register.
template <Index Rows, Index Vectors, class T>
HWY_NOINLINE void sum_tile(const Product<T>& product, const T* right, Index right_step, Upcoming<T> upcoming,
                           Vec<T> (&sums)[Rows][Vectors]) {
  const T* left[Rows];
  for (Index r = 0; r < Rows; ++r) {
    left[r] = &product.a(std::min(r, product.rows - 1), 0);
  }
  const Index row_step = product.a.row_step;
  const T* next = product.a.data + Rows * row_step;
  multiply_tile<Rows, Vectors>(
      product.depth,
      [&](Index r, Index p) STREAMPCA_INLINED {
        if (r == 0) {  // the next tile's rows, in turn
          hwy::Prefetch(next + (p & (Rows - 1)) * row_step + p);
          __builtin_prefetch(upcoming.data + (p >> 4) * upcoming.step + (p & 15) * (slab_width / 16), 0, 2);
        }
        return left[r][p];
      },
      right, right_step, [&](Index r, Index v, Vec<T> sum) STREAMPCA_INLINED { sums[r][v] = sum; });
}

/// The first `Rows` rows and `width` columns of the product, with b at `right`.
template <Index Rows, class T>
HWY_NOINLINE void multiply_panel(const Product<T>& product, const T* right, Index right_step, Index width,
                                 Upcoming<T> upcoming) {
  const Tag<T> d;
  with_vectors<T>(width, [&](auto vectors) STREAMPCA_INLINED {
    Vec<T> sums[Rows][vectors];
    sum_tile<Rows, vectors>(product, right, right_step, upcoming, sums);
    const Vec<T> alpha = hn::Set(d, product.alpha);
    const bool adds = product.adds;
    for (Index r = 0, rows = std::min(Rows, product.rows); r < rows; ++r) {
      T* out = product.out + r * product.out_step;
      const auto finish = [&](Index v, auto count) STREAMPCA_INLINED {
        const Vec<T> before = adds ? load(d, out + v * lanes<T>, count) : hn::Zero(d);
        store(hn::MulAdd(alpha, sums[r][v], before), d, out + v * lanes<T>, count);
      };
      for (Index v = 0; v + 1 < vectors; ++v) {
        finish(v, Constant<lanes<T>>());
      }
      const Index rest = width - (vectors - 1) * lanes<T>;
      rest == lanes<T> ? finish(vectors - 1, Constant<lanes<T>>()) : finish(vectors - 1, rest);
    }
  });
}

/// A product whose b fits in `slab`.
template <Index Rows, class T>
void multiply_slab(const Product<T>& product, T* slab) {
  constexpr Index width = tile_width<T>;
  // Copying b pays only if several tiles read it, and its rows lie far apart.
  const Index unpacked =
      product.b.col_step == 1 && (product.rows <= 2 * Rows || product.b.row_step <= slab_width)
          ? product.cols / width * width
          : 0;
  product.b.col_step == 1 ? pack_rows(product.b, product.depth, unpacked, product.cols, slab)
                          : pack_columns(product.b, product.depth, product.cols, slab);
  T turned[Rows * slab_depth<T>];
  // The slab to the right usually comes next, and copying it would wait for memory.
  Index fetched = product.b.col_step == 1 && product.b.row_step > 4 * slab_width ? 0 : product.depth;
  for (Index i = std::max<Index>(-product.band, 0) / Rows * Rows; i < product.rows; i += Rows) {
    Product<T> tile = product;
    tile.rows = std::min(Rows, product.rows - i);
    tile.a = product.a.from(i, 0);
    if (product.a.col_step != 1) {
      for (Index p = 0; p < product.depth; ++p) {
        for (Index r = 0; r < tile.rows; ++r) {
          turned[r * product.depth + p] = tile.a(r, p);
        }
      }
      tile.a = {turned, product.depth, 1};
    }
    const Index end = std::min(product.cols, i + Rows + product.band);
    for (Index j = 0; j < end; j += width) {
      tile.out = product.out + i * product.out_step + j;
      for (Index r = 0; r < tile.rows; ++r) {
        prefetch(tile.out + r * product.out_step, width);
      }
      const Upcoming<T> upcoming = fetched < product.depth
                                       ? Upcoming<T>{&product.b(fetched, product.cols), product.b.row_step}
                                       : Upcoming<T>{slab, 0};
      fetched += product.depth / 16;
      j < unpacked
          ? multiply_panel<Rows>(tile, &product.b(0, j), product.b.row_step, width, upcoming)
          : multiply_panel<Rows>(tile, slab + j * product.depth, width, std::min(width, end - j), upcoming);
    }
  }
}

/// The first `Rows` rows against columns that are contiguous: dot products, with no copy.
template <Index Rows, class T>
void multiply_by_dots(const Product<T>& product) {
  const Tag<T> d;
  constexpr Index together = 4;
  const T* rows[Rows];
  for (Index r = 0; r < Rows; ++r) {
    rows[r] = &product.a(std::min(r, product.rows - 1), 0);
  }
  for (Index j = 0; j < std::min(product.cols, Rows + product.band); j += together) {
    const T* columns[together];
    Vec<T> sums[Rows][together];
    STREAMPCA_UNROLLED
    for (Index c = 0; c < together; ++c) {
      columns[c] = &product.b(0, std::min(j + c, product.cols - 1));
      STREAMPCA_UNROLLED
      for (Index r = 0; r < Rows; ++r) {
        sums[r][c] = hn::Zero(d);
      }
    }
    for_each_vector<T>(product.depth, [&](Index p, auto count) STREAMPCA_INLINED {
      STREAMPCA_UNROLLED
      for (Index c = 0; c < together; ++c) {
        const Vec<T> column = load(d, columns[c] + p, count);
        STREAMPCA_UNROLLED
        for (Index r = 0; r < Rows; ++r) {
          sums[r][c] = hn::MulAdd(load(d, rows[r] + p, count), column, sums[r][c]);
        }
      }
    });
    STREAMPCA_UNROLLED
    for (Index r = 0; r < Rows; ++r) {
      STREAMPCA_UNROLLED
      for (Index c = 0; c < together; ++c) {
        if (r < product.rows && j + c < product.cols) {
          T& out = product.out[r * product.out_step + j + c];
          out = product.alpha * hn::GetLane(hn::SumOfLanes(d, sums[r][c])) + (product.adds ? out : 0);
        }
      }
    }
  }
}

/// For so few columns that turning them would take longer than the products. They stay in the first cache.
template <class T>
void multiply_few_columns(const Product<T>& product) {
  constexpr Index rows = std::max<Index>(tile_rows / 2, 1);
  constexpr Index length = 2 * slab_depth<T>;
  for (Index p = 0; p < product.depth; p += length) {
    for (Index i = 0; i < product.rows; i += rows) {
      Product<T> part = product;
      part.rows = std::min(rows, product.rows - i);
      part.depth = std::min(length, product.depth - p);
      part.a = product.a.from(i, p);
      part.b = product.b.from(p, 0);
      part.out = product.out + i * product.out_step;
      part.adds = product.adds || p > 0;
      part.band = product.band + i;
      multiply_by_dots<rows>(part);
    }
  }
}

template <class T>
void multiply_any(const Product<T>& product) {
  if (product.depth == 0) {
    for (Index i = 0; !product.adds && i < product.rows; ++i) {
      std::fill_n(product.out + i * product.out_step, product.cols, T{0});
    }
    return;
  }
  const bool has_dots = product.a.col_step == 1 && product.b.row_step == 1;
  if (has_dots && product.rows == 1) {
    multiply_by_dots<1>(product);
    return;
  }
  if (has_dots && product.b.col_step != 1 && product.cols <= 8 && product.depth >= slab_depth<T>) {
    multiply_few_columns(product);
    return;
  }
  T* slab = static_cast<T*>(detail::scratch_of_this_thread());
  for (Index j = 0; j < product.cols; j += slab_width) {
    for (Index p = 0; p < product.depth; p += slab_depth<T>) {
      Product<T> part = product;
      part.cols = std::min(slab_width, product.cols - j);
      part.depth = std::min(slab_depth<T>, product.depth - p);
      part.a = product.a.from(0, p);
      part.b = product.b.from(p, j);
      part.out = product.out + j;
      part.adds = product.adds || p > 0;
      part.band = product.band - j;
      product.rows == 1 ? multiply_slab<1>(part, slab) : multiply_slab<tile_rows>(part, slab);
    }
  }
}

}  // namespace

void multiply_doubles(const Product<double>& product) { multiply_any(product); }
void multiply_floats(const Product<float>& product) { multiply_any(product); }
const char* own_name() { return hwy::TargetName(HWY_TARGET); }

}  // namespace streampca::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace streampca::kernels {

HWY_EXPORT(multiply_doubles);
HWY_EXPORT(multiply_floats);
HWY_EXPORT(own_name);

void multiply(const Product<double>& product) { HWY_DYNAMIC_DISPATCH(multiply_doubles)(product); }
void multiply(const Product<float>& product) { HWY_DYNAMIC_DISPATCH(multiply_floats)(product); }
const char* target_name() { return HWY_DYNAMIC_DISPATCH(own_name)(); }

}  // namespace streampca::kernels
#endif
