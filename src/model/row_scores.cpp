// The members of Model that give one number a row.

#include <cmath>

#include <streampca/model.hpp>

#include "base/access.hpp"
#include "model/output.hpp"
#include "model/sparse_tiles.hpp"

namespace streampca {
namespace {

using namespace detail;  // NOLINT(google-build-using-namespace)

/// Probabilistic PCA on the features that were seen, with variances that are kept off zero so that the
/// density exists.
class Density {
 public:
  explicit Density(const ModelData& model)
      : model_(model),
        variances_(model.explained_variance.head(std::min(model.n_components(), model.n_seen()))
                       .cwiseMax(model.negligible_variance)),
        noise_(std::max(model.noise_variance, model.negligible_variance)),
        outside_(static_cast<double>(model.n_seen() - variances_.size())),
        constant_(static_cast<double>(model.n_seen()) * log_two_pi + variances_.array().log().sum() +
                  outside_ * std::log(noise_) + 2 * model.scale.array().log().sum()) {}

  /// -2 log p for the tile's rows, which are overwritten.
  [[nodiscard]] Eigen::VectorXd deviance(const Tile& tile, bool has_gaps) const {
    MatrixMap rows = tile.rows();
    Eigen::VectorXd result = Eigen::VectorXd::Constant(rows.rows(), constant_);
    if (has_gaps) {
      // With the gaps at their conditional mean, p(observed) = p(row) / p(gaps | observed).
      Conditional::fill(precision(), rows, [&](Index i, const Conditional& given) {
        result(i) +=
            given.log_determinant() - (log_two_pi + 2 * model_.scale(given.gaps()).array().log()).sum();
      });
    }
    MatrixMap scores(tile.scores().data(), rows.rows(), variances_.size());
    split(model_, rows, scores);
    result += scores.cwiseAbs2() * variances_.cwiseInverse().transpose();
    if (outside_ > 0) {
      result += rows.rowwise().squaredNorm() / noise_;
    }
    return result;
  }

  /// Empty if the residuals need the dense rows.
  [[nodiscard]] std::optional<Eigen::VectorXd> deviance(const SparseTile& tile) const {
    const Temporary<double> padded = tile.scores<double>();
    const auto scores = padded.view().leftCols(variances_.size()).eval();
    Eigen::VectorXd result = (scores.cwiseAbs2() * variances_.cwiseInverse().transpose()).array() + constant_;
    if (outside_ == 0) {
      return result;
    }
    const std::optional<Eigen::VectorXd> residuals = tile.residuals(scores, false);
    return residuals ? std::optional<Eigen::VectorXd>(result + *residuals / noise_) : std::nullopt;
  }

 private:
  static constexpr double log_two_pi = 1.8378770664093453;

  [[nodiscard]] const QuadraticForm& precision() const {
    return precision_.get([&] {
      return QuadraticForm(model_.components.topRows(variances_.size()), variances_.cwiseInverse(),
                           1 / (outside_ > 0 ? noise_ : variances_.lpNorm<Eigen::Infinity>()));
    });
  }

  const ModelData& model_;
  Vector variances_;
  double noise_;
  double outside_;
  double constant_;
  Lazy<QuadraticForm> precision_;
};

}  // namespace

void Model::reconstruction_error_into(const MatrixView& x, const OutputView& out) const {
  const ModelData& model = Access::data(*this);
  const Input input = model_input("reconstruction_error", x, model);
  const Output output("reconstruction_error", out, input.rows(), 1);
  const auto write_sparse = [&](const SparseTile& tile) {
    const auto errors = tile.residuals(tile.scores<double>().view().leftCols(model.n_components()), true);
    if (errors) {
      output.store(*errors, tile.first());
    }
    return errors.has_value();
  };
  for_each_tile(input, model, write_sparse, [&](const Tile& tile) {
    MatrixMap rows = tile.rows();
    MatrixMap scores = tile.scores();
    Matrix observed;
    if (read_scaled(input, model, tile)) {
      observed = (!rows.array().isNaN()).cast<double>();
      Conditional::fill(model.gap_form(), rows);
    }
    split(model, rows, scores);
    if (observed.size() > 0) {
      rows.array() *= observed.array();
    }
    for (Index i = 0; i < rows.rows(); ++i) {
      scores(i, 0) = rows.row(i).cwiseProduct(model.scale).squaredNorm();
    }
    output.store(scores.leftCols(1), tile.first());
  });
}

void Model::score_samples_into(const MatrixView& x, const OutputView& out) const {
  const ModelData& model = Access::data(*this);
  const Input input = model_input("score_samples", x, model);
  const Output output("score_samples", out, input.rows(), 1);
  const Density density(model);
  const auto write_sparse = [&](const SparseTile& tile) {
    const std::optional<Eigen::VectorXd> deviance = density.deviance(tile);
    if (deviance) {
      output.store(-0.5 * *deviance, tile.first());
    }
    return deviance.has_value();
  };
  for_each_tile(input, model, write_sparse, [&](const Tile& tile) {
    const Eigen::VectorXd log_density = -0.5 * density.deviance(tile, read_scaled(input, model, tile));
    output.store(log_density, tile.first());
  });
}

}  // namespace streampca
