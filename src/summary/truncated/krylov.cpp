#include "summary/truncated/krylov.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "base/parallel.hpp"
#include "linalg/backend.hpp"
#include "linalg/orthonormal.hpp"
#include "linalg/products.hpp"
#include "linalg/singular.hpp"

namespace streampca::detail {
namespace {

/// A little more than the rounding error of a product, as a share of its length.
double product_noise(Digits digits) { return digits == Digits::single ? 1e-6 : 1e-13; }

Index first_used_column(const Matrix& coordinates) {
  Index first = 0;
  while (first < coordinates.cols() && coordinates.col(first).isZero(0)) {
    ++first;
  }
  return first;
}

void pad_columns(Matrix& coordinates, Index cols) {
  coordinates.conservativeResizeLike(Matrix::Zero(coordinates.rows(), cols));
}

/// A change of rows towards orthonormal ones, which loses nothing of them.
struct Normalized {
  /// The new rows are `forward` times the old, and the old are `back` times the new.
  Matrix forward;
  Matrix back;
  /// The least eigenvalue of the old rows' correlations. The new ones are orthonormal to epsilon over this.
  double independence = 1;
};

Normalized normalizer(const Matrix& products) {
  const Vector lengths = products.diagonal().cwiseSqrt();
  const Vector inverse = reciprocal_or_zero(lengths);
  const Spectrum axes =
      dense_eigenpairs(inverse.asDiagonal() * products * inverse.asDiagonal(), products.rows());
  // What the Gram matrix cannot resolve is only magnified, and another round sees to it.
  const Vector roots = axes.values.cwiseMax(1e-14 * static_cast<double>(products.rows())).cwiseSqrt();
  return {roots.cwiseInverse().asDiagonal() * axes.vectors * inverse.asDiagonal(),
          lengths.asDiagonal() * axes.vectors.transpose() * roots.asDiagonal(), axes.values.minCoeff()};
}

}  // namespace

Vector Bound::open_residuals(Index k, double tolerance) const {
  // What the bound lacks along a vector is about its squared residual times the weakest value that is kept.
  const Vector& values = pairs.values;
  Vector open = residuals();
  for (Index i = k; i < open.size(); ++i) {
    const double reach = values(i) + open(i) * open(i) * values.minCoeff();
    open(i) = reach > (1 + tolerance * tolerance) * values(k - 1) ? open(i) : 0;
  }
  return open;
}

Krylov::Krylov(const Matrix& kept, const Indices& first, Matrix probes, bool products_hold_kept,
               Index capacity) {
  allocate(state_.basis, std::min(capacity, kept.cols()), kept.cols());
  state_.products_hold_known = products_hold_kept;
  // The order is kept, strongest first, so that the factor takes a strong row's rounding out of the weaker
  // ones.
  Indices order = first;
  for (Index i = 0; i < kept.rows(); ++i) {
    if (!std::ranges::contains(first, i)) {
      order.push_back(i);
    }
  }
  state_.size = kept.rows();
  const Matrix products = gram(kept);
  const Vector lengths = products.diagonal().cwiseSqrt();
  const Vector inverse = reciprocal_or_zero(lengths);
  auto directions = state_.basis.topRows(state_.size);
  for (const auto [place, i] : std::views::enumerate(order)) {
    directions.row(place) = inverse(i) * kept.row(i);
  }
  if (Matrix(inverse.asDiagonal() * products * inverse.asDiagonal()).isIdentity(1e-12)) {
    state_.known = Matrix(lengths.asDiagonal())(every, order);
  } else {
    Matrix polished = directions;
    orthonormalize(polished);
    directions = polished;
    state_.known = inner_products(kept, polished);
  }
  if (products_hold_kept) {
    state_.known = state_.known(Indices(order.begin() + std::ssize(first), order.end()), every).eval();
  }
  state_.asked = state_.images = state_.factor = Matrix(0, state_.size);
  state_.next = Matrix::Identity(std::ssize(first), state_.size);
  add_probes(std::move(probes));
}

bool Krylov::has_room(Index count) const {
  return state_.size + count <= state_.basis.rows() || state_.basis.rows() == state_.basis.cols();
}

Matrix Krylov::expand(const Matrix& coordinates) const {
  const Index first = first_used_column(coordinates);
  const Index used = state_.size - first;
  if (coordinates.rightCols(used) == Matrix::Identity(coordinates.rows(), used) &&
      coordinates.rows() <= used) {
    return state_.basis.middleRows(first, coordinates.rows());
  }
  return product(coordinates.rightCols(used), basis().bottomRows(used));
}

Matrix Krylov::extend(Matrix rows, Index near, double leeway) {
  // Throughout, the input is `coordinates` times the basis plus `mixing` times the rows.
  Matrix coordinates = Matrix::Zero(rows.rows(), state_.size);
  Matrix mixing = Matrix::Identity(rows.rows(), rows.rows());
  if (rows.rows() == 0) {
    return coordinates;
  }
  const Vector inverse_sizes = reciprocal_or_zero(rows.rowwise().norm());
  constexpr int most_rounds = 8;
  for (int round = 0; round < most_rounds; ++round, near = 0) {
    const auto part = basis().bottomRows(state_.size - near);
    const Matrix overlap = inner_products(rows, part);
    add_product(rows, overlap, part, -1);
    coordinates.rightCols(part.rows()) += product(mixing, overlap);

    // A row goes only once it is rounding error of every input row. Any more would break the bound.
    const Matrix products = symmetric(gram(rows));
    const Vector shares = (inverse_sizes.asDiagonal() * mixing).cwiseAbs().colwise().maxCoeff();
    const Indices needed =
        where(shares.cwiseProduct(products.diagonal().cwiseSqrt().transpose()).array() > 8 * epsilon);
    if (std::ssize(needed) < rows.rows()) {
      rows = rows(needed, every).eval();
    }
    if (needed.empty()) {
      break;
    }
    const Normalized change = normalizer(products(needed, needed));
    rows = product(change.forward, rows);
    mixing = product(mixing(every, needed), change.back);
    // A round multiplies the basis's own error by what it took off, over what is left.
    const Vector taken = overlap(needed, every).rowwise().norm();
    if (near == 0 && (change.forward * taken.asDiagonal()).norm() < leeway && change.independence > 1e-3) {
      break;
    }
  }
  const Index added = std::min(rows.rows(), state_.basis.rows() - state_.size);
  state_.basis.middleRows(state_.size, added) = rows.topRows(added);
  state_.size += added;
  for (Matrix* each :
       {&coordinates, &state_.known, &state_.asked, &state_.images, &state_.next, &state_.factor}) {
    pad_columns(*each, state_.size);
  }
  coordinates.rightCols(added) = mixing.leftCols(added);
  return coordinates;
}

void Krylov::add_probes(Matrix probes) {
  const Index before = state_.size;
  extend(std::move(probes), 0, 1);
  append_rows(state_.next, Matrix::Identity(state_.size, state_.size).bottomRows(state_.size - before));
}

bool Krylov::agrees_with(const ConstMatrixRef& images, Digits digits) const {
  if (n_asked() == 0) {
    return true;
  }
  // One mixture of the earlier vectors stands for all of them.
  Matrix weights(1, n_asked());
  fill_random(weights, static_cast<std::uint64_t>(n_asked()));
  const Matrix earlier = product(weights, state_.images);
  const Matrix difference =
      inner_products(expand(product(weights, state_.asked)), images) - inner_products(earlier, state_.next);
  return difference.stableNorm() <=
         1e3 * product_noise(digits) * (state_.images.stableNorm() + images.stableNorm());
}

void Krylov::add_to_factor(const ConstMatrixRef& image, double ridge) {
  // A row of Cholesky's method. The ridge outweighs rounding, which could otherwise break the bound. The
  // entries come from the later image, so that what rounding has left in it along the earlier ones cancels.
  const Index place = state_.factor.rows();
  auto row = state_.lower.row(place);
  row.head(place + 1) = inner_products(image, state_.asked.topRows(place + 1));
  for (Index i = 0; i < place; ++i) {
    const double root = state_.lower(i, i);
    row(i) = root > 0 ? (row(i) - row.head(i).dot(state_.lower.row(i).head(i))) / root : 0;
  }
  const double pivot = row(place) - row.head(place).squaredNorm();
  row(place) = pivot > std::max(ridge, 1e-290) ? std::sqrt(pivot + ridge) : 0;
  Matrix rest = image;
  add_product(rest, row.head(place), state_.factor, -1);
  append_rows(state_.factor, (row(place) > 0 ? 1 / row(place) : 0) * rest);
}

void Krylov::take(Matrix images, Digits digits) {
  // Squares of the images could overflow, so the rows are scaled first.
  const double unit = std::ldexp(1.0, std::ilogb(std::max(images.lpNorm<Eigen::Infinity>(), 1e-280)));
  images /= unit;
  const Index before = state_.size;
  const Index near = std::max<Index>(first_used_column(state_.next) - n_next(), 0);
  const double leeway = n_asked() == 0 ? 300 : 1;  // once only, or the errors would compound
  Matrix coordinates = unit * extend(std::move(images), near, leeway);
  const Vector ridges = product_noise(digits) * coordinates.rowwise().stableNorm();
  append_rows(state_.asked, state_.next);
  append_rows(state_.images, coordinates);
  state_.lower.conservativeResizeLike(Matrix::Zero(n_asked(), n_asked()));
  if (state_.products_hold_known) {
    add_product(coordinates, inner_products(state_.next, state_.known), state_.known, -1);
  }
  for (Index i = 0; i < coordinates.rows(); ++i) {
    add_to_factor(coordinates.row(i), ridges(i));
  }
  state_.next = Matrix::Identity(state_.size, state_.size).bottomRows(state_.size - before);
}

Bound Krylov::bound(Index rank) const {
  Matrix rows = state_.known;
  append_rows(rows, state_.factor);
  Bound bound{right_spectrum(rows, std::min(rank, state_.size)), {}};
  bound.outside = bound.pairs.vectors;
  project_out(bound.outside, state_.asked);
  // Rounding alone chooses the direction of a value like this.
  const Vector& values = bound.pairs.values;
  bound.outside(where(values.array() <= 1e-24 * values(0)), every).setZero();
  return bound;
}

void Krylov::aim(const Bound& bound, Index k, double tolerance, Index least, Index most) {
  // The other directions fill the block, the strongest first: what is found of them is taken out of the way.
  const Vector& values = bound.pairs.values;
  const Vector spare =
      0.25 * tolerance * (values / std::max(values(k - 1), 1e-290)).cwiseMin(1.0).cwiseAbs2();
  const Vector weights = (bound.open_residuals(k, tolerance).array() > 0).select(1.0, spare);
  const Matrix wanted = weights.asDiagonal() * bound.outside;
  const Spectrum axes = right_spectrum(wanted, wanted.rows());
  const auto above = [&](double size) { return (axes.values.array() > size * size).count(); };
  // Products work on 16 vectors at a time.
  const Index count = std::min({std::max(round_up(above(tolerance), 16), least), above(1e-9), most});
  state_.next = axes.vectors.topRows(count);
  if (count > 0) {
    orthonormalize_against(state_.next, state_.asked);
  }
}

Matrix Krylov::rows_of(const Bound& bound) const {
  return product(bound.pairs.values.cwiseSqrt().asDiagonal() * bound.pairs.vectors, basis());
}

}  // namespace streampca::detail
