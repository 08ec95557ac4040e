// How a block is laid out for the scatter kernels, and the order in which its tiles are taken. Highway
// includes this once for each target, hence the toggled guard.
#if defined(STREAMPCA_SCATTER_TILES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef STREAMPCA_SCATTER_TILES_INL
#undef STREAMPCA_SCATTER_TILES_INL
#else
#define STREAMPCA_SCATTER_TILES_INL
#endif

#include "base/buffer.hpp"
#include "kernels/triangle_layout.hpp"
#include "kernels/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace streampca::kernels::HWY_NAMESPACE {

/// Lines of a panel that are summed in one go.
inline constexpr Index slab_lines = 256;

/// Z as the tiles read it: slabs of lines, each cut into panels a tile wide. A line is a row of doubles, or
/// two rows of integers.
template <class T>
class Packed {
 public:
  Packed(Index lines, Index cols)
      : lines_(lines),
        cols_(cols),
        height_(std::min(lines, slab_lines)),
        width_(detail::round_up(detail::round_up(cols, strip_rows), tile_width<T>)),
        memory_(detail::Buffer::of<T>(detail::round_up(lines, height_) * width_)) {}

  [[nodiscard]] Index lines() const { return lines_; }
  [[nodiscard]] Index cols() const { return cols_; }
  [[nodiscard]] T* at(Index line, Index col) const {
    constexpr Index panel = tile_width<T>;
    const Index within = line % slab_lines;
    return memory_.as<T>() + (line - within) * width_ + (col / panel * height_ + within) * panel +
           col % panel;
  }

  /// Tiles read on to the end of the last strip.
  void pad(Index first_line, Index count) const {
    for (Index j = detail::round_up(cols_, lanes<T>); j < detail::round_up(cols_, strip_rows);
         j += lanes<T>) {
      for (Index line = 0; line < count; ++line) {
        std::fill_n(at(first_line, j) + line * tile_width<T>, lanes<T>, T{0});
      }
    }
  }

 private:
  Index lines_;
  Index cols_;
  Index height_;
  Index width_;
  detail::Buffer memory_;
};

/// Where a tile's sums go: out = in + sums.
struct Destination {
  const double* in;
  double* out;
  Index step;
};

/// A task's part of the triangle, which stays in the second-level cache along with its panels.
struct Patch {
  static constexpr Index height = 96;
  static constexpr Index width = 192;
  Index top;
  Index left;
};

/// Narrow rows take about as long to come from memory as to multiply. So their tiles fetch what lies behind
/// them, which is usually the next block, at an even pace.
class NextBlock {
 public:
  NextBlock(const RawRows& rows, Index lines)
      : next_(static_cast<const char*>(rows.part(rows.rows, 0, 0, 0).data)) {
    if (rows.cols <= Patch::height && rows.step == rows.cols) {  // then there is only one task
      const Index bytes = next_ - static_cast<const char*>(rows.data);
      pace_ = 2 * static_cast<double>(bytes * tile_rows) / static_cast<double>(lines * rows.cols * rows.cols);
    }
  }

  /// Calls add(fetch) for a tile of this size.
  template <class Add>
  HWY_INLINE void beside(Index lines, Index width, const Add& add) {
    const auto step = static_cast<Index>(pace_ * static_cast<double>(width));
    if (step == 0) {
      add([](Index /*line*/) STREAMPCA_INLINED {});
      return;
    }
    add([start = next_, step](Index line)
            STREAMPCA_INLINED { __builtin_prefetch(start + line * step, 0, 2); });
    next_ += lines * step;
  }

 private:
  const char* next_;
  /// Bytes for each line and column of a tile.
  double pace_ = 0;
};

/// The entries of a left panel, for `multiply_tile`.
template <class T, class Fetch>
HWY_INLINE auto entries_of(const T* left, Fetch fetch) {
  return [=](Index r, Index p) STREAMPCA_INLINED {
    if (r == 0) {
      fetch(p);
    }
    return left[p * tile_width<T> + r];
  };
}

/// Calls add(line, i, j, width, destination) for each slab and tile, and then finish(patch) for each patch.
template <class T, class Add, class Finish>
void for_each_tile(const Packed<T>& z, const double* from, double* to, const Add& add, const Finish& finish) {
  const Index down = detail::pieces_of(z.cols(), Patch::height);
  const Index across = detail::pieces_of(z.cols(), Patch::width);
  const Index work = z.lines() * z.cols() * z.cols() / Index{16 / sizeof(T)};
  detail::for_each_task(down * across, work, [&](Index task) HWY_ATTR {
    const Patch patch{(down - 1 - task % down) * Patch::height, task / down * Patch::width};
    const Index bottom = std::min(patch.top + Patch::height, z.cols());
    for (Index line = 0; line < z.lines(); line += slab_lines) {
      const double* in = line == 0 ? from : to;
      for (Index i = std::max(patch.top, patch.left); i < bottom; i += tile_rows) {
        const Index end = std::min(patch.left + Patch::width, i + tile_rows);
        for (Index j = patch.left; j < end; j += tile_width<T>) {
          const Index at = row_offset(i) + j;
          for (Index r = 0; line == 0 && r < tile_rows; ++r) {
            prefetch(in + at + r * row_length(i), tile_width<T>);
            prefetch(to + at + r * row_length(i), tile_width<T>);
          }
          add(line, i, j, std::min(end - j, tile_width<T>), Destination{in + at, to + at, row_length(i)});
        }
      }
    }
    finish(patch);
  });
}

}  // namespace streampca::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
