#pragma once

#include <memory>

#include "kernels/triangle_layout.hpp"
#include "linalg/matrix.hpp"

namespace streampca::detail {

/// The lower triangle of a square matrix, in half its memory. Copies share that memory until one is changed.
class Triangle {
 public:
  /// No matrix at all, which counts as zeros where it is added to.
  Triangle() = default;
  static Triangle zeros(Index size);

  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] Index size() const { return size_; }

  /// The i + 1 entries of row i.
  [[nodiscard]] Eigen::Map<const Vector> row(Index i) const {
    return {data() + kernels::row_offset(i), i + 1};
  }
  [[nodiscard]] Vector diagonal() const;
  /// Row i of the symmetric matrix.
  [[nodiscard]] Vector symmetric_row(Index i) const;
  /// As a square whose upper triangle is not set. Pages that are never written cost no memory.
  [[nodiscard]] Matrix square() const;

  /// vectors C, for the symmetric matrix C.
  [[nodiscard]] Matrix times(const ConstMatrixRef& vectors) const;

  /// A triangle with each row set by fill(i, row).
  template <class Fill>
  static Triangle from_rows(Index size, Fill fill) {
    Triangle result(size);
    for (Index i = 0; i < size; ++i) {
      fill(i, Eigen::Map<Vector>(result.data() + kernels::row_offset(i), i + 1));
    }
    return result;
  }

  void scale(double factor);
  void add(const Triangle& other);
  /// += rows^T rows
  void add_scatter(const ConstMatrixRef& rows);

  /// Calls write(from, to), a kernel that writes a new triangle from the old one.
  /// A shared triangle is thus never copied first.
  template <class Write>
  void rewrite(Write write) {
    Triangle next = is_sole_owner() ? Triangle(*this) : Triangle(size_);
    write(static_cast<const double*>(data()), next.data());
    *this = std::move(next);
  }

 private:
  /// Only the padding is set.
  explicit Triangle(Index size);

  [[nodiscard]] bool is_sole_owner() const;
  [[nodiscard]] double* data() const { return memory_->as<double>(); }

  Index size_ = 0;
  std::shared_ptr<const Buffer> memory_;
};

}  // namespace streampca::detail
