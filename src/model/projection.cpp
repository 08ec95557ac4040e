// The members of Model that map rows to scores and back.

#include <Eigen/Cholesky>
#include <cmath>

#include <streampca/model.hpp>

#include "base/access.hpp"
#include "base/message.hpp"
#include "linalg/products.hpp"
#include "model/tiles.hpp"

namespace streampca {
namespace {

using namespace detail;  // NOLINT(google-build-using-namespace)

void prepare_output(const char* caller, const OutputView& out, Index rows, Index cols) {
  const bool fits =
      (out.rows == rows && out.cols == cols) || (rows == 1 && out.rows == cols && out.cols == 1);
  require(fits, caller, ": the output is ", out.rows, " x ", out.cols, "; it must be ", rows, " x ", cols);
  require(out.type == ElementType::f64 || out.type == ElementType::f32, caller,
          ": the output must be double or float");
  const Index size = out.type == ElementType::f64 ? sizeof(double) : sizeof(float);
  if (std::max(out.rows * out.row_stride, out.cols * out.col_stride) == rows * cols * size &&
      std::min(out.row_stride, out.col_stride) > 0) {  // contiguous
    prefer_huge_pages(out.data, rows * cols * size);
  }
}

template <class T, class Values>
void store_as(const Values& values, const OutputView& out, Index first) {
  constexpr Index size = sizeof(T);
  const bool row_as_column = out.cols != values.cols();
  const Index col_step = (row_as_column ? out.row_stride : out.col_stride) / size;
  const Index row_step = out.row_stride / size;
  T* start = static_cast<T*>(out.data) + first * row_step;
  if (col_step == 1) {
    using Rows = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
    Eigen::Map<Rows, 0, Eigen::OuterStride<>>(start, values.rows(), values.cols(), row_step) =
        values.template cast<T>();
    return;
  }
  for (Index j = 0; j < values.cols(); ++j) {
    for (Index i = 0; i < values.rows(); ++i) {
      start[i * row_step + j * col_step] = static_cast<T>(values(i, j));
    }
  }
}

template <class Values>
void store(const Values& values, const OutputView& out, Index first) {
  out.type == ElementType::f64 ? store_as<double>(values, out, first) : store_as<float>(values, out, first);
}

/// The deviation along a component; 0 where it has no variance.
double deviation(const ModelData& model, Index component) {
  const double variance = model.explained_variance(component);
  return variance > model.negligible_variance ? std::sqrt(variance) : 0;
}

void fill_gaps(const ModelData& model, MatrixMap rows) {
  for (Index i = 0; i < rows.rows(); ++i) {
    if (const Indices gaps = find_gaps(rows.row(i)); !gaps.empty()) {
      model.lazy->gap_filler().fill(rows.row(i), gaps);
    }
  }
}

/// Whether x V^T - mean V^T will do, which saves a pass over the input. The mean must be too small to cost
/// digits, and every feature must reach the first score, so that a bad value shows there.
bool projects_in_place(const ModelData& model) {
  constexpr double modest = 300;
  constexpr Index wide_enough = 128;  // a tile of narrower rows is copied within the cache, at no cost
  return model.n_features() >= wide_enough && !model.options.standardize && model.unseen.empty() &&
         model.centre.lpNorm<Eigen::Infinity>() <= modest * deviation(model, model.n_components() - 1) &&
         model.components.row(0).cwiseAbs().minCoeff() > 1e-15;
}

/// Scores are computed a component to a row: BLAS kernels are fastest along the long side of the result.
void project(const ModelData& model, const ConstMatrixRef& rows, MatrixMap scores) {
  if (rows.rows() == 1) {
    multiply(MatrixMap(scores.data(), 1, scores.rows()), rows, Op::plain, model.components, Op::transposed);
  } else {
    multiply(scores, model.components, Op::plain, rows, Op::transposed);
  }
}

/// False if the rows have another layout, or may hold a gap or a bad value.
bool project_in_place(const ModelData& model, const Input& input, Index first, MatrixMap scores) {
  const std::optional<ConstMatrixRef> rows = input.in_place(first, scores.cols());
  if (rows) {
    project(model, *rows, scores);
    scores.colwise() -= model.centre_scores.transpose();
  }
  return rows && (scores.array().abs() < 1e-20 * max_magnitude).all();
}

/// Computes the scores, and leaves in `rows` what the components do not explain.
void split(const ModelData& model, MatrixMap rows, MatrixMap scores) {
  multiply(scores, rows, Op::plain, model.components, Op::transposed);
  multiply(rows, scores, Op::plain, model.components, Op::plain, -1, 1);
}

/// Probabilistic PCA, with variances that are kept off zero so that the density exists.
class Density {
 public:
  explicit Density(const ModelData& model)
      : model_(model),
        variances_(model.explained_variance.cwiseMax(model.negligible_variance)),
        noise_(std::max(model.noise_variance, model.negligible_variance)),
        outside_(static_cast<double>(model.n_features() - model.n_components())),
        constant_(static_cast<double>(model.n_features()) * log_two_pi + variances_.array().log().sum() +
                  outside_ * std::log(noise_) + 2 * model.scale.array().log().sum()) {}

  /// -2 log p for complete rows, which are overwritten.
  [[nodiscard]] Eigen::VectorXd deviance(MatrixMap rows, MatrixMap scores) const {
    split(model_, rows, scores);
    Eigen::VectorXd result = (scores.cwiseAbs2() * variances_.cwiseInverse().transpose()).array() + constant_;
    if (outside_ > 0) {
      result += rows.rowwise().squaredNorm() / noise_;
    }
    return result;
  }

  /// Moves the gaps to their conditional mean, where p(observed) = p(row) / p(gaps | observed).
  /// Returns what that division adds to -2 log p.
  [[nodiscard]] double marginalise(MatrixRef row, const Indices& gaps) const {
    const Vector inverse = variances_.cwiseInverse().array() - (outside_ > 0 ? 1 / noise_ : 0);
    const Matrix at_gaps = model_.components(every, gaps);
    Eigen::MatrixXd precision = at_gaps.transpose() * inverse.asDiagonal() * at_gaps;
    precision.diagonal().array() += outside_ > 0 ? 1 / noise_ : 0;
    const Eigen::LDLT<Eigen::MatrixXd> factor(precision);
    row(0, gaps).setZero();
    const Matrix pull = inner_products(row, model_.components).cwiseProduct(inverse) * at_gaps;
    row(0, gaps) = -factor.solve(pull.transpose()).transpose();
    return factor.vectorD().cwiseMax(1 / variances_.maxCoeff()).array().log().sum() -
           static_cast<double>(gaps.size()) * log_two_pi - 2 * model_.scale(gaps).array().log().sum();
  }

 private:
  static constexpr double log_two_pi = 1.8378770664093453;

  const ModelData& model_;
  Vector variances_;
  double noise_;
  double outside_;
  double constant_;
};

}  // namespace

void Model::transform_into(const MatrixView& x, const OutputView& out) const {
  const ModelData& model = Access::data(*this);
  const Input input = model_input("transform", x, model);
  prepare_output("transform", out, input.rows(), model.n_components());
  const bool may_skip_copy = input.rows() >= 64 && projects_in_place(model);
  Tile tile(input.rows(), model);
  for (Index first = 0; first < input.rows(); first += tile.capacity()) {
    const Index count = std::min(tile.capacity(), input.rows() - first);
    MatrixMap scores(tile.scores(count).data(), model.n_components(), count);
    if (!may_skip_copy || !project_in_place(model, input, first, scores)) {
      if (read_scaled(input, first, model, tile.rows(count))) {
        fill_gaps(model, tile.rows(count));
      }
      project(model, tile.rows(count), scores);
    }
    for (Index i = 0; model.options.whiten && i < model.n_components(); ++i) {
      const double spread = deviation(model, i);
      scores.row(i) *= spread > 0 ? 1 / spread : 0;
    }
    store(scores.transpose(), out, first);
  }
}

void Model::inverse_transform_into(const MatrixView& scores, const OutputView& out) const {
  const ModelData& model = Access::data(*this);
  const Input input("inverse_transform", scores, model.n_components(), false);
  prepare_output("inverse_transform", out, input.rows(), model.n_features());
  Tile tile(input.rows(), model);
  for (Index first = 0; first < input.rows(); first += tile.capacity()) {
    const Index count = std::min(tile.capacity(), input.rows() - first);
    MatrixMap part = tile.scores(count);
    MatrixMap rows = tile.rows(count);
    input.read(first, count, part.data());
    for (Index i = 0; model.options.whiten && i < model.n_components(); ++i) {
      part.col(i) *= deviation(model, i);
    }
    multiply(rows, part, Op::plain, model.components, Op::plain);
    for (auto row : rows.rowwise()) {
      row = row.cwiseProduct(model.scale) + model.centre;
    }
    store(rows, out, first);
  }
}

void Model::reconstruction_error_into(const MatrixView& x, const OutputView& out) const {
  const ModelData& model = Access::data(*this);
  const Input input = model_input("reconstruction_error", x, model);
  prepare_output("reconstruction_error", out, input.rows(), 1);
  for_each_tile(input, model, [&](Index first, MatrixMap rows, MatrixMap scores, bool has_gaps) {
    Matrix observed;
    if (has_gaps) {
      observed = (!rows.array().isNaN()).cast<double>();
      fill_gaps(model, rows);
    }
    split(model, rows, scores);
    if (has_gaps) {
      rows.array() *= observed.array();
    }
    for (Index i = 0; i < rows.rows(); ++i) {
      scores(i, 0) = rows.row(i).cwiseProduct(model.scale).squaredNorm();
    }
    store(scores.leftCols(1), out, first);
  });
}

void Model::score_samples_into(const MatrixView& x, const OutputView& out) const {
  const ModelData& model = Access::data(*this);
  const Input input = model_input("score_samples", x, model);
  prepare_output("score_samples", out, input.rows(), 1);
  const Density density(model);
  for_each_tile(input, model, [&](Index first, MatrixMap rows, MatrixMap scores, bool has_gaps) {
    Eigen::VectorXd deviance = Eigen::VectorXd::Zero(rows.rows());
    for (Index i = 0; has_gaps && i < rows.rows(); ++i) {
      if (const Indices gaps = find_gaps(rows.row(i)); !gaps.empty()) {
        deviance(i) = density.marginalise(rows.row(i), gaps);
      }
    }
    deviance += density.deviance(rows, scores);
    scores.col(0) = -0.5 * deviance;
    store(scores.leftCols(1), out, first);
  });
}

}  // namespace streampca
