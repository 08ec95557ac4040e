#include "fit/imputation.hpp"

#include <algorithm>
#include <cmath>

#include <streampca/errors.hpp>

#include "rows/input.hpp"

namespace streampca::detail {
namespace {

Index imputing_rank(const Plan& plan) {
  const Index d = plan.n_features;
  return working_rank(plan.options, plan.options.n_components.value_or(std::min<Index>(d, 64)), d);
}

Imputer imputer_of(const Summary& summary) {
  const Moments& moments = summary.moments();
  const Options& options = summary.plan().options;
  const Index d = summary.plan().n_features;
  // With as many directions as rows, the model would explain its own guesses.
  const Index rank = std::clamp<Index>(moments.count / 3, 1, imputing_rank(summary.plan()));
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

void absorb_filled(Summary& summary, const GappedRows& rows, const Uncertainty& uncertainty, GapCounts counts,
                   const Vector& weights, double own_pairs) {
  counts.imputed_energy = uncertainty.own;
  summary.add_gaps(counts);
  if (!summary.absorb(raw(rows.values.view()), weights, own_pairs)) {
    throw NumericalError("a guess for a gap is not finite; the model is unchanged");
  }
  summary.add_scatter(uncertainty.shared);
}

/// The model of one block alone, by a few rounds of filling and refitting.
Imputer fit_to_block(Plan plan, const RawRows& block, const Vector& weights) {
  constexpr int most_refits = 3;
  if (const Index rank = imputing_rank(plan); plan.rank == 0 && plan.n_features >= 16 * rank) {
    plan.options.n_components = plan.options.n_components.value_or(rank / 2);
    plan.rank = rank;  // only that many directions are read, and one block truncates nothing from them
  }
  plan.options.precision = Precision::single;  // plenty for a guess
  const GappedRows rows(block);
  const auto fit = [&](const Uncertainty& uncertainty) {
    Summary alone(plan);
    absorb_filled(alone, rows, uncertainty, alone.gaps(), weights, 0);
    return imputer_of(alone);
  };
  Imputer imputer = fit(fill_with_means(rows, weights));
  for (int round = 0; round < most_refits; ++round) {
    const Uncertainty uncertainty = imputer.fill(rows, weights);
    imputer = fit(uncertainty);
    if (uncertainty.scattered) {  // even the means bend no direction then
      break;
    }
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
  const GappedRows filled(raw(mean));
  const Uncertainty uncertainty = imputer.fill(filled, Vector::Constant(1, weight));
  summary.replace(features, factor, filled.values.view()(0, features));
  summary.add_gaps({Vector::Zero(mean.size()), uncertainty.own, true});
  summary.add_scatter(uncertainty.shared);
}

}  // namespace

void absorb_with_gaps(Past& past, const RawRows& block, const Vector& weights, double own_pairs) {
  Summary& summary = past.summary;
  const GappedRows rows(block);
  auto values = rows.values.view();
  const Vector observed = rows.observed();
  const Vector known = summary.gaps().observed;
  const auto before = static_cast<double>(summary.moments().count);
  // Features that have been mostly missing so far, and of which this block shows more than all the rest.
  if (const Indices newcomers = where(2 * known.array() < before && observed.array() > known.array());
      !newcomers.empty()) {
    rewrite(summary, newcomers, fit_to_block(summary.plan(), block, weights));
  }

  // A feature that has never been seen is 0 until it is, which needs no model.
  const auto has_gaps = observed.array() < static_cast<double>(block.rows);
  const auto unseen = (known + observed).array() == 0;
  std::optional<Imputer> imputer;
  if ((has_gaps && !unseen).any()) {
    imputer.emplace(before > 0 ? imputer_of(summary) : fit_to_block(summary.plan(), block, weights));
  }
  const Readings fresh = past.readings ? past.readings->without_glitches(values, weights) : Readings{};
  Uncertainty uncertainty =
      imputer ? imputer->fill(rows, weights) : Uncertainty{Vector::Zero(block.cols), {}};
  values(every, where(unseen)).setZero();

  past.age(block.rows);
  if (past.readings) {
    past.readings->merge(fresh);
    if (imputer) {
      past.readings->restrain(rows, uncertainty, weights, imputer->model().variance);
    }
  }
  absorb_filled(summary, rows, uncertainty, {observed, {}, has_gaps.any()}, weights, own_pairs);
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
