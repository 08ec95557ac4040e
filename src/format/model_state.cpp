#include <algorithm>

#include "base/access.hpp"
#include "format/objects.hpp"
#include "model/model_data.hpp"
#include "summary/options.hpp"

namespace streampca::detail {
namespace {

void serialize(Archive& archive, Profile& profile, Index n_components, Index d) {
  archive.field(profile.shares.vectors, d, d);
  archive.field(profile.shares.values, profile.shares.vectors.rows());
  archive.field(profile.tail.data(), static_cast<Index>(profile.tail.size()));
  archive.check(profile.shares.values.size() >= n_components, "a profile with too few directions");
  const auto is_share = [](double value) { return value >= 0 && value <= 2; };
  archive.check(std::ranges::all_of(profile.shares.values, is_share) &&
                    std::ranges::all_of(profile.tail, is_share) &&
                    profile.shares.vectors.rowwise().norm().isOnes(1e-6),
                "a profile out of range");
}

/// Places below `end`.
void serialize(Archive& archive, Indices& places, Index end) {
  Index count = std::ssize(places);
  archive.field(count);
  archive.check(count <= end, "too many features or components");
  places.resize(static_cast<std::size_t>(count));
  for (Index& place : places) {
    archive.field(place);
    archive.check(place < end, "a feature or component out of range");
  }
}

/// Format 1 does not say what the components leave. Its profile does, but only in scaled units.
void infer_unexplained(ModelState& model, const Profile& profile) {
  const Vector& shares = profile.shares.values;
  model.unexplained =
      model.total * (profile.tail[0] + shares.tail(shares.size() - model.n_components()).sum());
  model.unexplained_in_input = model.unexplained;
  if (model.options.standardize) {
    const Vector squares = model.variance + (model.options.center ? 0 : 1) * model.mean.cwiseAbs2();
    const double scaled = squares.cwiseQuotient(model.scale).cwiseQuotient(model.scale).sum();
    double left = scaled > 0 ? model.total / scaled * squares.sum() : 0;
    for (Index i = 0; i < model.n_components(); ++i) {
      left -= model.energy_in_input(i);
    }
    model.unexplained_in_input = std::max(left, 0.0);
  }
}

void check_ranges(const Archive& archive, const ModelState& model, const Errors& errors) {
  validate(model.options);
  archive.check(model.variance.minCoeff() >= 0 && model.singular_values.minCoeff() >= 0 &&
                    errors.residuals.minCoeff() >= 0 && errors.missed >= 0 && model.variance_factor >= 0 &&
                    model.variance_factor * model.total <= 1e290 && model.unexplained >= 0 &&
                    model.unexplained_in_input >= 0,
                "a negative or huge variance");
  archive.check(model.total <= max_energy &&
                    model.singular_values.squaredNorm() + model.unexplained <= 4 * model.total + 1e-290,
                "components that exceed the total variance");
  archive.check(model.scale.minCoeff() >= 1e-100 && model.scale.maxCoeff() <= 1e110 &&
                    model.mean.cwiseAbs().maxCoeff() <= 1e111,
                "a mean or scale out of range");
  archive.check(model.edited ? model.components.lpNorm<Eigen::Infinity>() <= largest_edited_entry
                             : model.components.rowwise().norm().isOnes(1e-6),
                "components that are not of unit length");
}

void serialize(Archive& archive, ModelState& model) {
  Index d = model.n_features();
  Errors errors = archive.loading() ? Errors{} : model.errors->get();
  archive.fields(model.options, model.count, model.effective_count, model.variance_factor, model.total,
                 model.exact, errors.missed, d);
  archive.check(d >= 1 && model.count >= 1 && model.effective_count > 0, "a model of nothing");
  for (Vector* vector : {&model.mean, &model.variance, &model.scale}) {
    archive.field(*vector, d);
  }
  archive.field(model.components, std::min<Index>(d, model.count), d);
  archive.check(model.n_components() >= 1, "a model with no components");
  archive.field(model.singular_values, model.n_components());
  archive.field(errors.residuals, model.n_components());
  serialize(archive, model.unseen, model.options.missing == Missing::impute ? d : 0);
  Profile profile = archive.loading() ? Profile{} : model.profile->get();
  serialize(archive, profile, model.n_components(), d);
  if (archive.version() >= 2) {
    archive.fields(model.unexplained, model.unexplained_in_input, model.edited);
    serialize(archive, model.mere_rounding, model.n_components());
  } else {
    infer_unexplained(model, profile);
  }
  if (archive.loading()) {
    check_ranges(archive, model, errors);
    model.errors = std::make_shared<const Deferred<Errors>>([errors] { return errors; });
    model.profile = std::make_shared<const LazyProfile>([profile = std::move(profile)] { return profile; });
  }
}

}  // namespace

void serialize(Archive& archive, Model& model) {
  ModelState state = archive.loading() ? ModelState{} : ModelState(Access::data(model));
  serialize(archive, state);
  if (archive.loading()) {
    model = Access::wrap(ModelData(std::move(state)));
  }
}

}  // namespace streampca::detail
