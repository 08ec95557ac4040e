#include "kernels/sparse.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/sparse.cpp"
#include <hwy/foreach_target.h>  // NOLINT(bugprone-suspicious-include)

#include "kernels/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace streampca::kernels::HWY_NAMESPACE {
namespace {

/// Rows of a table are fetched this many entries before they are needed.
constexpr Index entries_ahead = 24;

template <Index Lines, class T, class Value>
HWY_NOINLINE void multiply_lines(const SparseProduct<T> product, const Value* values) {
  const Tag<T> d;
  constexpr Index width = Lines * table_line<T>;
  constexpr Index vectors = width / lanes<T>;
  // Narrow sums take turns, since each addition must wait for the last.
  constexpr Index turns = Lines == 1 ? 4 : (Lines == 2 ? 2 : 1);
  const std::int32_t* columns = product.rows.columns;
  const Index all_end = product.rows.starts[product.rows.rows];

  for (Index i = 0; i < product.rows.rows; ++i) {
    const Index begin = product.rows.starts[i];
    const Index end = product.rows.starts[i + 1];
    const std::int32_t* upcoming = columns + std::min(entries_ahead, all_end - end);
    const Vec<T> root = hn::Set(d, static_cast<T>(product.roots != nullptr ? product.roots[i] : 1));
    Vec<T> scores[turns][vectors];
    if (product.table != nullptr) {
      STREAMPCA_UNROLLED
      for (Index place = 0; place < turns * vectors; ++place) {
        scores[place / vectors][place % vectors] = hn::Zero(d);
      }
      const auto add = [&](Index entry, Index turn) STREAMPCA_INLINED {
        prefetch(product.table + upcoming[entry] * product.table_step, width);
        const T* row = product.table + columns[entry] * product.table_step;
        const Vec<T> value = hn::Set(d, static_cast<T>(values[entry]));
        STREAMPCA_UNROLLED
        for (Index v = 0; v < vectors; ++v) {
          scores[turn][v] = hn::MulAdd(value, hn::Load(d, row + v * lanes<T>), scores[turn][v]);
        }
      };
      Index entry = begin;
      for (; entry + turns <= end; entry += turns) {
        STREAMPCA_UNROLLED
        for (Index turn = 0; turn < turns; ++turn) {
          add(entry + turn, turn);
        }
      }
      for (; entry < end; ++entry) {
        add(entry, 0);
      }
    }
    STREAMPCA_UNROLLED
    for (Index v = 0; v < vectors; ++v) {
      const Index at = i * product.scores_step + v * lanes<T>;
      if (product.table == nullptr) {
        scores[0][v] = hn::Load(d, product.scores + at);
        continue;
      }
      STREAMPCA_UNROLLED
      for (Index turn = 1; turn < turns; ++turn) {
        scores[0][v] = hn::Add(scores[0][v], scores[turn][v]);
      }
      scores[0][v] = hn::Mul(root, hn::Sub(scores[0][v], hn::LoadU(d, product.offset + v * lanes<T>)));
      if (product.scores != nullptr) {
        hn::Store(scores[0][v], d, product.scores + at);
      }
    }
    if (product.sums == nullptr) {
      continue;
    }
    STREAMPCA_UNROLLED
    for (Index v = 0; v < vectors; ++v) {
      scores[0][v] = hn::Mul(root, scores[0][v]);
      hn::StoreU(hn::Add(hn::LoadU(d, product.total + v * lanes<T>), scores[0][v]), d,
                 product.total + v * lanes<T>);
    }
    for (Index entry = begin; entry < end; ++entry) {
      prefetch(product.sums + upcoming[entry] * width, width);
      T* row = product.sums + columns[entry] * width;
      const Vec<T> value = hn::Set(d, static_cast<T>(values[entry]));
      STREAMPCA_UNROLLED
      for (Index v = 0; v < vectors; ++v) {
        hn::Store(hn::MulAdd(value, scores[0][v], hn::Load(d, row + v * lanes<T>)), d, row + v * lanes<T>);
      }
    }
  }
}

template <Index Lines = most_table_lines, class T>
void multiply_sparse(const SparseProduct<T>& product) {
  if constexpr (Lines > 1) {
    if (product.lines < Lines) {
      multiply_sparse<Lines - 1>(product);
      return;
    }
  }
  product.rows.single ? multiply_lines<Lines>(product, static_cast<const float*>(product.rows.values))
                      : multiply_lines<Lines>(product, static_cast<const double*>(product.rows.values));
}

}  // namespace

void multiply_sparse_doubles(const SparseProduct<double>& product) { multiply_sparse(product); }
void multiply_sparse_floats(const SparseProduct<float>& product) { multiply_sparse(product); }

}  // namespace streampca::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace streampca::kernels {

HWY_EXPORT(multiply_sparse_doubles);
HWY_EXPORT(multiply_sparse_floats);

void multiply(const SparseProduct<double>& product) {
  HWY_DYNAMIC_DISPATCH(multiply_sparse_doubles)(product);
}
void multiply(const SparseProduct<float>& product) { HWY_DYNAMIC_DISPATCH(multiply_sparse_floats)(product); }

}  // namespace streampca::kernels
#endif
