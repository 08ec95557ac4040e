#include "summary/truncated/ranking.hpp"

#include "linalg/backend.hpp"
#include "linalg/orthonormal.hpp"
#include "linalg/products.hpp"

namespace streampca::detail {
namespace {

/// The pairs of `known` within the span of these rows.
Spectrum pairs_within(Matrix rows, const Matrix& known) {
  polish(rows);
  const Spectrum within = dense_eigenpairs(congruent(rows, known), rows.rows());
  return {within.values.cwiseMax(0.0), product(within.vectors, rows)};
}

Ranking ranking_of(Matrix known, const Matrix& basis, Index count) {
  Spectrum first = pairs_within(basis.topRows(count), known);
  return {std::move(known), std::move(first), basis.bottomRows(basis.rows() - count)};
}

}  // namespace

Ranking Ranking::by_eigenvectors(Matrix known, const Matrix& arrears, Index count) {
  const Matrix basis = dense_eigenpairs(known + arrears, known.rows()).vectors;
  return ranking_of(std::move(known), basis, count);
}

std::optional<Ranking> Ranking::if_it_gains(const Vector& known, const Matrix& arrears, Index count,
                                            double least_gain) {
  // To first order, direction i turns toward j by a_ij / gap, and gains a_ij^2 / gap.
  const Index spare = known.size() - count;
  const Vector likely = known + arrears.diagonal().transpose();
  const Matrix gaps = likely.head(count).transpose().replicate(1, spare).rowwise() - likely.tail(spare);
  const Matrix turns = arrears.topRightCorner(count, spare).cwiseQuotient(gaps);
  const bool in_order = gaps.minCoeff() > 0;
  if (in_order && !(turns.cwiseAbs2().cwiseProduct(gaps).sum() > least_gain)) {
    return std::nullopt;
  }
  constexpr double small_turn = 0.1;
  if (!(in_order && turns.norm() <= small_turn)) {
    return by_eigenvectors(known.asDiagonal(), arrears, count);
  }
  Matrix basis = Matrix::Identity(known.size(), known.size());
  basis.topRightCorner(count, spare) = turns;
  basis.bottomLeftCorner(spare, count) = -turns.transpose();
  return ranking_of(known.asDiagonal(), basis, count);
}

Spectrum Ranking::all() const {
  Spectrum pairs = first;
  if (others.rows() > 0) {
    const Spectrum rest = pairs_within(others, known);
    pairs.values.conservativeResize(known.rows());
    pairs.values.tail(others.rows()) = rest.values;
    append_rows(pairs.vectors, rest.vectors);
  }
  return pairs;
}

}  // namespace streampca::detail
