#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>

#include <streampca/eigen_views.hpp>
#include <streampca/export.hpp>
#include <streampca/options.hpp>

namespace streampca {

namespace detail {
struct Access;
struct ModelData;
}  // namespace detail

/// An immutable snapshot of a fitted PCA: cheap to copy, safe to share between threads.
class STREAMPCA_API Model {
 public:
  /// The stored arrays; see `array`.
  enum class Array : std::uint8_t {
    components,
    singular_values,
    explained_variance,
    explained_variance_ratio,
    mean,
    variance,
    scale,
    component_errors,
    training_errors
  };

  /// A placeholder to assign or load into. Any other use throws.
  Model() = default;

  [[nodiscard]] Index n_components() const;
  [[nodiscard]] Index n_features() const;
  [[nodiscard]] std::int64_t n_samples_seen() const;
  [[nodiscard]] const Options& options() const;

  /// k x d, one unit-length component a row, strongest first.
  [[nodiscard]] Eigen::MatrixXd components() const {
    using RowMajor = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
    return Eigen::Map<const RowMajor>(array(Array::components).data(), n_components(), n_features());
  }
  [[nodiscard]] Eigen::VectorXd singular_values() const { return copy(Array::singular_values); }
  /// Divides by n - 1.
  [[nodiscard]] Eigen::VectorXd explained_variance() const { return copy(Array::explained_variance); }
  [[nodiscard]] Eigen::VectorXd explained_variance_ratio() const {
    return copy(Array::explained_variance_ratio);
  }
  [[nodiscard]] Eigen::VectorXd mean() const { return copy(Array::mean); }
  /// Per feature; divides by n.
  [[nodiscard]] Eigen::VectorXd variance() const { return copy(Array::variance); }
  /// What each feature is divided by: 1 without `standardize`.
  [[nodiscard]] Eigen::VectorXd scale() const { return copy(Array::scale); }
  [[nodiscard]] double total_variance() const;
  /// The mean variance of the directions that are not reported.
  [[nodiscard]] double noise_variance() const;

  /// For the first 1, 2, ..., k components: the mean squared error of an entry of the fitted rows, in the
  /// input's units.
  [[nodiscard]] Eigen::VectorXd training_errors() const { return copy(Array::training_errors); }

  /// Nothing was truncated and nothing imputed.
  [[nodiscard]] bool is_exact() const;
  /// Estimates of |C v - lambda v| / lambda, with C the true covariance.
  [[nodiscard]] Eigen::VectorXd component_errors() const { return copy(Array::component_errors); }
  /// An estimate of the largest variance dropped along any direction.
  [[nodiscard]] double missed_variance() const;

  /// One of the arrays without a copy, row-major. It lives as long as any copy of this model.
  [[nodiscard]] std::span<const double> array(Array which) const;

  /// The same model with its first `n_components` components.
  [[nodiscard]] Model truncated(Index n_components) const;
  /// The same model with signs that continue `previous`.
  [[nodiscard]] Model aligned_to(const Model& previous) const;
  /// The same model with a mean and components of the caller's, such as with a sign flipped. Fewer components
  /// stand for the first ones. Rows are mapped with them as they are, and the variances stay.
  [[nodiscard]] Model edited(const MatrixView& components, const MatrixView& mean) const;
  template <detail::AnyRows Components, detail::AnyRows Mean>
  [[nodiscard]] Model edited(const Components& components, const Mean& mean) const {
    return detail::with_view(components, [&](const MatrixView& rows) {
      return detail::with_view(mean, [&](const MatrixView& centre) { return edited(rows, centre); });
    });
  }
  /// The same model with scores of unit variance, or without.
  [[nodiscard]] Model with_whitening(bool whiten) const;

  /// n x k scores.
  template <detail::AnyRows In>
  [[nodiscard]] Eigen::MatrixXd transform(const In& x) const {
    return mapped<Eigen::MatrixXd>(x, n_features(), n_components(), &Model::transform_into);
  }
  /// n x d rows, in the input's units.
  template <detail::AnyRows In>
  [[nodiscard]] Eigen::MatrixXd inverse_transform(const In& scores) const {
    return mapped<Eigen::MatrixXd>(scores, n_components(), n_features(), &Model::inverse_transform_into);
  }
  /// Per row: the squared residual, in the input's units.
  template <detail::AnyRows In>
  [[nodiscard]] Eigen::VectorXd reconstruction_error(const In& x) const {
    return mapped<Eigen::VectorXd>(x, n_features(), 1, &Model::reconstruction_error_into);
  }
  /// Per row: the log-likelihood under probabilistic PCA, in the input's units.
  template <detail::AnyRows In>
  [[nodiscard]] Eigen::VectorXd score_samples(const In& x) const {
    return mapped<Eigen::VectorXd>(x, n_features(), 1, &Model::score_samples_into);
  }

  /// Writes doubles or floats to a matrix, map or block of the right size, or one row to a vector or span.
  template <detail::AnyRows In, class Out>
  void transform_into(const In& x, Out&& out) const {
    map_into(x, detail::output_view(out), &Model::transform_into);
  }
  template <detail::AnyRows In, class Out>
  void inverse_transform_into(const In& scores, Out&& out) const {
    map_into(scores, detail::output_view(out), &Model::inverse_transform_into);
  }

  void transform_into(const MatrixView& x, const OutputView& out) const;
  void inverse_transform_into(const MatrixView& scores, const OutputView& out) const;
  void reconstruction_error_into(const MatrixView& x, const OutputView& out) const;
  void score_samples_into(const MatrixView& x, const OutputView& out) const;

 private:
  friend struct detail::Access;

  [[nodiscard]] Eigen::VectorXd copy(Array which) const { return detail::to_vector(array(which)); }

  using Mapping = void (Model::*)(const MatrixView&, const OutputView&) const;

  template <class In>
  void map_into(const In& x, const OutputView& out, Mapping mapping) const {
    detail::with_view(x, [&](const MatrixView& view) { (this->*mapping)(view, out); });
  }

  template <class Out, class In>
  Out mapped(const In& x, Index width, Index out_width, Mapping mapping) const {
    return detail::with_view(x, [&](const MatrixView& view) {
      Out out(std::max<Index>(detail::row_count(view, width), 0), out_width);
      (this->*mapping)(view, detail::output_view(out));
      return out;
    });
  }

  std::shared_ptr<const detail::ModelData> data_;
};

}  // namespace streampca
