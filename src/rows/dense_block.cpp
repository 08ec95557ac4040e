#include "rows/dense_block.hpp"

#include <cmath>

#include "base/parallel.hpp"
#include "kernels/scatter.hpp"
#include "kernels/sweep.hpp"
#include "linalg/products.hpp"
#include "rows/input.hpp"
#include "rows/integer_scatter.hpp"

namespace streampca::detail {
namespace {

Temporary<float> narrowed(const ConstMatrixRef& rows, const Vector& gains) {
  Temporary<float> floats(rows.rows(), rows.cols());
  for_each_piece(rows.rows(), 8, rows.size() * work_per_entry, [&](Index first, Index count) {
    for (Index i = first; i < first + count; ++i) {
      floats.view().row(i) =
          ((gains(i) * rows.row(i).array() + absorber<float>)-absorber<float>).cast<float>();
    }
  });
  return floats;
}

}  // namespace

DenseBlock::DenseBlock(const RawRows& rows, Vector roots, Vector pivot, Vector shift, Vector energy)
    : CentredBlock(std::move(roots), std::move(energy)),
      rows_(rows),
      pivot_(std::move(pivot)),
      shift_(std::move(shift)) {}

DenseBlock::DenseBlock(const ConstMatrixRef& z)
    : DenseBlock(raw(z), Vector::Ones(z.rows()), Vector::Zero(z.cols()), Vector::Zero(z.cols()),
                 column_energy(z)) {}

void DenseBlock::keep_columns(const Features& features) {
  restricted_ = Temporary<double>(rows(), features.size());
  for (Index i = 0; i < rows(); ++i) {
    restricted_.view().row(i) = features.pick(to_doubles(rows_.part(i, 1, 0, cols())));
  }
  rows_ = raw(restricted_.view());
  pivot_ = features.pick(std::move(pivot_));
  shift_ = features.pick(std::move(shift_));
}

void DenseBlock::write_scatter(const double* from, double* to, const RoundingTest& allows,
                               std::uint64_t seed) const {
  // Below these sizes, measuring and packing cost more than the integers save.
  const Index size = std::min(rows(), cols());
  const bool by_integers =
      (size >= (allows ? 32 : 80) && add_whole_scatter(rows_, centring(), from, to)) ||
      (size >= 32 && allows && add_rounded_scatter(rows_, centring(), energy_, allows, seed, from, to));
  if (!by_integers) {
    kernels::add_scatter(rows_, centring(), from, to);
  }
}

template <class T>
auto DenseBlock::written(Temporary<T>& room) const {
  if (room.empty()) {
    constexpr bool single = std::is_same_v<T, float>;
    const double size = single ? unit() : 1;
    const Vector gain = gains() / size;
    room = Temporary<T>(rows(), cols());
    row_energy_.resize(rows());
    for_each_piece(rows(), 16, rows() * cols() * work_per_entry, [&](Index first, Index count) {
      auto out = room.view();
      kernels::centre(rows_.part(first, count, 0, cols()), centring().from(first, 0),
                      {&out(first, 0), single, out.outerStride(), gain.data(), &row_energy_(first)});
    });
    row_energy_ *= size * size;
  }
  return room.view();
}

Matrix DenseBlock::scores(const ConstMatrixRef& vectors, Digits digits) const {
  if (digits == Digits::full) {
    return inner_products(vectors, written(doubles_));
  }
  FloatMatrix result(vectors.rows(), rows());
  multiply(result, narrowed(vectors, Vector::Ones(vectors.rows())).view(), Op::plain, written(floats_),
           Op::transposed);
  return unit() * result.cast<double>();
}

Triangle DenseBlock::rough_row_products() const {
  const FloatMatrix products = float_gram(written(floats_));
  const double size = unit() * unit();
  return Triangle::from_rows(
      rows(), [&](Index i, auto row) { row = size * products.row(i).head(i + 1).cast<double>(); });
}

void DenseBlock::combine(MatrixRef out, const ConstMatrixRef& coefficients, Digits digits) const {
  constexpr Index width = 192;  // a strip stays in cache
  if (digits == Digits::full && !doubles_.empty()) {
    multiply(out, coefficients, Op::plain, doubles_.view(), Op::plain);
    return;
  }
  if (digits == Digits::full) {
    const Vector gain = gains();
    for_each_piece(cols(), width, out.size() * rows(), [&](Index first, Index count) {
      Matrix strip(rows(), count);
      kernels::centre(rows_.part(0, rows(), first, count), centring().from(0, first),
                      {strip.data(), false, count, &gain(first)});
      multiply(out.middleCols(first, count), coefficients, Op::plain, strip, Op::plain);
    });
    return;
  }
  const Vector sizes = coefficients.cwiseAbs().rowwise().maxCoeff();
  const Temporary<float> narrow = narrowed(coefficients, reciprocal_or_zero(sizes));
  const auto z = written(floats_);
  const Vector units = unit() * sizes;
  for_each_piece(cols(), width, out.size() * rows() / 2, [&](Index first, Index count) {
    FloatMatrix part(out.rows(), count);
    multiply(part, narrow.view(), Op::plain, z.middleCols(first, count), Op::plain);
    out.middleCols(first, count).noalias() = units.asDiagonal() * part.cast<double>();
  });
}

template <class T>
Matrix DenseBlock::times_scatter_as(const ConstMatrixRef& vectors) const {
  // A panel of rows stays in the last cache between its two products.
  constexpr bool single = std::is_same_v<T, float>;
  const Index height = std::clamp<Index>((Index{1} << 23) / Index{sizeof(T)} / cols(), 128, 512);
  const double size = unit();
  const Vector gain = gains() / size;
  const Temporary<T> columns(cols(), vectors.rows());
  for_each_piece(cols(), 64, vectors.size() * work_per_entry, [&](Index first, Index count) {
    for (Index i = 0; i < vectors.rows(); ++i) {
      columns.view().col(i).segment(first, count) =
          ((vectors.row(i).segment(first, count).array() + absorber<T>)-absorber<T>)
              .transpose()
              .template cast<T>();
    }
  });
  const Temporary<T> panel(std::min(height, rows()), cols());
  const Temporary<T> sums(vectors.rows(), cols());
  sums.view().setZero();
  for (Index top = 0; top < rows(); top += height) {
    auto room = panel.view();
    auto z = room.topRows(std::min(height, rows() - top));
    for_each_piece(z.rows(), 16, z.size() * work_per_entry, [&](Index first, Index count) {
      kernels::centre(rows_.part(top + first, count, 0, cols()), centring().from(top + first, 0),
                      {&z(first, 0), single, z.outerStride(), gain.data()});
    });
    MatrixOf<T> scores(z.rows(), vectors.rows());
    multiply(scores, z, Op::plain, columns.view(), Op::plain);
    add_product(sums.view(), MatrixOf<T>(scores.transpose()), z);
  }
  return size * size * sums.view().template cast<double>();
}

Matrix DenseBlock::times_scatter(const ConstMatrixRef& vectors, Digits digits) const {
  return digits == Digits::single ? times_scatter_as<float>(vectors) : times_scatter_as<double>(vectors);
}

const Vector& DenseBlock::row_energy(Digits digits) const {
  digits == Digits::full ? void(written(doubles_)) : void(written(floats_));
  return row_energy_;
}

void DenseBlock::copy_rows(MatrixRef out, Index first) const {
  const Vector gain = gains();
  for_each_piece(out.rows(), 16, out.size() * work_per_entry, [&](Index top, Index count) {
    kernels::centre(rows_.part(first + top, count, 0, cols()), centring().from(first + top, 0),
                    {&out(top, 0), false, out.outerStride(), gain.data()});
  });
}

}  // namespace streampca::detail
