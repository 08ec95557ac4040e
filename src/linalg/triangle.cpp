#include "linalg/triangle.hpp"

#include <cmath>

#include "base/parallel.hpp"
#include "kernels/scatter.hpp"
#include "kernels/symmetric.hpp"

namespace streampca::detail {

using kernels::row_length;
using kernels::row_offset;
using kernels::strip_rows;

Triangle::Triangle(Index size)
    : size_(size),
      memory_(std::make_shared<const Buffer>(Buffer::of<double>(row_offset(round_up(size, strip_rows))))) {
  for (Index i = 0; i < round_up(size, strip_rows); ++i) {
    std::fill(data() + row_offset(i) + (i < size ? i + 1 : 0), data() + row_offset(i) + row_length(i), 0.0);
  }
}

bool Triangle::is_sole_owner() const {
  // Taking and dropping a share orders this thread after those that have dropped theirs; a bare count does
  // not.
  const long owners = std::shared_ptr(memory_).use_count();
  return owners == 2;
}

Triangle Triangle::zeros(Index size) {
  return from_rows(size, [](Index /*i*/, auto row) { row.setZero(); });
}

Vector Triangle::diagonal() const {
  return Vector::NullaryExpr(size_, [&](Index i) { return row(i)(i); });
}

Vector Triangle::symmetric_row(Index i) const {
  Vector whole(size_);
  whole.head(i + 1) = row(i);
  for (Index j = i + 1; j < size_; ++j) {
    whole(j) = row(j)(i);
  }
  return whole;
}

Matrix Triangle::square() const {
  if (size_ > 2048) {
    release_idle_buffers();
  }
  Matrix lower(size_, size_);
  for (Index i = 0; i < size_; ++i) {
    lower.row(i).head(i + 1) = row(i);
  }
  return lower;
}

Matrix Triangle::times(const ConstMatrixRef& vectors) const {
  constexpr Index width = kernels::vectors_per_pass;
  const Index padded = round_up(size_, strip_rows);
  const Index work = size_ * size_ * width;
  const Index parts = work < least_shared_work ? 1 : 4;
  // The work above a row grows with its square.
  const auto boundary = [&](Index part) {
    const double share = std::sqrt(static_cast<double>(part) / static_cast<double>(parts));
    return round_up(static_cast<Index>(share * static_cast<double>(padded)), strip_rows);
  };
  Matrix result = Matrix::Zero(vectors.rows(), size_);
  Matrix x(padded, width);
  const Temporary<double> room(parts * width, padded);
  auto sums = room.view();
  for (Index first = 0; first < vectors.rows(); first += width) {
    const Index count = std::min(width, vectors.rows() - first);
    x.setZero();
    x.topLeftCorner(size_, count) = vectors.middleRows(first, count).transpose();
    for_each_task(parts, work, [&](Index part) {
      auto out = sums.middleRows(part * width, width);
      out.setZero();
      kernels::add_symmetric_product(
          {data(), boundary(part), boundary(part + 1), x.data(), out.data(), out.outerStride()});
    });
    for (Index part = 0; part < parts; ++part) {
      result.middleRows(first, count) += sums.block(part * width, 0, count, size_);
    }
  }
  return result;
}

void Triangle::scale(double factor) {
  if (!empty()) {
    *this = from_rows(size_, [&](Index i, auto out) { out = factor * row(i); });
  }
}

void Triangle::add(const Triangle& other) {
  if (empty()) {
    *this = other;
  } else if (!other.empty()) {
    *this = from_rows(size_, [&](Index i, auto out) { out = row(i) + other.row(i); });
  }
}

void Triangle::add_scatter(const ConstMatrixRef& rows) {
  if (empty()) {
    *this = zeros(rows.cols());
  }
  if (rows.rows() == 0) {
    return;
  }
  const Vector roots = Vector::Ones(rows.rows());
  const Vector origin = Vector::Zero(rows.cols());
  rewrite([&](const double* from, double* to) {
    kernels::add_scatter(raw(rows), {roots.data(), origin.data(), origin.data()}, from, to);
  });
}

}  // namespace streampca::detail
