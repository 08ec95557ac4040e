#include "rows/sparse_block.hpp"

#include <algorithm>
#include <numeric>

#include "linalg/products.hpp"
#include "rows/sparse_table.hpp"

namespace streampca::detail {

std::vector<std::int32_t> numbers_of(const Features& features) {
  std::vector numbers(static_cast<std::size_t>(features.total()), static_cast<std::int32_t>(features.size()));
  for (Index j = 0; j < features.size(); ++j) {
    numbers.begin()[features[j]] = static_cast<std::int32_t>(j);
  }
  return numbers;
}

Vector squared_distances(const SparseRows& rows, const Vector& centre, const Vector& gain,
                         double of_empty_row) {
  return Vector::NullaryExpr(rows.rows, [&](Index i) {
    double sum = of_empty_row;
    rows.for_each_in(i, [&](Index j, double value) {
      sum += j < centre.size() ? value * gain(j) * ((value - 2 * centre(j)) * gain(j)) : 0;
    });
    return std::max(sum, 0.0);
  });
}

SparseBlock::SparseBlock(const SparseRows& rows, Vector roots, const Vector& pivot, const Vector& shift,
                         Vector energy, double most_deviations)
    : CentredBlock(std::move(roots), std::move(energy)), rows_(rows), centre_(pivot + shift) {
  if (const Indices offset = columns_offset_by(most_deviations); !offset.empty()) {
    centred_ = centred_in(rows, offset, pivot, shift);
    rows_ = centred_.rows();
    centre_(offset).setZero();
  }
}

Indices SparseBlock::columns_offset_by(double deviations) const {
  return where(roots_.squaredNorm() * centre_.array().square() > deviations * deviations * energy_.array());
}

void SparseBlock::keep_columns(const Features& features) {
  const std::vector<std::int32_t> numbers = numbers_of(features);
  renumbered_.resize(static_cast<std::size_t>(rows_.starts[rows_.rows]));
  for (Index entry = rows_.starts[0]; entry < rows_.starts[rows_.rows]; ++entry) {
    renumbered_.begin()[entry] = numbers.begin()[rows_.columns[entry]];
  }
  rows_.columns = renumbered_.data();
  rows_.cols = features.size();
  centre_ = features.pick(std::move(centre_));
}

void SparseBlock::write_scatter(const double* from, double* to, const RoundingTest& /*allows*/,
                                std::uint64_t /*seed*/) const {
  // Here the loss of digits is squared, and a scatter matrix has none to spare.
  const SparseBlock closer(rows_, roots_, centre_, Vector::Zero(cols()), energy_, 1);
  closer.write_outer_products(from, to);
}

void SparseBlock::write_outer_products(const double* from, double* to) const {
  // The entries are listed by column, so that each row of the triangle is summed in one go.
  struct Entry {
    Index row;
    Index place;
  };
  std::vector<Index> ends(static_cast<std::size_t>(cols()) + 1);
  // Z^T Z = X^T W X + c u^T + u c^T, with u = (sum of w) c / 2 - X^T w.
  Vector u = roots_.squaredNorm() / 2 * centre_;
  Index work = cols() * cols();
  for (Index i = 0; i < rows(); ++i) {
    work += rows_.part(i, 1).entries() * rows_.part(i, 1).entries();
    rows_.for_each_in(i, [&](Index j, double value) {
      ++ends.begin()[j + 1];
      u(j) -= roots_(i) * roots_(i) * value;
    });
  }
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  const Buffer list = Buffer::of<Entry>(entries());
  for (Index i = 0; i < rows(); ++i) {
    for (Index place = rows_.starts[i]; place < rows_.starts[i + 1]; ++place) {
      list.as<Entry>()[ends.begin()[rows_.columns[place]]++] = {i, place};
    }
  }
  for_each_task(cols(), work * work_per_entry, [&](Index j) {
    const Index at = kernels::row_offset(j);
    Eigen::Map<Vector> out(to + at, j + 1);
    out = Eigen::Map<const Vector>(from + at, j + 1) +
          (centre_(j) * u.head(j + 1) + u(j) * centre_.head(j + 1));
    for (Index next = j > 0 ? ends.begin()[j - 1] : 0; next < ends.begin()[j]; ++next) {
      const auto [i, own] = list.as<Entry>()[next];
      const double factor = roots_(i) * roots_(i) * rows_.value(own);
      for (Index place = rows_.starts[i]; place <= own; ++place) {
        out(rows_.columns[place]) += factor * rows_.value(place);
      }
    }
  });
}

template <class Use>
void SparseBlock::with_precision(Digits digits, Use use) const {
  // The values enter the products as they are, and not in a unit of their own.
  const auto in_range = [&] {
    const Vector gain = gains() / unit();
    return energy_.maxCoeff() < 1e30 && gain.maxCoeff() < 1e12 && gain.minCoeff() > 1e-12 &&
           roots_.maxCoeff() < 1e6 && roots_.minCoeff() > 1e-6;
  };
  digits == Digits::single&& in_range() ? use(float{}) : use(double{});
}

Matrix SparseBlock::scores(const ConstMatrixRef& vectors, Digits digits) const {
  Matrix result;
  with_precision(digits, [&]<class T>(T /*type*/) {
    const SparseTable<T> table(vectors, Features::all(cols()), gains() / unit(), centre_);
    result = unit() * table.scores(rows_, roots_.data())
                          .view()
                          .leftCols(vectors.rows())
                          .transpose()
                          .template cast<double>();
  });
  return result;
}

template <class T, class Prepare>
void SparseBlock::combine_panel(MatrixRef out, const Vector& sizes, Prepare prepare) const {
  // Each part of the rows has sums of its own, which must be few beside its entries.
  const Index parts = entries() < 32 * cols() ? 1 : (entries() < 512 * cols() ? 2 : 8);
  const Index width = round_up(out.rows(), kernels::table_line<T>);
  const Index height = cols() + 2;  // with the columns that were left out, and the total
  const Buffer room = Buffer::of<T>(parts * height * width);
  const auto sums = [&](Index part) {
    return Eigen::Map<MatrixOf<T>>(room.as<T>() + part * height * width, height, width);
  };
  for_each_task(parts, entries() * width * 2, [&](Index part) {
    const Index first = rows() * part / parts;
    sums(part).setZero();
    kernels::SparseProduct<T> product{.rows = rows_.part(first, rows() * (part + 1) / parts - first),
                                      .roots = roots_.data() + first,
                                      .lines = width / kernels::table_line<T>,
                                      .sums = sums(part).data(),
                                      .total = &sums(part)(height - 1, 0)};
    prepare(product, first);
    kernels::multiply(product);
  });
  const auto summed = [&](Index first, Index count) {
    Matrix sum = sums(0).middleRows(first, count).template cast<double>();
    for (Index part = 1; part < parts; ++part) {
      sum += sums(part).middleRows(first, count).template cast<double>();
    }
    return sum;
  };
  const Vector total = summed(height - 1, 1);
  const Vector gain = gains();
  for_each_piece(cols(), 64, out.size() * parts * work_per_entry, [&](Index first, Index count) {
    const Matrix sum = summed(first, count);
    for (Index i = 0; i < out.rows(); ++i) {
      out.row(i).segment(first, count) =
          sizes(i) * (sum.col(i).transpose() - total(i) * centre_.segment(first, count))
                         .cwiseProduct(gain.segment(first, count));
    }
  });
}

void SparseBlock::combine(MatrixRef out, const ConstMatrixRef& coefficients, Digits digits) const {
  with_precision(digits, [&]<class T>(T /*type*/) {
    for (Index top = 0; top < out.rows(); top += SparseTable<T>::most_width) {
      const Index count = std::min(SparseTable<T>::most_width, out.rows() - top);
      const Vector sizes = coefficients.middleRows(top, count).cwiseAbs().rowwise().maxCoeff();
      const Temporary<T> room(rows(), round_up(count, SparseTable<T>::line));
      auto given = room.view();
      given.setZero();
      given.leftCols(count) =
          (((reciprocal_or_zero(sizes).asDiagonal() * coefficients.middleRows(top, count)).array() +
            absorber<T>)-absorber<T>)
              .transpose()
              .template cast<T>();
      combine_panel<T>(out.middleRows(top, count), sizes,
                       [&](kernels::SparseProduct<T>& product, Index first) {
                         product.scores = given.data() + first * given.outerStride();
                         product.scores_step = given.outerStride();
                       });
    }
  });
}

Matrix SparseBlock::times_scatter(const ConstMatrixRef& vectors, Digits digits) const {
  Matrix image;
  allocate(image, vectors.rows(), cols());
  const Vector gain = gains() / unit();
  with_precision(digits, [&]<class T>(T /*type*/) {
    for (Index top = 0; top < vectors.rows(); top += SparseTable<T>::most_width) {
      const Index count = std::min(SparseTable<T>::most_width, vectors.rows() - top);
      const SparseTable<T> table(vectors.middleRows(top, count), Features::all(cols()), gain, centre_);
      combine_panel<T>(image.middleRows(top, count), Vector::Constant(count, unit()),
                       [&](kernels::SparseProduct<T>& product, Index /*first*/) { table.lend_to(product); });
    }
  });
  return image;
}

Triangle SparseBlock::rough_row_products() const {
  const Matrix products = gram(dense());
  return Triangle::from_rows(rows(), [&](Index i, auto row) { row = products.row(i).head(i + 1); });
}

const Vector& SparseBlock::row_energy(Digits /*digits*/) const {
  if (row_energy_.size() == 0) {
    const Vector gain = gains();
    row_energy_ = squared_distances(rows_, centre_, gain, centre_.cwiseProduct(gain).squaredNorm())
                      .cwiseProduct(roots_.cwiseAbs2());
  }
  return row_energy_;
}

void SparseBlock::copy_rows(MatrixRef out, Index first) const {
  const Vector gain = gains();
  for_each_task(out.rows(), out.size() * work_per_entry, [&](Index i) {
    const double root = roots_(first + i);
    out.row(i) = -root * centre_.cwiseProduct(gain);
    rows_.for_each_in(first + i, [&](Index j, double value) {
      if (j < cols()) {
        out(i, j) = root * (value - centre_(j)) * gain(j);
      }
    });
  });
}

}  // namespace streampca::detail
