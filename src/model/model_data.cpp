#include "model/model_data.hpp"

#include <algorithm>
#include <cmath>

#include "linalg/products.hpp"
#include "summary/summary.hpp"

namespace streampca::detail {
namespace {

void make_largest_entries_positive(Matrix& components) {
  for (auto row : components.rowwise()) {
    // Ties, as in (1, -1), go to the first entry, and rounding must not break them.
    const double largest = (1 - 1e-12) * row.cwiseAbs().maxCoeff();
    const auto leader =
        std::find_if(row.begin(), row.end(), [&](double entry) { return std::abs(entry) >= largest; });
    if (leader != row.end() && *leader < 0) {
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

void transfer_profile(Archive& archive, Profile& profile, Index n_components, Index n_features) {
  archive.field(profile.shares.vectors, n_features, n_features);
  archive.field(profile.shares.values, profile.shares.vectors.rows());
  archive.field(profile.tail.data(), static_cast<Index>(profile.tail.size()));
  archive.check(profile.shares.values.size() >= n_components, "a profile with too few directions");
  const auto is_share = [](double value) { return value >= 0 && value <= 2; };
  archive.check(std::ranges::all_of(profile.shares.values, is_share) &&
                    std::ranges::all_of(profile.tail, is_share) &&
                    profile.shares.vectors.rowwise().norm().isOnes(1e-6),
                "a profile out of range");
}

}  // namespace

const LazyProfile::Value& LazyProfile::get() const {
  const std::scoped_lock lock(mutex_);
  if (!value_) {
    Profile profile = compute_();
    GapFiller filler(profile.shares, profile.tail[0]);
    value_ = Value{std::move(profile), std::move(filler)};
    compute_ = nullptr;  // it holds the solver
  }
  return *value_;
}

void ModelData::derive() {
  const Vector energy = singular_values.cwiseAbs2();
  explained_variance = variance_factor * energy;
  explained_variance_ratio = total > 0 ? Vector((energy / total).cwiseMin(1.0)) : Vector::Zero(energy.size());
  total_variance = variance_factor * total;

  const Index others = std::min<Index>(count, n_features()) - n_components();
  const double left = total - energy.sum();
  const bool anything_left = others > 0 && left > 32 * epsilon * total;
  noise_variance = anything_left ? variance_factor * left / static_cast<double>(others) : 0;

  centre = options.center ? mean : Vector::Zero(n_features());
  inverse_scale = scale.cwiseInverse();
  centre_scores = inner_products(centre, components);

  // A component takes its share of the scaled mean square, of which |v scale|^2 times as much is in the
  // input.
  const Vector mean_squares = variance + (mean - centre).cwiseAbs2();
  const double scaled_mean_square = mean_squares.cwiseProduct(inverse_scale).dot(inverse_scale);
  double unexplained = mean_squares.sum();
  training_errors.resize(n_components());
  for (Index i = 0; i < n_components(); ++i) {
    const double stretch = options.standardize ? components.row(i).cwiseProduct(scale).squaredNorm() : 1;
    unexplained -= explained_variance_ratio(i) * scaled_mean_square * stretch;
    training_errors(i) = std::max(unexplained, 0.0) / static_cast<double>(n_features());
  }

  // The solvers resolve 1e-11 of the largest deviation, and the input itself is rounded relative to its mean.
  const Vector rounding = (variance.array() > 0).select(epsilon * mean.cwiseProduct(inverse_scale), 0.0);
  negligible_variance = std::max({1e-22 * explained_variance(0), rounding.cwiseAbs2().maxCoeff(), 1e-290});
}

void ModelData::keep_first(Index n_components) {
  components.conservativeResize(n_components, Eigen::NoChange);
  singular_values.conservativeResize(n_components);
  component_errors.conservativeResize(n_components);
  derive();
}

ModelData make_model(Summary summary) {
  const Moments& moments = summary.moments();
  const Options& options = summary.options();
  const Index d = moments.energy.size();
  Readout readout = summary.take_readout(std::min<Index>(options.n_components.value_or(d), moments.count));

  ModelData model;
  model.options = options;
  model.count = moments.count;
  model.effective_count = moments.effective_count();
  model.variance_factor = moments.variance_factor();
  model.total = summary.total();
  model.exact = readout.exact && !summary.gaps().any_imputed;
  model.missed_variance = model.variance_factor * readout.missed;
  model.mean = moments.mean();
  model.variance = moments.variance();
  model.scale = moments.scale(options.standardize);
  if (options.missing == Missing::impute) {
    model.unseen = where(summary.gaps().observed.array() == 0);
  }

  const Vector& values = readout.spectrum.values;
  model.components = std::move(readout.spectrum.vectors);
  model.singular_values = values.cwiseSqrt();
  // A residual that is rounding error of the largest value says nothing about a direction with no variance.
  model.component_errors =
      (readout.residuals.array() > 1e-14 * values(0))
          .select(readout.residuals.cwiseQuotient(values.cwiseMax(1e-22 * values(0) + 1e-290)), 0.0);
  const double wanted = options.variance_fraction.value_or(1) * model.total;
  const Index k =
      options.variance_fraction.value_or(1) < 1 ? fewest_explaining(values, wanted) : values.size();
  make_largest_entries_positive(model.components);
  model.keep_first(k);
  model.lazy = std::make_shared<const LazyProfile>(
      [compute = std::move(readout.profile), rank = working_rank(options, k, d)] { return compute(rank); });
  return model;
}

void ModelData::transfer(Archive& archive) {
  Index d = n_features();
  archive.fields(options, count, effective_count, variance_factor, total, exact, missed_variance, d);
  archive.check(d >= 1 && count >= 1 && effective_count > 0, "a model of nothing");
  archive.field(mean, d);
  archive.field(variance, d);
  archive.field(scale, d);
  archive.field(components, std::min<Index>(d, count), d);
  archive.check(n_components() >= 1, "a model with no components");
  archive.field(singular_values, n_components());
  archive.field(component_errors, n_components());

  auto n_unseen = static_cast<Index>(unseen.size());
  archive.field(n_unseen);
  archive.check(n_unseen <= (options.missing == Missing::impute ? d : 0), "too many unseen features");
  unseen.resize(static_cast<std::size_t>(n_unseen));
  for (Index& feature : unseen) {
    archive.field(feature);
    archive.check(feature < d, "an unseen feature out of range");
  }

  Profile profile = archive.loading() ? Profile{} : lazy->profile();
  transfer_profile(archive, profile, n_components(), d);
  if (archive.loading()) {
    validate(options);
    archive.check(variance.minCoeff() >= 0 && singular_values.minCoeff() >= 0 &&
                      component_errors.minCoeff() >= 0 && missed_variance >= 0 && variance_factor >= 0 &&
                      variance_factor * total <= 1e290,
                  "a negative or huge variance");
    archive.check(total <= max_energy && singular_values.squaredNorm() <= 2 * total + 1e-290,
                  "components that exceed the total variance");
    archive.check(
        scale.minCoeff() >= 1e-100 && scale.maxCoeff() <= 1e110 && mean.cwiseAbs().maxCoeff() <= 1e111,
        "a mean or scale out of range");
    archive.check(components.rowwise().norm().isOnes(1e-6), "components that are not of unit length");
    lazy = std::make_shared<const LazyProfile>([profile = std::move(profile)] { return profile; });
    derive();
  }
}

}  // namespace streampca::detail
