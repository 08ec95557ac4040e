#include "kernels/scatter.hpp"

#include <atomic>
#include <bit>

#include "base/buffer.hpp"
#include "base/mix.hpp"
#include "kernels/dither.hpp"
#include "kernels/triangle_layout.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/scatter.cpp"
#include <hwy/foreach_target.h>  // NOLINT(bugprone-suspicious-include)

#include "kernels/scatter_tiles-inl.hpp"
#include "kernels/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace streampca::kernels::HWY_NAMESPACE {
namespace {

using detail::pieces_of;
using detail::round_up;
using Pair = std::int32_t;

constexpr Tag<double> doubles;
/// Rows that one task packs.
constexpr Index pack_rows = shortest_chunk;

template <class Fetch>
HWY_NOINLINE void add_tile(const double* left, const double* right, Index lines, Index width,
                           Destination place, Fetch fetch) {
  constexpr Index panel = tile_width<double>;
  with_vectors<double>(width, [&](auto vectors) STREAMPCA_INLINED {
    multiply_tile<tile_rows, vectors>(lines, entries_of(left, fetch), right, panel,
                                      [&](Index r, Index v, Vec<double> sum) STREAMPCA_INLINED {
                                        const Index at = r * place.step + v * lanes<double>;
                                        hn::Store(hn::Add(hn::Load(doubles, place.in + at), sum), doubles,
                                                  place.out + at);
                                      });
  });
}

HWY_INLINE Vec<double> widen(Vec<Pair> sums, [[maybe_unused]] Index half) {
#if HWY_TARGET == HWY_SCALAR
  return hn::PromoteTo(doubles, sums);
#else
  const hn::Half<Tag<Pair>> d;
  return hn::PromoteTo(doubles, half == 0 ? hn::LowerHalf(d, sums) : hn::UpperHalf(d, sums));
#endif
}

template <class Fetch>
HWY_NOINLINE void add_tile(const Pair* left, const Pair* right, Index lines, Index width, Destination place,
                           const double* left_steps, const double* right_steps, Fetch fetch) {
  constexpr Index panel = tile_width<Pair>;
  with_vectors<Pair>(width, [&](auto vectors) STREAMPCA_INLINED {
    multiply_tile<tile_rows, vectors>(
        lines, entries_of(left, fetch), right, panel, [&](Index r, Index v, Vec<Pair> sum) STREAMPCA_INLINED {
          STREAMPCA_UNROLLED
          for (Index half = 0; half < lanes<Pair> / lanes<double>; ++half) {
            const Index j = v * lanes<Pair> + half * lanes<double>;
            const Index at = r * place.step + j;
            const Vec<double> unit =
                hn::Mul(hn::Set(doubles, left_steps[r]), hn::Load(doubles, right_steps + j));
            hn::Store(hn::MulAdd(widen(sum, half), unit, hn::Load(doubles, place.in + at)), doubles,
                      place.out + at);
          }
        });
  });
}

template <class T>
void pack_doubles(const T* data, const RawRows& rows, const Centring& centring, Index first, Index count,
                  const Packed<double>& z) {
  const Index step = rows.step;
  for_each_vector<double>(rows.cols, [&](Index j, auto width) STREAMPCA_INLINED {
    const Deviation deviation(centring, j, width);
    double* out = z.at(first, j);
    for (Index i = first; i < first + count; ++i, out += tile_width<double>) {
      hwy::Prefetch(data + i * step + j + 48);
      hn::Store(deviation(load_doubles(data + i * step + j, width), i), doubles, out);
    }
  });
  z.pad(first, count);
}

/// For doubles that include `floor_offset`: their floors without it, in the low halves of one vector.
HWY_INLINE Vec<Pair> floors(Vec<double> first, [[maybe_unused]] Vec<double> second) {
  const Tag<Pair> pairs;
#if HWY_TARGET == HWY_SCALAR
  return hn::Set(pairs, static_cast<Pair>(std::bit_cast<std::int64_t>(hn::GetLane(first)) >> 32));
#else
  return hn::ConcatOdd(pairs, hn::BitCast(pairs, second), hn::BitCast(pairs, first));
#endif
}

/// One vector of columns, in units of their steps and with `floor_offset` added.
template <bool Whole, class T, class Count>
class Quantizer {
 public:
  HWY_INLINE Quantizer(const T* data, const RawRows& rows, const Centring& centring, const double* gains,
                       Index column, Count count)
      : deviation_(centring, column, count),
        gain_(hn::Load(doubles, gains + column)),
        data_(data + column),
        step_(rows.step),
        column_(static_cast<std::size_t>(column)),
        count_(count) {}

  HWY_INLINE Vec<double> operator()(Index row, std::size_t phase, hn::Mask<Tag<double>>& misfits) const {
    const Vec<double> value = deviation_(load_doubles(data_ + row * step_, count_), row);
    if constexpr (Whole) {
      misfits = hn::Or(misfits, hn::Ne(value, hn::Round(value)));
      return hn::Add(value, hn::Set(doubles, floor_offset));
    } else {
      return hn::MulAdd(value, gain_, hn::LoadU(doubles, &dither[phase + column_ % dither_period]));
    }
  }

 private:
  Deviation deviation_;
  Vec<double> gain_;
  const T* data_;
  Index step_;
  std::size_t column_;
  Count count_;
};

/// Returns whether the rows were whole numbers; that is only looked at if they are `Whole`.
template <bool Whole, class T>
bool pack_pairs(const T* data, const RawRows& rows, const Centring& centring, const double* gains,
                std::uint64_t seed, Index first, Index count, const Packed<Pair>& z) {
  const Tag<Pair> pairs;
  std::size_t phases[pack_rows];
  for (Index i = 0; i < count; ++i) {
    phases[i] =
        detail::mix((seed + static_cast<std::uint64_t>(first + i)) * detail::mix_increment) % dither_period;
  }
  auto misfits = hn::FirstN(doubles, 0);
  const auto pack = [&](Index j, auto left_count, auto right_count) STREAMPCA_INLINED {
    const Quantizer<Whole, T, decltype(left_count)> left(data, rows, centring, gains, j, left_count);
    const Quantizer<Whole, T, decltype(right_count)> right(data, rows, centring, gains, j + lanes<Pair> / 2,
                                                           right_count);
    const auto integers = [&, step = rows.step](Index i) STREAMPCA_INLINED {
      hwy::Prefetch(data + (first + i) * step + j + 48);
      return floors(left(first + i, phases[i], misfits), right(first + i, phases[i], misfits));
    };
    Pair* out = z.at(first / 2, j);
    for (Index i = 0; i < count; i += 2, out += tile_width<Pair>) {
      const Vec<Pair> low = hn::And(integers(i), hn::Set(pairs, 0xFFFF));
      hn::Store(i + 1 < count ? hn::Or(low, hn::ShiftLeft<16>(integers(i + 1))) : low, pairs, out);
    }
  };
  for_each_vector<Pair>(rows.cols, [&](Index j, auto width) STREAMPCA_INLINED {
    if constexpr (std::is_integral_v<decltype(width)>) {
      pack(j, std::min(width, lanes<double>), std::max<Index>(width - lanes<double>, 0));
    } else {
      pack(j, Constant<lanes<double>>(), Constant<lanes<double>>());
    }
  });
  z.pad(first / 2, pieces_of(count, 2));
  return hn::AllFalse(doubles, misfits);
}

void add_outer_products(const Patch& patch, Index size, const double* f, const double* u, double* to) {
  for (Index i = std::max(patch.top, patch.left); i < std::min(patch.top + Patch::height, size); ++i) {
    double* out = to + row_offset(i);
    const Vec<double> f_i = hn::Set(doubles, f[i]);
    const Vec<double> u_i = hn::Set(doubles, u[i]);
    for_each_vector<double>(
        std::min(Patch::width, i + 1 - patch.left), [&](Index j, auto count) STREAMPCA_INLINED {
          j += patch.left;
          const Vec<double> term =
              hn::MulAdd(f_i, load_doubles(u + j, count), hn::Mul(u_i, load_doubles(f + j, count)));
          hn::Store(hn::Add(hn::Load(doubles, out + j), term), doubles, out + j);
        });
  }
}

/// Each chunk's steps and then their inverses, in rows that are aligned, and padded as the triangle's are.
detail::Buffer steps_and_gains(const Quantization& quantization, Index chunks, Index cols) {
  const Index width = round_up(cols, strip_rows);
  auto table = detail::Buffer::of<double>(2 * chunks * width);
  const Vec<double> one = hn::Set(doubles, 1);
  for (Index c = 0; c < chunks; ++c) {
    double* out = table.as<double>() + 2 * c * width;
    for (Index j = 0; j < width; j += lanes<double>) {
      const Index count = std::clamp<Index>(cols - j, 0, lanes<double>);
      const Vec<double> step =
          quantization.steps != nullptr ? load(doubles, quantization.steps + c * cols + j, count) : one;
      hn::Store(step, doubles, out + j);
      hn::Store(hn::IfThenElseZero(hn::Gt(step, hn::Zero(doubles)), hn::Div(one, step)), doubles,
                out + width + j);
    }
  }
  return table;
}

void add_double_scatter(const RawRows& rows, const Centring& centring, const double* from, double* to) {
  const Packed<double> z(rows.rows, rows.cols);
  detail::for_each_piece(rows.rows, pack_rows, rows.rows * rows.cols * detail::work_per_entry,
                         [&](Index first, Index count) HWY_ATTR {
                           with_type(rows, [&](const auto* data) STREAMPCA_INLINED {
                             pack_doubles(data, rows, centring, first, count, z);
                           });
                         });
  NextBlock next(rows, z.lines());
  const auto add = [&](Index line, Index i, Index j, Index width, Destination place) STREAMPCA_INLINED {
    const Index lines = std::min(slab_lines, z.lines() - line);
    next.beside(lines, width, [&](auto fetch) STREAMPCA_INLINED {
      add_tile(z.at(line, i), z.at(line, j), lines, width, place, fetch);
    });
  };
  for_each_tile(z, from, to, add, [](const Patch& /*patch*/) {});
}

}  // namespace

void add_scatter(const RawRows& rows, const Centring& centring, const double* from, double* to) {
  constexpr Index most_rows = 2 * slab_lines;  // bounds the packed copy
  for (Index top = 0; top < rows.rows; top += most_rows, from = to) {
    add_double_scatter(rows.part(top, std::min(most_rows, rows.rows - top), 0, rows.cols),
                       centring.from(top, 0), from, to);
  }
}

bool add_integer_scatter(const RawRows& rows, const Centring& centring, const Quantization& quantization,
                         const double* from, double* to) {
  const Packed<Pair> z(pieces_of(rows.rows, 2), rows.cols);
  const Index chunk_lines = quantization.chunk_rows / 2;
  const Index padded = round_up(rows.cols, strip_rows);
  const detail::Buffer steps = steps_and_gains(quantization, pieces_of(z.lines(), chunk_lines), rows.cols);
  const auto steps_at = [&](Index line) { return steps.as<double>() + line / chunk_lines * 2 * padded; };
  std::atomic<bool> fits = true;
  const auto pack = [&](Index first, Index count) HWY_ATTR {
    with_type(rows, [&](const auto* data) STREAMPCA_INLINED {
      if (quantization.steps != nullptr) {
        pack_pairs<false>(data, rows, centring, steps_at(first / 2) + padded, quantization.seed, first, count,
                          z);
      } else if (fits && !pack_pairs<true>(data, rows, centring, steps_at(0), 0, first, count, z)) {
        fits = false;
      }
    });
  };
  detail::for_each_piece(rows.rows, pack_rows, rows.rows * rows.cols * detail::work_per_entry, pack);
  if (!fits) {
    return false;
  }
  NextBlock next(rows, z.lines());
  const auto add = [&](Index slab, Index i, Index j, Index width, Destination place) STREAMPCA_INLINED {
    const Index end = std::min(slab + slab_lines, z.lines());
    const double* unit = steps_at(slab);
    for (Index line = slab; line < end; line += chunk_lines, unit += 2 * padded) {
      const Index lines = std::min(chunk_lines, end - line);
      next.beside(lines, width, [&](auto fetch) STREAMPCA_INLINED {
        add_tile(z.at(line, i), z.at(line, j), lines, width, place, unit + i, unit + j, fetch);
      });
      place.in = place.out;
    }
  };
  for_each_tile(z, from, to, add, [&](const Patch& patch) HWY_ATTR {
    if (quantization.f != nullptr) {
      add_outer_products(patch, rows.cols, quantization.f, quantization.u, to);
    }
  });
  return true;
}

}  // namespace streampca::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace streampca::kernels {

HWY_EXPORT(add_scatter);
HWY_EXPORT(add_integer_scatter);

void add_scatter(const RawRows& rows, const Centring& centring, const double* from, double* to) {
  HWY_DYNAMIC_DISPATCH(add_scatter)(rows, centring, from, to);
}

bool add_integer_scatter(const RawRows& rows, const Centring& centring, const Quantization& quantization,
                         const double* from, double* to) {
  return HWY_DYNAMIC_DISPATCH(add_integer_scatter)(rows, centring, quantization, from, to);
}

}  // namespace streampca::kernels
#endif
