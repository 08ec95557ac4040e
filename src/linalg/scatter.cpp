#include "linalg/scatter.hpp"

#include <cmath>

#include "linalg/backend.hpp"

namespace streampca::detail {
namespace {

/// A float holds every whole number below this.
constexpr double float_limit = 1 << 24;

/// For magnitudes below 2^51. Unlike std::rint, it needs no more than SSE2 to vectorise.
[[gnu::always_inline]] inline double nearest_whole(double value) { return (value + 0x1.8p52) - 0x1.8p52; }

/// Z = Y + 1 fraction^T, with Y whole. No entry of Z is smaller than its fraction, so the two cannot cancel.
struct WholeRows {
  FloatMatrix whole;
  Vector fraction;
  /// Of each column of Y.
  Vector sums;
  Vector squares;
};

/// False if a row is further from that form than the rounding of itself and of the first row explains.
STREAMPCA_VECTORIZED bool split(const ConstMatrixRef& rows, WholeRows& parts) {
  const Index width = rows.cols();
  const double* first = rows.data();
  const double* fraction = parts.fraction.data();
  double* sums = parts.sums.data();
  double* squares = parts.squares.data();
  std::int64_t misfits = 0;
  for (Index i = 0; i < rows.rows() && misfits == 0; ++i) {
    const double* row = rows.row(i).data();
    float* out = parts.whole.row(i).data();
#pragma omp simd reduction(+ : misfits)
    for (Index j = 0; j < width; ++j) {
      const double shifted = row[j] - fraction[j];
      const double whole = nearest_whole(shifted);
      misfits += std::abs(shifted - whole) > 2 * epsilon * (std::abs(row[j]) + std::abs(first[j])) ? 1 : 0;
      sums[j] += whole;
      squares[j] += whole * whole;
      out[j] = static_cast<float>(whole);
    }
  }
  return misfits == 0;
}

bool add_whole_scatter(MatrixRef lower, const ConstMatrixRef& rows) {
  const Index d = rows.cols();
  WholeRows parts{FloatMatrix(rows.rows(), d), rows.row(0) - rows.row(0).array().rint().matrix(),
                  Vector::Zero(d), Vector::Zero(d)};
  // By Cauchy-Schwarz, no partial sum of products exceeds the largest sum of squares.
  if (!split(rows, parts) || !(parts.squares.maxCoeff() < float_limit)) {
    return false;
  }
  FloatMatrix gram = FloatMatrix::Zero(d, d);
  add_gram(gram, parts.whole);
  // Z^T Z = Y^T Y + f u^T + u f^T, with f the fraction and u = Y^T 1 + n f / 2.
  const Vector& f = parts.fraction;
  const Vector u = parts.sums + static_cast<double>(rows.rows()) / 2 * f;
  for (Index i = 0; i < d; ++i) {
    lower.row(i).head(i + 1) += (gram.row(i).cast<double>() + f(i) * u + u(i) * f).head(i + 1);
  }
  return true;
}

}  // namespace

void add_scatter(MatrixRef lower, const ConstMatrixRef& rows) {
  constexpr Index worth_converting = 128;
  if (std::min(rows.rows(), rows.cols()) < worth_converting || !add_whole_scatter(lower, rows)) {
    add_gram(lower, rows, Op::transposed);
  }
}

}  // namespace streampca::detail
