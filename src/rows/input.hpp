#pragma once

#include <optional>

#include <streampca/matrix_view.hpp>

#include "linalg/matrix.hpp"

namespace streampca::detail {

/// The caller's rows, read as doubles and checked in one pass. Errors name `caller`, the place and the rule.
class Input {
 public:
  /// Throws unless a row has `width` entries. A column vector of that length is one row.
  Input(const char* caller, const MatrixView& view, Index width, bool accepts_gaps);

  [[nodiscard]] Index rows() const { return view_.rows; }

  /// Copies rows [first, first + count) to `out`, less `offset` if given. True if they hold a NaN.
  bool read(Index first, Index count, double* out, const double* offset = nullptr) const;

  /// The rows where they lie, unchecked, if they are row-major doubles.
  [[nodiscard]] std::optional<ConstMatrixRef> in_place(Index first, Index count) const;

 private:
  bool check(Index first, Index count, const double* values) const;

  const char* caller_;
  MatrixView view_;
  bool accepts_gaps_;
  /// A produced column vector is asked for its entries, not its rows.
  Index produced_rows_per_row_ = 1;
};

/// Converts rows of any type and layout to row-major doubles, unchecked.
void convert_rows(const MatrixView& view, Index first, Index count, double* out);

}  // namespace streampca::detail
