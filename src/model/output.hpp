#pragma once

#include <optional>

#include <streampca/matrix_view.hpp>

#include "linalg/matrix.hpp"

namespace streampca::detail {

/// The caller's room for results.
class Output {
 public:
  /// Throws unless it has this shape. One row may also go to a column vector.
  Output(const char* caller, const OutputView& view, Index rows, Index cols);

  [[nodiscard]] bool is_single() const { return view_.type == ElementType::f32; }

  /// Rows [first, first + count) themselves, if they are row-major and of this type.
  template <class T>
  [[nodiscard]] std::optional<typename Temporary<T>::View> in_place(Index first, Index count) const {
    constexpr Index size = sizeof(T);
    if (view_.type != element_type<T>() || view_.col_stride != size || view_.row_stride < view_.cols * size) {
      return std::nullopt;
    }
    return typename Temporary<T>::View(start<T>(first), count, view_.cols, view_.row_stride / size);
  }

  template <class Values>
  void store(const Values& values, Index first) const {
    is_single() ? store_as<float>(values, first) : store_as<double>(values, first);
  }

 private:
  template <class T>
  [[nodiscard]] T* start(Index row) const {
    return static_cast<T*>(view_.data) + row * (view_.row_stride / Index{sizeof(T)});
  }

  template <class T, class Values>
  void store_as(const Values& values, Index first) const {
    if (auto rows = in_place<T>(first, values.rows())) {
      *rows = values.template cast<T>();
      return;
    }
    const Index row_step = view_.row_stride / Index{sizeof(T)};
    for (Index j = 0; j < values.cols(); ++j) {
      T* column = start<T>(first) + j * (view_.col_stride / Index{sizeof(T)});
      for (Index i = 0; i < values.rows(); ++i) {
        column[i * row_step] = static_cast<T>(values(i, j));
      }
    }
  }

  OutputView view_;
};

}  // namespace streampca::detail
