#include "linalg/matrix.hpp"

#include <algorithm>
#include <numeric>

#include "base/parallel.hpp"
#include "kernels/norms.hpp"

namespace streampca::detail {

void allocate(Matrix& matrix, Index rows, Index cols) {
  if (matrix.rows() != rows || matrix.cols() != cols) {
    matrix = Matrix(rows, cols);
    prefer_huge_pages(matrix.data(), matrix.size() * Index{sizeof(double)});
  }
}

void append_rows(Matrix& top, const ConstMatrixRef& bottom) {
  top.conservativeResize(top.rows() + bottom.rows(), bottom.cols());
  top.bottomRows(bottom.rows()) = bottom;
}

Vector row_energy(const ConstMatrixRef& rows) {
  return Vector::NullaryExpr(
      rows.rows(), [&](Index i) { return kernels::sum_of_squares(rows.row(i).data(), rows.cols()); });
}

Vector column_energy(const ConstMatrixRef& rows) {
  Vector energy = Vector::Zero(rows.cols());
  add_squares(energy, Vector::Ones(rows.rows()), rows);
  return energy;
}

void add_squares(Vector& sums, const Vector& weights, const ConstMatrixRef& rows) {
  for_each_piece(rows.cols(), 2048, rows.size() * work_per_entry, [&](Index first, Index count) {
    for (Index i = 0; i < rows.rows(); ++i) {
      kernels::add_squares(rows.row(i).data() + first, count, weights(i), &sums(first));
    }
  });
}

Indices largest(const Vector& values, Index count) {
  Indices order(static_cast<std::size_t>(values.size()));
  std::iota(order.begin(), order.end(), 0);
  const auto ranks_before = [&](Index a, Index b) {
    return values(a) > values(b) || (values(a) == values(b) && a < b);
  };
  std::partial_sort(order.begin(), order.begin() + count, order.end(), ranks_before);
  order.resize(static_cast<std::size_t>(count));
  return order;
}

void fill_random(MatrixRef rows, std::uint64_t seed) {
  for (Index i = 0, place = 0; i < rows.rows(); ++i) {
    for (double& value : rows.row(i)) {
      value = random_value(seed, place++);
    }
  }
}

}  // namespace streampca::detail
