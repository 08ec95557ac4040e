#pragma once

#include <Eigen/Core>
#include <array>
#include <ranges>
#include <span>
#include <type_traits>

#include <streampca/matrix_view.hpp>

// Turns the caller's Eigen objects and containers into views, on the caller's side of the binary boundary.
namespace streampca::detail {

/// The flag alone is not enough: Eigen 3.4 sets it on strided slices, which have no `data`.
template <class Derived>
concept LiesInMemory =
    (Derived::Flags & Eigen::DirectAccessBit) != 0 && requires(const Derived& x) { x.data(); };

/// Calls `use` with a view of `x`. An expression is evaluated a few rows at a time, never whole.
template <class Derived, class Use>
auto with_dense_view(const Eigen::DenseBase<Derived>& x, Use use) {
  using Scalar = typename Derived::Scalar;
  MatrixView view{.rows = x.rows(), .cols = x.cols(), .is_vector = Derived::ColsAtCompileTime == 1};
  if constexpr (LiesInMemory<Derived> && Element<Scalar>) {
    constexpr Index size = sizeof(Scalar);
    view.data = x.derived().data();
    view.type = element_type<Scalar>();
    view.row_stride = x.derived().rowStride() * size;
    view.col_stride = x.derived().colStride() * size;
    return use(view);
  } else {
    struct Source {
      Eigen::internal::evaluator<Derived> values;
      Index cols;
    };
    const Source source{Eigen::internal::evaluator<Derived>(x.derived()), x.cols()};
    view.data = &source;
    view.type = std::is_same_v<Scalar, float> ? ElementType::f32 : ElementType::f64;
    view.produce = [](const void* data, Index first, Index count, double* out) {
      const auto& from = *static_cast<const Source*>(data);
      for (Index i = first; i < first + count; ++i) {
        for (Index j = 0; j < from.cols; ++j) {
          *out++ = static_cast<double>(from.values.coeff(i, j));
        }
      }
    };
    return use(view);
  }
}

/// A sparse column vector is one row.
template <class Stored, class Use>
auto with_compressed_view(const Stored& x, Use use) {
  using Place = typename Stored::StorageIndex;
  const bool has_starts = x.outerIndexPtr() != nullptr;  // a vector has none
  const std::array<Place, 2> lone{0, static_cast<Place>(has_starts ? 0 : x.nonZeros())};
  MatrixView view =
      MatrixView::csr(has_starts ? x.outerSize() : 1, x.innerSize(),
                      has_starts ? x.outerIndexPtr() : lone.data(), x.innerIndexPtr(), x.valuePtr());
  if (!Stored::IsRowMajor && Stored::ColsAtCompileTime != 1) {
    std::swap(view.rows, view.cols);
    view.sparse.by_columns = true;
  }
  return use(view);
}

/// Dense or sparse. A sparse expression, or a matrix that is not compressed, is evaluated whole.
template <class Derived, class Use>
auto with_view(const Eigen::EigenBase<Derived>& any, Use use) {
  const Derived& x = any.derived();
  if constexpr (std::is_base_of_v<Eigen::DenseBase<Derived>, Derived>) {
    return with_dense_view(x, use);
  } else {
    if constexpr (requires { x.outerIndexPtr(); }) {
      if (x.isCompressed()) {
        return with_compressed_view(x, use);
      }
    }
    typename Derived::PlainObject copy = x;
    if constexpr (requires { copy.makeCompressed(); }) {
      copy.makeCompressed();
    }
    return with_compressed_view(copy, use);
  }
}

template <class Use>
auto with_view(const MatrixView& view, Use use) {
  return use(view);
}

/// Values that lie side by side, as in a std::vector, span or array.
template <class T>
concept FlatRow = !requires { typename T::Scalar; } && std::ranges::contiguous_range<const T> &&
                  Element<std::ranges::range_value_t<const T>>;

/// They are one row.
template <FlatRow Row, class Use>
auto with_view(const Row& row, Use use) {
  return use(MatrixView::row_major(std::ranges::data(row), 1, std::ranges::ssize(row)));
}

/// What every call takes as rows: a dense or sparse Eigen matrix or expression, a MatrixView, or those.
template <class T>
concept AnyRows = std::is_same_v<T, MatrixView> || FlatRow<T> || requires(const T& x) { x.derived(); };

template <class T>
inline constexpr bool is_one_row = FlatRow<T> || requires { requires T::IsVectorAtCompileTime != 0; };

inline OutputView output_view(const OutputView& out) { return out; }

template <class Out>
  requires(!std::is_same_v<std::remove_const_t<Out>, OutputView>)
OutputView output_view(Out& out) {
  using Scalar = std::remove_pointer_t<decltype(std::data(out))>;
  static_assert(std::is_same_v<Scalar, double> || std::is_same_v<Scalar, float>,
                "results are double or float");
  constexpr Index size = sizeof(Scalar);
  if constexpr (FlatRow<std::remove_const_t<Out>>) {
    return OutputView::row_major(std::data(out), 1, std::ssize(out));
  } else {
    return {out.data(), element_type<Scalar>(), out.rows(),
            out.cols(), out.rowStride() * size, out.colStride() * size};
  }
}

/// The rows in `x` when a row has `width` entries: a column vector of that length is one row.
inline Index row_count(const MatrixView& x, Index width) {
  return x.is_vector && x.rows == width ? 1 : x.rows;
}

inline Eigen::VectorXd to_vector(std::span<const double> values) {
  return Eigen::Map<const Eigen::VectorXd>(values.data(), static_cast<Index>(values.size()));
}

}  // namespace streampca::detail
