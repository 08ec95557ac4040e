#pragma once

#include <vector>

#include "kernels/sparse_rows.hpp"
#include "linalg/matrix.hpp"

namespace streampca::detail {

using kernels::SparseRows;

/// Sparse rows that grow at the end.
class SparseStore {
 public:
  struct Room {
    std::int32_t* columns;
    double* values;
  };

  SparseStore() = default;
  explicit SparseStore(Index cols) : cols_(cols) {}
  explicit SparseStore(const SparseRows& rows);

  [[nodiscard]] Index size() const { return std::ssize(starts_) - 1; }
  [[nodiscard]] Index entries() const { return starts_.back(); }
  [[nodiscard]] SparseRows rows() const {
    return {starts_.data(), columns_.data(), values_.data(), false, size(), cols_};
  }

  /// For the next row, which is added by `close_row` with the entries that were written.
  Room room_for(Index count);
  void close_row(Index count) { starts_.push_back(entries() + count); }
  void keep_first(Index count) { starts_.resize(static_cast<std::size_t>(count) + 1); }

 private:
  Index cols_ = 0;
  std::vector<std::int64_t> starts_{0};
  Eigen::VectorX<std::int32_t> columns_;
  Eigen::VectorXd values_;
};

/// A sparse product takes X W - 1 (c^T W), which loses a few digits where a centre is this many deviations
/// from 0. Such a column is nearly full, so it can be centred entry by entry.
inline constexpr double offset_deviations = 32;

/// The rows with (x - pivot) - shift in each of these columns, which must rise. So do the rows' own.
SparseStore centred_in(const SparseRows& rows, const Indices& columns, const Vector& pivot,
                       const Vector& shift);

/// out = the rows, with their zeros.
void spread_out(const SparseRows& rows, MatrixRef out);

}  // namespace streampca::detail
