#pragma once

#include <algorithm>

#include "base/parallel.hpp"
#include "kernels/sparse.hpp"
#include "rows/centred_block.hpp"

namespace streampca::detail {

/// Vectors as sparse products read them: a row for each feature, padded with zeros to whole cache lines.
template <class T>
class SparseTable {
 public:
  static constexpr Index line = kernels::table_line<T>;
  static constexpr Index most_width = kernels::most_table_lines * line;

  /// Row j is column features[j] of the vectors, times `gain` there. A row of zeros follows the last.
  SparseTable(const ConstMatrixRef& vectors, const Features& features, const Vector& gain,
              const Vector& centre)
      : width_(round_up(vectors.rows(), line)), memory_(Buffer::of<T>((features.size() + 1) * width_)) {
    constexpr Index piece = 128;
    Eigen::Map<MatrixOf<T>> table(memory_.as<T>(), features.size() + 1, width_);
    table.row(features.size()).setZero();
    Matrix offsets = Matrix::Zero(pieces_of(features.size(), piece), width_);
    for_each_piece(features.size(), piece, table.size() * work_per_entry, [&](Index first, Index count) {
      table.middleRows(first, count).rightCols(width_ - vectors.rows()).setZero();
      for (Index i = 0; i < vectors.rows(); ++i) {
        for (Index j = first; j < first + count; ++j) {
          table(j, i) =
              static_cast<T>(((vectors(i, features[j]) + absorber<T>)-absorber<T>)*gain(features[j]));
        }
      }
      for (Index j = first; j < first + count; ++j) {
        offsets.row(first / piece) += centre(features[j]) * table.row(j).template cast<double>();
      }
    });
    offset_ = offsets.colwise().sum().template cast<T>();
  }

  [[nodiscard]] Index width() const { return width_; }

  /// Sets the product to use the vectors from `first` on, as many as it can.
  void lend_to(kernels::SparseProduct<T>& product, Index first = 0) const {
    product.lines = std::min(most_width, width_ - first) / line;
    product.table = memory_.as<T>() + first;
    product.table_step = width_;
    product.offset = offset_.data() + first;
  }

  /// diag(roots) (X - 1 centre^T) table, with its padding.
  [[nodiscard]] Temporary<T> scores(const kernels::SparseRows& rows, const double* roots) const {
    Temporary<T> room(rows.rows, width_);
    auto out = room.view();
    for_each_piece(rows.rows, 256, rows.entries() * width_ * 2, [&](Index top, Index count) {
      for (Index first = 0; first < width_; first += most_width) {
        kernels::SparseProduct<T> product{.rows = rows.part(top, count),
                                          .roots = roots != nullptr ? roots + top : nullptr,
                                          .scores = &out(top, first),
                                          .scores_step = out.outerStride()};
        lend_to(product, first);
        kernels::multiply(product);
      }
    });
    return room;
  }

 private:
  Index width_;
  Buffer memory_;
  /// centre^T table
  Eigen::RowVectorX<T> offset_;
};

}  // namespace streampca::detail
