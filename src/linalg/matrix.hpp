#pragma once

#include <Eigen/Core>
#include <limits>
#include <vector>

#include <streampca/options.hpp>

// Element-wise loops are compiled twice and chosen at load time, so callers need no -march flag.
// Neither version fuses or reorders arithmetic: both give the same bits.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__SANITIZE_THREAD__)
#define STREAMPCA_VECTORIZED __attribute__((target_clones("avx2", "default")))
#else
#define STREAMPCA_VECTORIZED
#endif

namespace streampca::detail {

/// Samples and directions are rows, so storage is row-major throughout.
using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using Vector = Eigen::RowVectorXd;
using Indices = std::vector<Index>;
using MatrixMap = Eigen::Map<Matrix>;
using MatrixRef = Eigen::Ref<Matrix>;
using ConstMatrixRef = Eigen::Ref<const Matrix>;

/// Selects all rows or columns; Eigen 3.4 and 5 name it differently.
inline const Eigen::internal::all_t every;

inline constexpr double epsilon = std::numeric_limits<double>::epsilon();

/// Large scratch memory that is reused, since page faults would dominate wide rows. A copy starts empty.
class Workspace {
 public:
  Workspace() = default;
  Workspace(const Workspace& /*other*/) {}
  Workspace(Workspace&&) noexcept = default;
  Workspace& operator=(const Workspace& /*other*/) { return *this; }  // NOLINT(cert-oop54-cpp)
  Workspace& operator=(Workspace&&) noexcept = default;
  ~Workspace() = default;

  /// The contents last until a call needs more room.
  MatrixMap matrix(Index rows, Index cols);
  [[nodiscard]] const double* data() const { return storage_.data(); }
  [[nodiscard]] bool holds(Index rows, Index cols) const { return rows * cols <= storage_.size(); }

 private:
  Vector storage_;
};

/// Asks that `size` bytes, all about to be written, be backed by huge pages: far fewer faults.
void prefer_huge_pages(void* start, Index size);

/// Like `resize`, but asks for huge pages when the matrix is large.
void allocate(Matrix& matrix, Index rows, Index cols);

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

/// 1 / x, and 0 where x is too small to invert.
inline Vector reciprocal_or_zero(const Vector& x) {
  return (x.array() > std::numeric_limits<double>::min()).select(x.array().inverse(), 0.0);
}

}  // namespace streampca::detail
