#include "rows/integer_scatter.hpp"

#include <cmath>

#include "base/parallel.hpp"
#include "kernels/scatter.hpp"
#include "kernels/sweep.hpp"
#include "rows/input.hpp"

namespace streampca::detail {
namespace {

using kernels::Centring;
using kernels::longest_chunk;
using kernels::shortest_chunk;

/// The size of each column within each piece of the rows. Chunks are made of whole pieces.
class ColumnSizes {
 public:
  ColumnSizes(const RawRows& rows, const Centring& centring) : rows_(rows), centring_(centring) {}

  /// For chunks of this length: the square of the smallest step under which nothing overflows.
  [[nodiscard]] Matrix squared_steps(Index chunk_rows) {
    constexpr double per_sum = 1 / (kernels::max_integer_norm * kernels::max_integer_norm);
    constexpr double per_peak = 1 / (kernels::max_integer * kernels::max_integer);
    constexpr Index usual_piece = 128;  // shorter chunks are rarely needed
    if (const Index piece = chunk_rows >= usual_piece ? usual_piece : shortest_chunk; piece != piece_) {
      measure(piece);
    }
    const Index parts = chunk_rows / piece_;
    Matrix steps = Matrix::Zero(pieces_of(squares_.rows(), parts), squares_.cols());
    for (Index i = 0; i < squares_.rows(); ++i) {
      steps.row(i / parts) += per_sum * squares_.row(i);
    }
    for (Index i = 0; i < squares_.rows(); ++i) {
      steps.row(i / parts) = steps.row(i / parts).cwiseMax(per_peak * peaks_.row(i));
    }
    return steps;
  }

  /// The sum of each column.
  [[nodiscard]] Vector totals() const {
    Vector sum = Vector::Zero(totals_.cols());
    for (const auto chunk : totals_.rowwise()) {
      sum += chunk;
    }
    return sum;
  }

 private:
  void measure(Index piece) {
    piece_ = piece;
    for (Matrix* sizes : {&squares_, &peaks_, &totals_}) {
      sizes->setZero(pieces_of(rows_.rows, piece), rows_.cols);
    }
    for_each_piece(rows_.rows, piece, rows_.rows * rows_.cols * work_per_entry,
                   [&](Index first, Index count) {
                     const Index i = first / piece;
                     for (Index top = first; top < first + count; top += shortest_chunk) {
                       kernels::measure_columns(
                           rows_.part(top, std::min(shortest_chunk, first + count - top), 0, rows_.cols),
                           centring_.from(top, 0), {&totals_(i, 0), &squares_(i, 0), &peaks_(i, 0)});
                     }
                   });
  }

  RawRows rows_;
  Centring centring_;
  Index piece_ = 0;
  Matrix squares_;
  Matrix peaks_;
  Matrix totals_;
};

Rounding describe(const Matrix& squared_steps, Index chunk_rows, Index rows) {
  // Rounding at random has an error variance of step^2 / 6.
  Rounding rounding{Vector::Zero(squared_steps.cols()), Vector::Zero(squared_steps.cols())};
  for (Index c = 0; c < squared_steps.rows(); ++c) {
    rounding.squared_step = rounding.squared_step.cwiseMax(squared_steps.row(c));
    rounding.noise +=
        static_cast<double>(std::min(chunk_rows, rows - c * chunk_rows)) / 6 * squared_steps.row(c);
  }
  return rounding;
}

bool starts_with_whole_steps(const RawRows& rows) {
  return with_matrix(rows, [](const auto& x) {
    for (Index j = 0; j < x.cols(); ++j) {
      const double step = static_cast<double>(x(x.rows() - 1, j)) - x(0, j);
      if (step != std::nearbyint(step)) {
        return false;
      }
    }
    return true;
  });
}

}  // namespace

bool add_whole_scatter(const RawRows& rows, const Centring& centring, const double* from, double* to) {
  using Values = Eigen::Map<const Vector>;
  if (!starts_with_whole_steps(rows) || !all_ones(centring.roots, rows.rows)) {
    return false;
  }
  // Z = Y + 1 f^T, with Y whole. No entry of Z is smaller than its fraction f, so the two cannot cancel.
  const Vector pivot = to_doubles(rows.part(0, 1, 0, rows.cols));
  const Vector first = (pivot - Values(centring.pivot, rows.cols)) - Values(centring.shift, rows.cols);
  const Vector shift = -first.array().rint();
  const Vector f = first + shift;
  const Centring whole{centring.roots, pivot.data(), shift.data()};
  ColumnSizes sizes(rows, whole);
  for (Index chunk_rows = longest_chunk; chunk_rows >= shortest_chunk; chunk_rows /= 2) {
    if (sizes.squared_steps(chunk_rows).maxCoeff() <= 1) {
      // Z^T Z = Y^T Y + f u^T + u f^T, with u = Y^T 1 + n f / 2.
      const Vector u = sizes.totals() + static_cast<double>(rows.rows) / 2 * f;
      return kernels::add_integer_scatter(rows, whole,
                                          {.chunk_rows = chunk_rows, .f = f.data(), .u = u.data()}, from, to);
    }
  }
  return false;
}

bool add_rounded_scatter(const RawRows& rows, const Centring& centring, const Vector& energy,
                         const RoundingTest& allows, std::uint64_t seed, const double* from, double* to) {
  // The coarsest needs no look at the rows, since no entry is longer than its column.
  constexpr double per_energy = 1.001 / (kernels::max_integer * kernels::max_integer);
  if (const Rounding coarsest{per_energy * energy, per_energy * static_cast<double>(rows.rows) / 6 * energy};
      allows(coarsest)) {
    const Matrix steps =
        coarsest.squared_step.cwiseSqrt().eval().replicate(pieces_of(rows.rows, longest_chunk), 1);
    return kernels::add_integer_scatter(rows, centring, {longest_chunk, steps.data(), seed}, from, to);
  }
  ColumnSizes sizes(rows, centring);
  for (Index chunk_rows = longest_chunk; chunk_rows >= shortest_chunk; chunk_rows /= 2) {
    const Matrix squared_steps = sizes.squared_steps(chunk_rows);
    if (allows(describe(squared_steps, chunk_rows, rows.rows))) {
      const Matrix steps = squared_steps.cwiseSqrt();
      return kernels::add_integer_scatter(rows, centring, {chunk_rows, steps.data(), seed}, from, to);
    }
  }
  return false;
}

}  // namespace streampca::detail
