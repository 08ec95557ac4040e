#include <streampca/model.hpp>

#include <utility>

#include "base/access.hpp"
#include "base/message.hpp"
#include "model/model_data.hpp"
#include "rows/input.hpp"

namespace streampca {

using detail::Access;
using detail::ModelData;
using detail::ModelState;
using detail::require;

Model Access::wrap(ModelData data) {
  Model model;
  model.data_ = std::make_shared<const ModelData>(std::move(data));
  return model;
}

const ModelData& Access::data(const Model& model) {
  require(model.data_ != nullptr, "this Model is empty; get one from IncrementalPCA::model or load_model");
  return *model.data_;
}

Index Model::n_components() const { return Access::data(*this).n_components(); }
Index Model::n_features() const { return Access::data(*this).n_features(); }
std::int64_t Model::n_samples_seen() const { return Access::data(*this).count; }
const Options& Model::options() const { return Access::data(*this).options; }
double Model::total_variance() const { return Access::data(*this).total_variance; }
double Model::noise_variance() const { return Access::data(*this).noise_variance; }
bool Model::is_exact() const { return Access::data(*this).exact; }
double Model::missed_variance() const { return Access::data(*this).errors->get().missed; }

std::span<const double> Model::array(Array which) const {
  const ModelData& data = Access::data(*this);
  const auto span = [](const auto& values) {
    return std::span<const double>(values.data(), static_cast<std::size_t>(values.size()));
  };
  // In the order of Array.
  const std::array arrays{span(data.components),
                          span(data.singular_values),
                          span(data.explained_variance),
                          span(data.explained_variance_ratio),
                          span(data.mean),
                          span(data.variance),
                          span(data.scale),
                          which == Array::component_errors
                              ? span(data.errors->get().residuals.head(data.n_components()))
                              : std::span<const double>(),
                          span(data.training_errors)};
  return arrays.at(std::to_underlying(which));
}

Model Model::truncated(Index n_components) const {
  ModelState data = Access::data(*this);
  require(n_components >= 1 && n_components <= data.n_components(), "truncated: ", n_components,
          " components were asked for; the model has from 1 to ", data.n_components());
  data.keep_first(n_components);
  return Access::wrap(ModelData(std::move(data)));
}

Model Model::aligned_to(const Model& previous) const {
  ModelState data = Access::data(*this);
  const ModelData& earlier = Access::data(previous);
  require(data.n_features() == earlier.n_features(),
          "aligned_to: the models differ in n_features: ", data.n_features(), " and ", earlier.n_features());
  for (Index i = 0; i < std::min(data.n_components(), earlier.n_components()); ++i) {
    if (data.components.row(i).dot(earlier.components.row(i)) < 0) {
      data.components.row(i) *= -1;
    }
  }
  return Access::wrap(ModelData(std::move(data)));
}

Model Model::edited(const MatrixView& components, const MatrixView& mean) const {
  ModelState data = Access::data(*this);
  const detail::Input rows("components", components, data.n_features(), false);
  const detail::Input centre("mean", mean, data.n_features(), false);
  require(rows.rows() >= 1 && rows.rows() <= data.n_components(), "components: there are ", rows.rows(),
          "; the model can have from 1 to ", data.n_components());
  require(centre.rows() == 1, "mean: it must be one row");
  data.keep_first(rows.rows());
  rows.read(0, rows.rows(), data.components.data());
  centre.read(0, 1, data.mean.data());
  require(data.components.lpNorm<Eigen::Infinity>() <= detail::largest_edited_entry,
          "components: an entry is above ", detail::largest_edited_entry);
  data.edited = true;
  return Access::wrap(ModelData(std::move(data)));
}

Model Model::with_whitening(bool whiten) const {
  if (options().whiten == whiten) {
    return *this;
  }
  ModelState data = Access::data(*this);
  data.options.whiten = whiten;
  return Access::wrap(ModelData(std::move(data)));
}

}  // namespace streampca
