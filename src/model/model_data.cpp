#include "model/model_data.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "kernels/norms.hpp"
#include "linalg/products.hpp"

namespace streampca::detail {
namespace {

/// For 1 to k components, the mean squared error of an entry: sums of what is left, never a difference.
Vector errors_by_count(const ModelData& model) {
  const auto mean_squares = model.variance + (model.mean - model.centre).cwiseAbs2();
  const double scaled_mean_square = mean_squares.cwiseProduct(model.inverse_scale).dot(model.inverse_scale);
  const double per_entry = model.total > 1e-290 ? scaled_mean_square / model.total /
                                                      static_cast<double>(std::max<Index>(model.n_seen(), 1))
                                                : 0;
  Vector errors(model.n_components());
  double left = model.unexplained_in_input;
  for (Index i = errors.size() - 1; i >= 0; --i) {
    errors(i) = per_entry * left;
    left += model.energy_in_input(i);
  }
  return errors;
}

}  // namespace

const QuadraticForm& LazyProfile::gap_form(Index n_seen) const {
  return form_.get([&] { return QuadraticForm::of_gaussian(get().shares, get().tail[0], n_seen); });
}

double ModelState::energy_in_input(Index component) const {
  const double value = singular_values(component);
  return options.standardize ? (value * components.row(component).cwiseProduct(scale)).squaredNorm()
                             : value * value;
}

void ModelState::keep_first(Index count_kept) {
  for (Index i = count_kept; i < n_components(); ++i) {
    unexplained += singular_values(i) * singular_values(i);
    unexplained_in_input += energy_in_input(i);
  }
  std::erase_if(mere_rounding, [&](Index i) { return i >= count_kept; });
  components.conservativeResize(count_kept, Eigen::NoChange);
  singular_values.conservativeResize(count_kept);
}

const CentreScores& ModelData::centre_scores() const {
  return std::get<Lazy<CentreScores>>(*cache_).get([&] {
    const Vector scores = inner_products(centre, components);
    const Vector terms = (components * centre.asDiagonal()).rowwise().norm();
    const Vector sizes = terms.cwiseMax(scores.cwiseAbs());
    return CentreScores{scores,
                        deviations.minCoeff() > 0 ? sizes.cwiseQuotient(deviations).maxCoeff() : HUGE_VAL};
  });
}

ModelData::ModelData(ModelState state) : ModelState(std::move(state)) {
  const Vector energy = singular_values.cwiseAbs2();
  explained_variance = variance_factor * energy;
  explained_variance_ratio = total > 0 ? Vector((energy / total).cwiseMin(1.0)) : Vector::Zero(energy.size());
  total_variance = variance_factor * total;
  zeros = Vector::Zero(n_features());
  centre = options.center ? mean : zeros;
  inverse_scale = options.standardize ? scale.cwiseInverse() : scale;
  training_errors = errors_by_count(*this);

  // The solvers resolve 1e-11 of the largest deviation, and the input itself is rounded relative to its mean.
  const double unresolved = std::max(1e-22 * explained_variance(0), 1e-290);
  const Vector means = (variance.array() > 0).select(mean.cwiseProduct(inverse_scale), 0.0);
  const auto [lowest, highest] = kernels::extremes_of(means.data(), means.size());
  negligible_variance = std::max(unresolved, std::pow(epsilon * std::max(highest, -lowest), 2));
  deviations = (explained_variance.array() > negligible_variance).select(explained_variance.cwiseSqrt(), 0.0);
  deviations(mere_rounding).setZero();

  const Index others = std::min<Index>(count, n_seen()) - n_components();
  const double left = variance_factor * unexplained;
  noise_variance = others > 0 && left > unresolved ? left / static_cast<double>(others) : 0;
}

}  // namespace streampca::detail
