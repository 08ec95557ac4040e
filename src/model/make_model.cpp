#include <algorithm>
#include <cmath>

#include "kernels/norms.hpp"
#include "model/model_data.hpp"
#include "summary/summary.hpp"

namespace streampca::detail {
namespace {

void make_largest_entries_positive(Matrix& components) {
  for (auto row : components.rowwise()) {
    // Ties, as in (1, -1), go to the first entry, and rounding must not break them.
    const auto [lowest, highest] = kernels::extremes_of(row.data(), row.size());
    const double largest = (1 - 1e-12) * std::max(highest, -lowest);
    const auto leads = [&](double entry) { return std::abs(entry) >= largest; };
    if (highest < largest || (-lowest >= largest && *std::find_if(row.begin(), row.end(), leads) < 0)) {
      row = -row;
    }
  }
}

Index fewest_explaining(const Vector& values, double wanted) {
  double sum = 0;
  for (Index i = 0; i < values.size(); ++i) {
    sum += values(i);
    if (sum >= wanted) {
      return i + 1;
    }
  }
  return values.size();
}

Indices within_float_rounding(const ModelState& model) {
  // Rounding x gives a variance of at most (epsilon x)^2 / 12, and a computed value has been rounded a few
  // times.
  constexpr double half_step = std::numeric_limits<float>::epsilon() / 2;
  const Vector size = (model.variance + model.mean.cwiseAbs2()).cwiseSqrt().cwiseQuotient(model.scale);
  const Vector steps = (model.variance.array() > 0).select(half_step * size, 0.0);
  const Vector noise = Vector::NullaryExpr(model.n_components(), [&](Index i) {
    return model.components.row(i).cwiseProduct(steps).squaredNorm();
  });
  return where(model.variance_factor * model.singular_values.array().square() <= noise.array());
}

/// The parts that do not depend on the solver.
ModelState describe_rows(const Summary& summary, Totals totals) {
  const Moments& moments = summary.moments();
  ModelState model;
  model.options = summary.plan().options;
  model.count = moments.count;
  model.effective_count = moments.effective_count();
  model.variance_factor = moments.variance_factor();
  model.total = totals.trace();
  model.mean = moments.mean();
  model.variance = moments.variance();
  model.scale = std::move(totals.scale);
  if (model.options.missing == Missing::impute) {
    model.unseen = where(summary.gaps().observed.array() == 0);
  }
  return model;
}

}  // namespace

ModelData make_model(const Summary& summary) {
  Totals totals = summary.totals();
  Readout readout = summary.read(summary.reported(), totals);
  ModelState model = describe_rows(summary, std::move(totals));
  const Vector& values = readout.spectrum.values;
  model.exact = readout.exact && !summary.gaps().any_imputed;
  model.unexplained = std::max(readout.unexplained.sum(), 0.0);
  model.unexplained_in_input =
      model.options.standardize
          ? std::max(readout.unexplained.cwiseProduct(model.scale).dot(model.scale), 0.0)
          : model.unexplained;
  model.components = std::move(readout.spectrum.vectors);
  make_largest_entries_positive(model.components);
  model.singular_values = values.cwiseSqrt();
  model.errors = std::make_shared<const Deferred<Errors>>(
      [compute = std::move(readout.errors), values, factor = model.variance_factor] {
        // A residual that is rounding error of the largest value says nothing about a direction with no
        // variance.
        const auto [residuals, missed] = compute();
        return Errors{(residuals.array() > 1e-14 * values(0))
                          .select(residuals.cwiseQuotient(values.cwiseMax(1e-22 * values(0) + 1e-290)), 0.0),
                      factor * missed};
      });
  if (const double fraction = model.options.variance_fraction.value_or(1); fraction < 1) {
    model.keep_first(fewest_explaining(values, fraction * model.total));
  }
  if (summary.plan().float_input) {
    model.mere_rounding = within_float_rounding(model);
  }
  const Index rank = working_rank(model.options, model.n_components(), model.n_features());
  model.profile = std::make_shared<const LazyProfile>(
      [compute = std::move(readout.profile), rank] { return compute(rank); });
  return ModelData(std::move(model));
}

}  // namespace streampca::detail
