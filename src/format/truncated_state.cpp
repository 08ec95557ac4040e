#include <streampca/matrix_view.hpp>

#include <climits>

#include "format/objects.hpp"
#include "format/solvers.hpp"

namespace streampca::detail {
namespace {

/// The total in the loss's own units, which may be older than the moments'.
double total_in(const Loss& loss, const Totals& totals) {
  return std::min(totals.diagonal.cwiseQuotient(loss.scale).cwiseQuotient(loss.scale).sum(), max_energy);
}

/// The estimates are only roughly bounded by the total, so this just keeps their squares finite.
double estimate_limit(const Loss& loss, const Totals& totals) {
  return std::min(1e70 * total_in(loss, totals), max_energy) + 1e-290;
}

void finish_loading(const Archive& archive, Loss& loss, const Totals& totals) {
  // A scale is 1, or near the feature's deviation at some time.
  archive.check((loss.scale.array() >= 1 / max_magnitude && loss.scale.array() <= 1e15 * max_magnitude).all(),
                "a scale out of range");
  archive.check(loss.sketch->rows() == n_test_vectors, "a matrix with too few rows");
  const double limit = estimate_limit(loss, totals);
  archive.check(loss.sketch->lpNorm<Eigen::Infinity>() <= limit && (loss.dropped.array() >= 0).all() &&
                    loss.dropped.sum() <= 2 * total_in(loss, totals) + 1e-290 &&
                    (loss.tilt.array() >= 0.25 && loss.tilt.array() <= 4).all(),
                "a sketch out of range");
  loss.make_tests();
}

/// Format 1 holds the heuristics' state among the rest, and only the sum of what was dropped.
TruncatedState load_format_1(Archive& archive, const Totals& totals, Index rank) {
  const Index d = totals.diagonal.size();
  TruncatedState state = TruncatedState::empty(Features::all(d));
  Loss& loss = state.loss;
  double dropped = 0;
  archive.field(state.kept, rank, d);
  archive.field(loss.sketch, n_test_vectors, d);
  archive.field(state.tuning.arrears, state.kept->rows(), state.kept->rows());
  archive.fields(dropped, state.exact);
  archive.field(loss.scale, d);
  archive.field(state.tuning.challenger, d);
  if (!state.exact) {
    const Vector in_rows =
        (totals.diagonal - totals.imputed).cwiseQuotient(loss.scale).cwiseQuotient(loss.scale);
    loss.dropped = (in_rows - column_energy(*state.kept)).cwiseMax(0.0);
  }
  finish_loading(archive, loss, totals);
  return state;
}

void serialize_parts(Archive& archive, TruncatedState& state, const Totals& totals, Index rank) {
  const Index d = totals.diagonal.size();
  archive.check(d >= rank || (d == 0 && totals.count == 0), "too few features for the rank");
  archive.field(state.kept, rank, d);
  archive.field(state.exact);
  serialize(archive, state.loss, totals);
  Index measured = state.measured.size();
  archive.fields(measured, state.passes);
  archive.check(measured <= rank && state.passes >= 1 && state.passes <= INT_MAX / 2, "passes out of range");
  archive.field(state.measured, measured);
  archive.check((state.measured.array() >= 0 && state.measured.array() <= 2).all(), "residuals out of range");
  const Index rows = state.kept->rows();
  if (archive.loading()) {
    state.tuning = TruncatedTuning::none(rows, d);
  }
  archive.optional_section(1, [&](Archive& section) {
    section.field(state.tuning.arrears, rows, rows);
    section.field(state.tuning.challenger, d);
  });
}

}  // namespace

void serialize(Archive& archive, Features& features, Index total) {
  Index count = features.size();
  archive.field(count);
  archive.check(count <= total, "too many features");
  Indices places;
  for (Index j = 0; count < total && j < count; ++j) {
    Index place = archive.loading() ? 0 : features[j];
    archive.field(place);
    archive.check(place < total && (places.empty() || place > places.back()), "features out of order");
    places.push_back(place);
  }
  features = count < total ? Features::of(total, std::move(places)) : Features::all(total);
}

void serialize(Archive& archive, Loss& loss, const Totals& totals) {
  const Index d = totals.diagonal.size();
  for (Vector* vector : {&loss.scale, &loss.dropped, &loss.tilt}) {
    archive.field(*vector, d);
  }
  archive.field(loss.sketch, n_test_vectors, d);
  if (archive.loading()) {
    finish_loading(archive, loss, totals);
  }
}

void serialize(Archive& archive, TruncatedState& state, const Totals& totals, Index rank) {
  if (archive.version() == 1) {
    state = load_format_1(archive, totals, rank);
  } else {
    serialize(archive, state.loss.features, totals.diagonal.size());
    serialize_parts(archive, state, restricted(totals, state.features()), rank);
  }
  if (archive.loading()) {
    const Vector energy = state.features().spread(column_energy(*state.kept * state.loss.scale.asDiagonal()));
    archive.check((energy.array() <= 2 * totals.diagonal.array() +
                                         1e-20 * totals.trace() * totals.scale.array().square() + 1e-290)
                      .all(),
                  "directions that exceed the variances");
    const TruncatedTuning& tuning = state.tuning;
    archive.check(tuning.arrears.rows() == state.kept->rows() && tuning.challenger.norm() <= 2 &&
                      tuning.arrears.lpNorm<Eigen::Infinity>() <=
                          estimate_limit(state.loss, restricted(totals, state.features())),
                  "estimates out of range");
  }
}

}  // namespace streampca::detail
