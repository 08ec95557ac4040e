#include "summary/moments.hpp"

#include <algorithm>
#include <cmath>

#include <streampca/matrix_view.hpp>

namespace streampca::detail {
namespace {

STREAMPCA_VECTORIZED void add_weighted_sums(const ConstMatrixRef& rows, const double* weights,
                                            const double* __restrict pivot, double* __restrict sums) {
  const Index width = rows.cols();
  for (Index i = 0; i < rows.rows(); ++i) {
    const double* __restrict row = rows.data() + i * rows.outerStride();
    const double weight = weights[i];
    for (Index j = 0; j < width; ++j) {
      sums[j] += weight * (row[j] - pivot[j]);
    }
  }
}

STREAMPCA_VECTORIZED void shift_rows(const ConstMatrixRef& rows, const double* roots,
                                     const double* __restrict pivot, const double* __restrict shift,
                                     bool center, MatrixRef z, double* __restrict energy) {
  const Index width = rows.cols();
  for (Index i = 0; i < rows.rows(); ++i) {
    const double* row = rows.data() + i * rows.outerStride();
    double* out = z.data() + i * z.outerStride();
    const double root = roots[i];
#pragma omp simd  // `out` is either `row` itself or apart from it
    for (Index j = 0; j < width; ++j) {
      const double deviation = root * ((row[j] - pivot[j]) - shift[j]);
      energy[j] += deviation * deviation;
      out[j] = center ? deviation : root * row[j];
    }
  }
}

/// Knuth's two-sum: origin + remainder keeps its value, with as much as possible in origin.
void rebase(Vector& origin, Vector& remainder) {
  const Vector sum = origin + remainder;
  const Vector moved = sum - origin;
  remainder = (origin - (sum - moved)) + (remainder - moved);
  origin = sum;
}

Vector mean_difference(const Moments& a, const Moments& b) {
  return (a.origin - b.origin) + (a.remainder - b.remainder);
}

/// Joins everything but the energy. The heavier side is the base, so a negligible side costs no digits.
void join_means(Moments& a, const Moments& b) {
  const double total = a.weight + b.weight;
  const Vector difference = mean_difference(a, b);
  if (a.weight >= b.weight) {
    a.remainder -= difference * (b.weight / total);
  } else {
    a.origin = b.origin;
    a.remainder = b.remainder + difference * (a.weight / total);
  }
  rebase(a.origin, a.remainder);
  a.pairs += b.pairs + 2 * a.weight * b.weight;
  a.weight = total;
  a.count += b.count;
}

}  // namespace

Moments::Moments(Index n_features)
    : origin(Vector::Zero(n_features)),
      remainder(Vector::Zero(n_features)),
      energy(Vector::Zero(n_features)) {}

Vector Moments::scatter_diagonal(bool center) const {
  return center ? energy : energy + weight * mean().cwiseAbs2();
}

Vector Moments::scale(bool standardize) const {
  if (!standardize || weight == 0) {
    return Vector::Ones(energy.size());
  }
  // Decay leaves an ever smaller variance in a feature that has gone constant; dividing by it would overflow.
  const Vector deviation = variance().cwiseSqrt();
  const Vector negligible = (1e-6 * epsilon * origin.cwiseAbs()).cwiseMax(1 / max_magnitude);
  return (deviation.array() > negligible.array()).select(deviation, 1.0);
}

double Moments::variance_factor() const { return pairs > 1e-40 * weight * weight ? weight / pairs : 0; }

double Moments::effective_count() const {
  constexpr double practically_infinite = 1e15;
  return weight / std::max(weight - pairs / weight, weight / practically_infinite);
}

void Moments::decay(double factor) {
  weight *= factor;
  pairs *= factor * factor;
  energy *= factor;
}

void Moments::add_rows(const ConstMatrixRef& rows, const Vector& weights, bool center, MatrixRef z) {
  Moments block(rows.cols());
  block.count = rows.rows();
  Index heaviest = 0;
  for (Index i = 0; i < rows.rows(); ++i) {
    heaviest = weights(i) > weights(heaviest) ? i : heaviest;
    block.pairs += 2 * block.weight * weights(i);
    block.weight += weights(i);
  }
  block.origin = rows.row(heaviest);  // a real row, so a constant feature gives exact zeros
  const Vector roots = weights.cwiseSqrt();

  // Ross et al. 2008: joining n old rows and b new ones adds the block's scatter and n b / (n + b) delta
  // delta^T, where delta = mean_old - mean_block. Centring on mean_block + sqrt(n / (n + b)) delta gives both
  // at once.
  const double pull = std::sqrt(weight / (weight + block.weight));
  const Index panel = std::max<Index>(512, (Index{1} << 18) / rows.rows());  // read twice while in cache
  for (Index first = 0; first < rows.cols(); first += panel) {
    const Index width = std::min(panel, rows.cols() - first);
    const auto part = [&](Vector& vector) { return vector.segment(first, width); };
    add_weighted_sums(rows.middleCols(first, width), weights.data(), &block.origin(first),
                      &block.remainder(first));
    part(block.remainder) /= block.weight;
    const Vector shift = part(block.remainder) + pull * ((part(origin) - part(block.origin)) +
                                                         (part(remainder) - part(block.remainder)));
    shift_rows(rows.middleCols(first, width), roots.data(), &block.origin(first), shift.data(), center,
               z.middleCols(first, width), &block.energy(first));
  }
  energy += block.energy;
  join_means(*this, block);
}

Vector Moments::merge(const Moments& other) {
  // Centring each part on its own mean loses the scatter between the means.
  // One more row restores it: sqrt(n m / (n + m)) (mean_a - mean_b).
  Vector between = std::sqrt(weight * other.weight / (weight + other.weight)) * mean_difference(*this, other);
  energy += other.energy + between.cwiseAbs2();
  join_means(*this, other);
  return between;
}

void Moments::transfer(Archive& archive, Index n_features) {
  archive.fields(count, weight, pairs);
  archive.field(origin, n_features);
  archive.field(remainder, n_features);
  archive.field(energy, n_features);
  archive.check(count == 0 ? weight == 0 : weight >= 1e-31 && weight <= 1e50, "a total weight out of range");
  archive.check(pairs >= 0 && pairs <= 2 * weight * weight, "a pair weight out of range");
  // Imputed values may lie outside the range of the input.
  const double limit = 1e10 * max_magnitude;
  archive.check((origin.array().abs() <= limit && remainder.array().abs() <= limit).all(),
                "a mean out of range");
  archive.check((energy.array() >= 0 && energy.array() <= limit * limit * weight).all(),
                "a negative or huge variance");
}

}  // namespace streampca::detail
