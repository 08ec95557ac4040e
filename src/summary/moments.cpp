#include "summary/moments.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <ranges>

#include <streampca/matrix_view.hpp>

#include "base/parallel.hpp"
#include "kernels/sweep.hpp"
#include "rows/dense_block.hpp"
#include "rows/sparse_block.hpp"

namespace streampca::detail {
namespace {

/// Sets the block's mean and energy in one pass, from sums about its origin. False if a value is not
/// ordinary.
bool measure(Moments& block, const RawRows& rows, const Vector& weights) {
  block.remainder.setZero(rows.cols);
  block.energy.setZero(rows.cols);
  std::atomic<bool> ordinary = true;
  const Index width =
      rows.cols < 256 ? rows.cols : std::min<Index>(round_up(pieces_of(rows.cols, 2), 16), 2048);
  for_each_piece(rows.cols, width, rows.rows * rows.cols * work_per_entry, [&](Index first, Index count) {
    if (!kernels::add_column_sums(rows.part(0, rows.rows, first, count), weights.data(), &block.origin(first),
                                  &block.remainder(first), &block.energy(first))) {
      ordinary = false;
    }
  });
  block.remainder /= block.weight;
  block.energy = (block.energy - block.weight * block.remainder.cwiseAbs2()).cwiseMax(0.0);
  return ordinary;
}

/// The same for sparse rows, which have been checked. A column's zeros all count at once.
bool measure(Moments& block, const SparseRows& rows, const Vector& weights) {
  struct Column {
    double origin = 0;
    double weight = 0;
    double sum = 0;
    double squares = 0;
  };
  std::vector<Column> columns(static_cast<std::size_t>(rows.cols));
  for (const auto [j, column] : std::views::enumerate(columns)) {
    column.origin = block.origin(j);
  }
  for (Index i = 0; i < rows.rows; ++i) {
    rows.for_each_in(i, [&, weight = weights(i)](Index j, double value) {
      Column& column = columns.begin()[j];
      const double deviation = value - column.origin;
      column.weight += weight;
      column.sum += weight * deviation;
      column.squares += weight * deviation * deviation;
    });
  }
  block.remainder.resize(rows.cols);
  block.energy.resize(rows.cols);
  for (Index j = 0; const auto& [origin, weight, sum, squares] : columns) {
    const double zeros = std::max(block.weight - weight, 0.0);
    const double remainder = block.remainder(j) = (sum - zeros * origin) / block.weight;
    block.energy(j++) =
        std::max(squares + zeros * origin * origin - block.weight * remainder * remainder, 0.0);
  }
  return true;
}

Vector row_of(const RawRows& rows, Index i) { return to_doubles(rows.part(i, 1, 0, rows.cols)); }

Vector row_of(const SparseRows& rows, Index i) {
  Vector row(rows.cols);
  spread_out(rows.part(i, 1), row);
  return row;
}

template <class Rows>
std::optional<Moments> moments_of(const Rows& rows, const Vector& weights, bool unweighted,
                                  const Moments& before) {
  Moments block;
  block.count = rows.rows;
  if (unweighted) {
    block.weight = static_cast<double>(rows.rows);
    block.pairs = block.weight * (block.weight - 1);
  } else {
    for (const double weight : weights) {
      block.pairs += 2 * block.weight * weight;
      block.weight += weight;
    }
  }
  // Sums about the old mean lose digits only in proportion to the scatter between the two means, which is
  // added too. Where the past is too light for that, a first pass finds the block's own mean.
  if (before.weight >= block.weight) {
    block.origin = before.origin;
  } else {
    Index heaviest = 0;
    weights.maxCoeff(&heaviest);
    block.origin = row_of(rows, heaviest);  // so that a constant gives exact zeros
    measure(block, rows, weights);
    block.origin += block.remainder;
  }
  return measure(block, rows, weights) ? std::optional(std::move(block)) : std::nullopt;
}

/// Knuth's two-sum: origin + remainder keeps its value, with as much as possible in origin.
void rebase(Vector& origin, Vector& remainder) {
  for (Index j = 0; j < origin.size(); ++j) {
    const double sum = origin(j) + remainder(j);
    const double moved = sum - origin(j);
    remainder(j) = (origin(j) - (sum - moved)) + (remainder(j) - moved);
    origin(j) = sum;
  }
}

/// As an expression, so that it needs no pass of its own.
auto mean_difference(const Moments& a, const Moments& b) {
  return (a.origin - b.origin) + (a.remainder - b.remainder);
}

/// Joins everything but the energy. The heavier side is the base, so a negligible side costs no digits.
void join_means(Moments& a, const Moments& b) {
  const double total = a.weight + b.weight;
  if (a.weight >= b.weight) {
    a.remainder -= mean_difference(a, b) * (b.weight / total);
  } else {
    a.remainder = b.remainder + mean_difference(a, b) * (a.weight / total);
    a.origin = b.origin;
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
  return center ? energy : energy + weight * (origin + remainder).cwiseAbs2();
}

Vector Moments::scale(bool float_input) const {
  if (weight == 0) {
    return Vector::Ones(energy.size());
  }
  // 0.3 and 0.1 + 0.2 are one value, and a sum of many terms may be several steps off. Floats have no digits
  // to spare for that. Decay leaves ever less of a feature that has gone constant, and 1 / that would
  // overflow.
  const double resolution = float_input ? std::numeric_limits<float>::epsilon() : 16 * epsilon;
  const Vector deviation = variance().cwiseSqrt();
  const auto rounding = (resolution * origin.array().abs()).max(1 / max_magnitude);
  constexpr double hiding = 1e4;  // the rounding of a huge constant is not small, and must not count either
  return (deviation.array() > rounding).select(deviation, (hiding * deviation).cwiseMax(1.0));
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

std::unique_ptr<CentredBlock> Moments::add_rows(const Block& rows, const Vector& weights, bool center) {
  const bool unweighted = all_ones(weights.data(), weights.size());
  std::optional<Moments> block =
      std::visit([&](const auto& each) { return moments_of(each, weights, unweighted, *this); }, rows);
  if (!block) {
    return nullptr;
  }
  // Ross et al. 2008: joining n old rows and b new ones adds the block's scatter and n b / (n + b) delta
  // delta^T, where delta = mean_old - mean_block. Centring on mean_block + sqrt(n / (n + b)) delta gives both
  // at once.
  const double pull = std::sqrt(weight / (weight + block->weight));
  Vector shift =
      center ? Vector(block->remainder + pull * mean_difference(*this, *block)) : Vector::Zero(energy.size());
  const Vector between = merge(*block);
  Vector roots = unweighted ? weights : Vector(weights.cwiseSqrt());
  Vector squares = center ? Vector(block->energy + between.cwiseAbs2()) : block->scatter_diagonal(false);
  if (!center) {
    block->origin.setZero();
  }
  if (const auto* sparse = std::get_if<SparseRows>(&rows)) {
    return std::make_unique<SparseBlock>(*sparse, std::move(roots), block->origin, shift, std::move(squares));
  }
  return std::make_unique<DenseBlock>(std::get<RawRows>(rows), std::move(roots), std::move(block->origin),
                                      std::move(shift), std::move(squares));
}

Vector Moments::merge(const Moments& other) {
  // Centring each part on its own mean loses the scatter between the means.
  // One more row restores it: sqrt(n m / (n + m)) (mean_a - mean_b).
  Vector between = std::sqrt(weight * other.weight / (weight + other.weight)) * mean_difference(*this, other);
  energy += other.energy + between.cwiseAbs2();
  join_means(*this, other);
  return between;
}

}  // namespace streampca::detail
