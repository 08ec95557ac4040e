#pragma once

#include <Eigen/Core>
#include <cstring>
#include <limits>
#include <memory>
#include <vector>

#include <streampca/options.hpp>

#include "base/buffer.hpp"
#include "base/mix.hpp"
#include "kernels/raw_rows.hpp"

namespace streampca::detail {

/// Samples and directions are rows, so storage is row-major throughout.
template <class T>
using MatrixOf = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using Matrix = MatrixOf<double>;
using FloatMatrix = MatrixOf<float>;
using Vector = Eigen::RowVectorXd;
using Indices = std::vector<Index>;
using MatrixMap = Eigen::Map<Matrix>;
using MatrixRef = Eigen::Ref<Matrix>;
using ConstMatrixRef = Eigen::Ref<const Matrix>;
using kernels::RawRows;

/// Selects all rows or columns; Eigen 3.4 and 5 name it differently.
inline const Eigen::internal::all_t every;  // NOLINT(bugprone-throwing-static-initialization): it is empty

inline constexpr double epsilon = std::numeric_limits<double>::epsilon();

/// A Gram matrix holds an eigenvalue of this share of its trace to about 8 digits, and so the matching
/// singular value to 1e-12 of the largest.
inline constexpr double gram_resolution = 1e-8;

/// Values in descending order, and one unit vector a row.
struct Spectrum {
  Vector values;
  Matrix vectors;

  [[nodiscard]] Spectrum head(Index count) const { return {values.head(count), vectors.topRows(count)}; }
};

/// A large matrix that is needed only briefly. Its rows are padded, so that they start on a cache line and a
/// width that is a power of two does not make them all compete for the same one.
template <class T>
class Temporary {
 public:
  using View = Eigen::Map<MatrixOf<T>, 0, Eigen::OuterStride<>>;

  Temporary() = default;
  Temporary(Index rows, Index cols) : rows_(rows), cols_(cols), memory_(Buffer::of<T>(rows * step())) {}

  [[nodiscard]] bool empty() const { return memory_.bytes() == 0; }
  [[nodiscard]] View view() const { return {memory_.as<T>(), rows_, cols_, step()}; }

 private:
  [[nodiscard]] Index step() const {
    constexpr Index line = 64 / sizeof(T);
    return ((cols_ + line - 1) / line | 1) * line;
  }

  Index rows_ = 0;
  Index cols_ = 0;
  Buffer memory_;
};

template <class Rows>
RawRows raw(const Rows& rows) {
  return RawRows::of(rows.data(), rows.rows(), rows.cols(), rows.outerStride());
}

inline std::shared_ptr<const Matrix> shared(Matrix matrix) {
  return std::make_shared<const Matrix>(std::move(matrix));
}

/// Like `resize`, but asks for huge pages when the matrix is large.
void allocate(Matrix& matrix, Index rows, Index cols);

void append_rows(Matrix& top, const ConstMatrixRef& bottom);

/// The sum of the squares in each row, and in each column.
Vector row_energy(const ConstMatrixRef& rows);
Vector column_energy(const ConstMatrixRef& rows);
/// sums += weights rows^2, entry by entry
void add_squares(Vector& sums, const Vector& weights, const ConstMatrixRef& rows);

/// The places of the `count` largest entries, largest first.
Indices largest(const Vector& values, Index count);

/// The places where `mask` is true.
template <class Mask>
Indices where(const Mask& mask) {
  Indices places;
  for (Index j = 0; j < mask.size(); ++j) {
    if (mask(j)) {
      places.push_back(j);
    }
  }
  return places;
}

/// Bit for bit, which is several times faster to tell than `==`.
inline bool are_same(const double* a, const double* b, Index count) {
  return count <= 0 || std::memcmp(a, b, sizeof(double) * static_cast<std::size_t>(count)) == 0;
}

inline bool all_ones(const double* values, Index count) {
  return count == 0 || (*values == 1 && are_same(values, values + 1, count - 1));
}

/// 1 / x, and 0 where x is too small to invert.
inline Vector reciprocal_or_zero(const Vector& x) {
  return (x.array() > std::numeric_limits<double>::min()).select(x.array().inverse(), 0.0);
}

/// A seed's sequence of uniform values of mean 0 and variance 1, the same on every platform.
inline double random_value(std::uint64_t seed, Index place) {
  constexpr double step = 1.7320508075688772 / 2147483648.0;  // sqrt(3) / 2^31
  return static_cast<std::int32_t>(mix(seed + static_cast<std::uint64_t>(place) * mix_increment)) * step;
}

/// With that sequence, row by row.
void fill_random(MatrixRef rows, std::uint64_t seed);

}  // namespace streampca::detail
