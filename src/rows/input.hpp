#pragma once

#include <memory>
#include <optional>

#include <streampca/matrix_view.hpp>

#include "rows/sparse_input.hpp"

namespace streampca::detail {

/// The caller's rows. Errors name `caller`, the place and the rule.
class Input {
 public:
  /// Throws unless a row has `width` entries. A column vector of that length is one row.
  Input(const char* caller, const MatrixView& view, Index width, bool accepts_gaps);

  [[nodiscard]] Index rows() const { return view_.rows; }
  /// Null for dense rows.
  [[nodiscard]] const SparseInput* sparse() const { return sparse_.get(); }
  /// The values that are stored for these rows.
  [[nodiscard]] Index entries(Index first, Index count) const {
    return sparse_ ? sparse_->entries(first, count) : count * view_.cols;
  }
  /// Floats hold every value exactly.
  [[nodiscard]] bool fits_floats() const;
  /// Reading runs none of the caller's code, so any thread may do it.
  [[nodiscard]] bool lies_in_memory() const { return view_.produce == nullptr; }

  /// Tells the caller's observer that rows from `first` on are about to be read. It may cancel by throwing.
  void announce(Index first) const;
  /// For one who has more to do after the last row, and will tell of the end itself.
  void keep_end_quiet() { tells_end_ = false; }

  /// Copies and checks rows [first, first + count), as doubles or, if they fit, floats. True if there is a
  /// gap.
  template <class T>
  bool read(Index first, Index count, T* out) const;

  /// Checks a row, and adds it to the store as a sparse one. True if it has a gap.
  bool append(Index row, SparseStore& store) const;
  /// The rows where they lie, unchecked, if they are row-major doubles or floats.
  [[nodiscard]] std::optional<RawRows> in_place(Index first, Index count) const;
  /// Checks those from `first` on. True if there is a gap.
  bool check(Index first, const RawRows& rows) const;
  /// Names the first bad value among them.
  [[noreturn]] void refuse(Index first, const RawRows& rows) const;

 private:
  const char* caller_;
  MatrixView view_;
  bool accepts_gaps_;
  bool tells_end_ = true;
  std::shared_ptr<const SparseInput> sparse_;
  /// A produced column vector is asked for its entries, not its rows.
  Index produced_rows_per_row_ = 1;
};

/// One weight for each row of a batch, given as a row or a column.
class InputWeights {
 public:
  InputWeights(const MatrixView& weights, Index rows);

  /// Copies and checks them.
  void read(Index first, Index count, double* out) const;

 private:
  MatrixView view_;
  Vector produced_;
};

inline constexpr double min_weight = 1e-30;
inline constexpr double max_weight = 1e30;

/// Calls use(matrix) with the rows as an Eigen matrix of their own type.
template <class Use>
decltype(auto) with_matrix(const RawRows& rows, Use use) {
  const auto as = [&]<class T>(const T* data) {
    return Eigen::Map<const MatrixOf<T>, 0, Eigen::OuterStride<>>(data, rows.rows, rows.cols, rows.step);
  };
  return rows.single ? use(as(static_cast<const float*>(rows.data)))
                     : use(as(static_cast<const double*>(rows.data)));
}

inline Matrix to_doubles(const RawRows& rows) {
  return with_matrix(rows, [](const auto& matrix) { return Matrix(matrix.template cast<double>()); });
}

}  // namespace streampca::detail
