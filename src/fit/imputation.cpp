#include "fit/imputation.hpp"

#include <algorithm>
#include <cmath>

#include <streampca/errors.hpp>

#include "rows/input.hpp"

namespace streampca::detail {
namespace {

Vector count_observed(const Matrix& rows) {
  Vector counts = Vector::Zero(rows.cols());
  for (Index i = 0; i < rows.rows(); ++i) {
    for (Index j = 0; j < rows.cols(); ++j) {
      counts(j) += std::isnan(rows(i, j)) ? 0.0 : 1.0;
    }
  }
  return counts;
}

Imputer imputer_of(const Summary& summary) {
  const Moments& moments = summary.moments();
  const Options& options = summary.plan().options;
  const Index d = summary.plan().n_features;
  // With as many directions as rows, the model would explain its own guesses.
  const Index k = options.n_components.value_or(std::min<Index>(d, 64));
  const Index rank = std::clamp<Index>(moments.count / 3, 1, working_rank(options, k, d));
  constexpr double enough_for_a_guess = 1e-3;
  Readout readout = summary.read({rank, enough_for_a_guess});
  readout.spectrum.values /= moments.weight;
  Totals totals = summary.totals();
  return Imputer({.centre = options.center ? moments.mean() : Vector::Zero(d),
                  .scale = std::move(totals.scale),
                  .variance = moments.variance(),
                  .spread = (totals.diagonal / moments.weight).cwiseSqrt(),
                  .spectrum = std::move(readout.spectrum),
                  .rest = readout.unexplained.sum() / moments.weight});
}

void absorb_filled(Summary& summary, const FilledRows& filled, GapCounts counts, const Vector& weights,
                   double own_pairs) {
  counts.imputed_energy = filled.own;
  summary.add_gaps(counts);
  if (!summary.absorb(raw(filled.rows), weights, own_pairs)) {
    throw NumericalError("a guess for a gap is not finite; the model is unchanged");
  }
  summary.add_scatter(filled.shared);
}

/// The model of one block alone, by a few rounds of filling and refitting.
Imputer fit_to_block(const Plan& plan, const Matrix& rows, const Vector& weights) {
  constexpr int refits = 3;
  const auto fit = [&](const FilledRows& filled) {
    Summary alone(plan);
    absorb_filled(alone, filled, alone.gaps(), weights, 0);
    return imputer_of(alone);
  };
  Imputer imputer = fit(fill_with_means(rows, weights));
  for (int round = 0; round < refits; ++round) {
    imputer = fit(imputer.fill(rows, weights));
  }
  return imputer;
}

/// Replaces what `summary` holds of these features by what the imputer infers from its other features.
void rewrite(Summary& summary, const Indices& features, const Imputer& imputer) {
  // The fill is linear, so it applies to a factor of the scatter matrix as it would to the rows.
  const double weight = summary.moments().weight;
  Matrix factor = summary.factor();
  factor(every, features).setConstant(std::nan(""));
  imputer.fill_deviations(factor, weight);
  Matrix mean = summary.moments().mean();
  mean(0, features).setConstant(std::nan(""));
  const FilledRows filled = imputer.fill(mean, Vector::Constant(1, weight));
  summary.replace(features, factor, filled.rows(0, features));
  summary.add_gaps({Vector::Zero(mean.size()), filled.own, true});
  summary.add_scatter(filled.shared);
}

}  // namespace

void absorb_with_gaps(Past& past, const RawRows& raw_rows, const Vector& weights, double own_pairs) {
  Summary& summary = past.summary;
  const Matrix rows = to_doubles(raw_rows);
  const Vector observed = count_observed(rows);
  const Vector known = summary.gaps().observed;
  const auto before = static_cast<double>(summary.moments().count);
  // Features that have been mostly missing so far, and of which this block shows more than all the rest.
  if (const Indices newcomers = where(2 * known.array() < before && observed.array() > known.array());
      !newcomers.empty()) {
    rewrite(summary, newcomers, fit_to_block(summary.plan(), rows, weights));
  }

  // A feature that has never been seen is 0 until it is, which needs no model.
  const auto has_gaps = observed.array() < static_cast<double>(rows.rows());
  const auto unseen = (known + observed).array() == 0;
  std::optional<Imputer> imputer;
  if ((has_gaps && !unseen).any()) {
    imputer.emplace(before > 0 ? imputer_of(summary) : fit_to_block(summary.plan(), rows, weights));
  }
  FilledRows filled =
      imputer ? imputer->fill(rows, weights) : FilledRows{rows, Vector::Zero(rows.cols()), {}};
  filled.rows(every, where(unseen)).setZero();

  const Readings fresh = past.readings ? past.readings->without_glitches(rows, weights) : Readings{};
  past.age(rows.rows());
  if (past.readings) {
    past.readings->merge(fresh);
    if (imputer) {
      past.readings->restrain(filled, rows, weights, imputer->model().variance);
    }
  }
  absorb_filled(summary, filled, {observed, {}, has_gaps.any()}, weights, own_pairs);
}

void exchange_unseen_features(Summary& a, Summary& b) {
  const auto learn = [](Summary& pupil, const Summary& teacher) {
    const Indices unseen = where(pupil.gaps().observed.array() == 0 && teacher.gaps().observed.array() > 0);
    if (!unseen.empty()) {
      rewrite(pupil, unseen, imputer_of(teacher));
    }
  };
  learn(a, b);
  learn(b, a);
}

}  // namespace streampca::detail
