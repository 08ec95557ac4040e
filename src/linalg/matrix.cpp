#include "linalg/matrix.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <memory>
#include <numeric>

namespace streampca::detail {

void prefer_huge_pages([[maybe_unused]] void* start, [[maybe_unused]] Index size) {
#ifdef MADV_HUGEPAGE
  constexpr std::size_t huge_page = std::size_t{1} << 21U;
  auto bytes = static_cast<std::size_t>(size);
  if (std::align(huge_page, huge_page, start, bytes) != nullptr) {
    ::madvise(start, bytes - bytes % huge_page, MADV_HUGEPAGE);  // only a hint: failure is harmless
  }
#endif
}

MatrixMap Workspace::matrix(Index rows, Index cols) {
  if (!holds(rows, cols)) {
    constexpr Index padding = 8;  // some BLAS kernels read past the end
    storage_ = Vector(rows * cols + padding);
    prefer_huge_pages(storage_.data(), storage_.size() * Index{sizeof(double)});
  }
  return {storage_.data(), rows, cols};
}

Indices largest(const Vector& values, Index count) {
  Indices order(static_cast<std::size_t>(values.size()));
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](Index i) { return values(i); });
  order.resize(static_cast<std::size_t>(count));
  return order;
}

void allocate(Matrix& matrix, Index rows, Index cols) {
  if (matrix.rows() != rows || matrix.cols() != cols) {
    matrix = Matrix(rows, cols);
    prefer_huge_pages(matrix.data(), matrix.size() * Index{sizeof(double)});
  }
}

}  // namespace streampca::detail
