#include "gaps/imputer.hpp"

#include <algorithm>

#include <streampca/matrix_view.hpp>

namespace streampca::detail {
namespace {

constexpr int refits = 3;

Vector count_observed(const ConstMatrixRef& rows) {
  Vector counts = Vector::Zero(rows.cols());
  for (const auto row : rows.rowwise()) {
    counts.array() += (!row.array().isNaN()).cast<double>();
  }
  return counts;
}

/// The first guess: each gap is its column's mean, with its column's variance.
FilledBlock fill_with_means(const ConstMatrixRef& rows, const Vector& weights) {
  FilledBlock block{rows, {count_observed(rows), Vector::Zero(rows.cols()), true}};
  for (Index j = 0; j < rows.cols(); ++j) {
    const Vector column = rows.col(j);
    const Vector seen = column.array().isNaN().select(0.0, weights);
    Index heaviest = 0;
    const double pivot = seen.maxCoeff(&heaviest) > 0 ? column(heaviest) : 0;  // keeps a constant exact
    const Vector shifted = column.array().isNaN().select(0.0, column.array() - pivot);
    const Vector share = seen / std::max(seen.sum(), std::numeric_limits<double>::min());
    const double mean = share.dot(shifted);
    block.rows.col(j) = column.array().isNaN().select(pivot + mean, column);
    block.gaps.imputed_energy(j) =
        (weights - seen).sum() * share.dot((shifted.array() - mean).square().matrix());
  }
  return block;
}

}  // namespace

GapFiller Imputer::make_filler(Summary& summary) {
  const Index d = summary.plan_.n_features;
  const Moments& moments = summary.moments_;
  // With as many directions as rows, the model would explain its own guesses.
  const Index k = summary.options_.n_components.value_or(std::min<Index>(d, 64));
  const Index rank = std::clamp<Index>(moments.count / 3, 1, working_rank(summary.options_, k, d));
  const double total = summary.total() / moments.weight;
  Spectrum spectrum = summary.take_readout(rank).spectrum;
  spectrum.values /= moments.weight;
  return {spectrum, total - spectrum.values.sum()};
}

Imputer::Imputer(Summary summary)
    : centre_(summary.options_.center ? summary.moments_.mean() : Vector::Zero(summary.plan_.n_features)),
      scale_(summary.moments_.scale(summary.options_.standardize)),
      variance_(summary.moments_.variance()),
      spread_(
          (summary.moments_.scatter_diagonal(summary.options_.center) / summary.moments_.weight).cwiseSqrt()),
      filler_(make_filler(summary)) {}

Vector Imputer::fill_deviations(MatrixRef row, const Indices& gaps, double weight) const {
  // A feature that has never left the centre says nothing about the others, and has no unit to be scaled by.
  Matrix scaled = (spread_.array() > 0).select(row.cwiseQuotient(scale_), 0.0);
  Vector variances;
  filler_.fill(scaled, gaps, &variances);
  // A model of very few rows can extrapolate wildly, and its guesses would then feed on each other.
  constexpr double furthest_guess = 100;
  const Vector reach = std::sqrt(weight) * (furthest_guess * spread_(gaps)).cwiseMin(max_magnitude);
  row(0, gaps) = scaled(0, gaps).cwiseProduct(scale_(gaps)).cwiseMin(reach).cwiseMax(-reach);
  return variances.cwiseProduct(scale_(gaps).cwiseAbs2()).cwiseMin(variance_(gaps));
}

FilledBlock Imputer::fill(const ConstMatrixRef& rows, const Vector& weights) const {
  FilledBlock block{rows, {count_observed(rows), Vector::Zero(rows.cols()), true}};
  Matrix deviations(1, rows.cols());
  for (Index i = 0; i < rows.rows(); ++i) {
    if (const Indices gaps = find_gaps(rows.row(i)); !gaps.empty()) {
      deviations = rows.row(i) - centre_;
      block.gaps.imputed_energy(gaps) += weights(i) * fill_deviations(deviations, gaps, 1);
      block.rows(i, gaps) =
          (deviations(0, gaps) + centre_(gaps)).cwiseMin(max_magnitude).cwiseMax(-max_magnitude);
    }
  }
  return block;
}

Imputer Imputer::fit_to_block(const Summary& like, const ConstMatrixRef& rows, const Vector& weights,
                              Workspace& workspace) {
  Matrix z(rows.rows(), rows.cols());
  const auto fit = [&](const FilledBlock& block) {
    Summary alone(like.options_, like.plan_);
    absorb(alone, block, weights, z, workspace, true);
    return Imputer(std::move(alone));
  };
  Imputer imputer = fit(fill_with_means(rows, weights));
  for (int round = 0; round < refits; ++round) {
    imputer = fit(imputer.fill(rows, weights));
  }
  return imputer;
}

void Imputer::rewrite(Summary& summary, const Indices& features) const {
  // The fill is linear, so it applies to a factor of the scatter matrix as it would to the rows.
  Matrix factor = std::visit([](const auto& solver) { return solver.factor(); }, summary.solver_);
  for (Index i = 0; i < factor.rows(); ++i) {
    fill_deviations(factor.row(i), features, summary.moments_.weight);
  }
  Moments& moments = summary.moments_;
  Matrix offset = moments.mean() - centre_;
  const Vector imputed = moments.weight * fill_deviations(offset, features, 1);
  moments.origin(features) = offset(0, features) + centre_(features);
  moments.remainder(features).setZero();
  Vector energy = factor(every, features).colwise().squaredNorm();
  if (!summary.options_.center) {
    energy = (energy - moments.weight * moments.origin(features).cwiseAbs2()).cwiseMax(0.0);
  }
  moments.energy(features) = energy + imputed;
  summary.gaps_.imputed_energy(features) = imputed;
  std::visit([&](auto& solver) { solver.set_factor(std::move(factor)); }, summary.solver_);
}

FilledBlock Imputer::fill_block(Summary& summary, const ConstMatrixRef& rows, const Vector& weights,
                                Workspace& workspace) {
  const Vector observed = count_observed(rows);
  const auto before = static_cast<double>(summary.moments_.count);
  const auto known = summary.gaps_.observed.array();
  // Features that have been mostly missing so far, and of which this block shows more than all the rest.
  const Indices newcomers = where(2 * known < before && observed.array() > known);
  const bool has_gaps = rows.hasNaN();
  if (!has_gaps && newcomers.empty()) {
    return {rows, {observed, Vector::Zero(rows.cols()), false}};
  }
  if (summary.moments_.count == 0) {
    return fit_to_block(summary, rows, weights, workspace).fill(rows, weights);
  }
  if (!newcomers.empty()) {
    fit_to_block(summary, rows, weights, workspace).rewrite(summary, newcomers);
  }
  return Imputer(summary).fill(rows, weights);
}

void Imputer::absorb(Summary& summary, const FilledBlock& block, const Vector& weights, MatrixRef z,
                     Workspace& workspace, bool last) {
  summary.gaps_.observed += block.gaps.observed;
  summary.gaps_.imputed_energy += block.gaps.imputed_energy;
  summary.gaps_.any_imputed = summary.gaps_.any_imputed || block.gaps.any_imputed;
  summary.moments_.energy += block.gaps.imputed_energy;
  summary.absorb_complete(block.rows, weights, z, workspace, last);
}

void Imputer::exchange_unseen_features(Summary& a, Summary& b) {
  const auto learn = [](Summary& pupil, const Summary& teacher) {
    const Indices unseen = where(pupil.gaps_.observed.array() == 0 && teacher.gaps_.observed.array() > 0);
    if (!unseen.empty() && pupil.moments_.count > 0) {
      Imputer(teacher).rewrite(pupil, unseen);
    }
  };
  learn(a, b);
  learn(b, a);
}

}  // namespace streampca::detail
