#include "model/output.hpp"

#include <algorithm>

#include "base/message.hpp"

namespace streampca::detail {

Output::Output(const char* caller, const OutputView& view, Index rows, Index cols) : view_(view) {
  if (rows == 1 && view.rows == cols && view.cols == 1) {
    std::swap(view_.rows, view_.cols);
    std::swap(view_.row_stride, view_.col_stride);
  }
  require(view_.rows == rows && view_.cols == cols, caller, ": the output is ", view.rows, " x ", view.cols,
          "; it must be ", rows, " x ", cols);
  require(view.type == ElementType::f64 || view.type == ElementType::f32, caller,
          ": the output must be double or float");
  const Index size = is_single() ? sizeof(float) : sizeof(double);
  if (std::max(view.rows * view.row_stride, view.cols * view.col_stride) == rows * cols * size &&
      std::min(view.row_stride, view.col_stride) > 0) {  // contiguous
    prefer_huge_pages(view.data, rows * cols * size);
  }
}

}  // namespace streampca::detail
