// The members of Model that map rows to scores and back.

#include <cmath>

#include <streampca/model.hpp>

#include "base/access.hpp"
#include "kernels/sweep.hpp"
#include "linalg/products.hpp"
#include "model/output.hpp"
#include "model/sparse_tiles.hpp"

namespace streampca {
namespace {

using namespace detail;  // NOLINT(google-build-using-namespace)

template <class T>
using RowsOf = Eigen::Ref<MatrixOf<T>>;
template <class T>
using VectorOf = Eigen::Matrix<T, 1, Eigen::Dynamic>;

/// Fewer rows than this do not pay for any preparation.
constexpr Index many_rows = 16;

/// Floats in and floats out are worked in floats, if the model lies well within their range.
bool works_in_floats(const ModelData& model, const Input& input, const MatrixView& x, const Output& out) {
  const auto in_range = [](double size) { return size > 1e-12 && size < 1e12; };
  return x.type == ElementType::f32 && input.lies_in_memory() && out.is_single() &&
         input.rows() >= many_rows && model.options.precision != Precision::double_ &&
         in_range(model.deviations(0)) &&
         // Each score is off by about 1e-7 of the largest, which whitening must not blow up.
         model.deviations.minCoeff() > 1e-3 * model.deviations(0);
}

template <class T>
class Projection {
 public:
  Projection(const ModelData& model, const Input& input) : model_(model), input_(input) {
    if (input.rows() >= many_rows && !is_thin(input, model) && may_skip_centring()) {
      centre_scores_ = model.centre_scores().scores.template cast<T>();
    }
  }

  /// False, for floats, if the tile may have a gap or has left their range.
  [[nodiscard]] bool write(const Tile& tile, const Output& out) const {
    auto direct = out.in_place<T>(tile.first(), tile.count());
    auto own = tile.scores<T>();
    RowsOf<T> scores = direct ? RowsOf<T>(*direct) : RowsOf<T>(own);
    if (!project_in_place(tile, scores) && !project_centred(tile, scores)) {
      return false;
    }
    whiten(scores);
    if (!direct) {
      out.store(scores, tile.first());
    }
    return true;
  }

  [[nodiscard]] bool write(const SparseTile& tile, const Output& out) const {
    const Temporary<T> padded = tile.scores<T>();
    auto room = padded.view();
    RowsOf<T> scores = room.leftCols(model_.n_components());
    if (single && !are_ordinary(scores)) {
      return false;
    }
    whiten(scores);
    out.store(scores, tile.first());
    return true;
  }

 private:
  static constexpr bool single = std::is_same_v<T, float>;

  /// Whether x V^T - mean V^T will do, which saves a pass over the input. The mean must be too small to cost
  /// digits. A double that is too large must show in the first score, so every feature must reach that.
  [[nodiscard]] bool may_skip_centring() const {
    constexpr double modest = 200;
    constexpr Index narrowest = single ? 1 : 128;  // a tile of narrower doubles is centred at little cost
    return model_.n_features() >= narrowest && !model_.options.standardize && model_.unseen.empty() &&
           model_.centre_scores().swamping <= modest &&
           (single || model_.components.row(0).cwiseAbs().minCoeff() > 1e-15);
  }

  void whiten(RowsOf<T> scores) const {
    for (Index j = 0; model_.options.whiten && j < scores.cols(); ++j) {
      scores.col(j) *= static_cast<T>(model_.deviations(j) > 0 ? 1 / model_.deviations(j) : 0);
    }
  }

  static bool are_ordinary(const RowsOf<T>& scores) {
    return scores.cwiseAbs().sum() < (single ? std::numeric_limits<float>::max() : 1e-20 * max_magnitude);
  }

  /// False if the rows have another layout, or may hold a gap or a bad value.
  bool project_in_place(const Tile& tile, RowsOf<T> scores) const {
    auto rows = centre_scores_.size() > 0 ? input_.in_place(tile.first(), tile.count()) : std::nullopt;
    if (centre_scores_.size() > 0 && input_.sparse() != nullptr) {
      input_.sparse()->spread(tile.first(), tile.count(), tile.rows<T>().data());
      rows = raw(tile.rows<T>());
    }
    if (!rows || rows->single != single) {
      return false;
    }
    using Lying = Eigen::Map<const MatrixOf<T>, 0, Eigen::OuterStride<>>;
    multiply(scores, Lying(static_cast<const T*>(rows->data), rows->rows, rows->cols, rows->step), Op::plain,
             model_.columns<T>(), Op::plain);
    scores.rowwise() -= centre_scores_;
    return are_ordinary(scores);
  }

  bool project_centred(const Tile& tile, RowsOf<T> scores) const {
    if constexpr (single) {
      if (!read_scaled_floats(input_, model_, tile)) {
        return false;
      }
      multiply(scores, tile.rows<T>(), Op::plain, model_.columns<T>(), Op::plain);
      return are_ordinary(scores);
    } else {
      if (read_scaled(input_, model_, tile)) {
        Conditional::fill(model_.gap_form(), tile.rows());
      }
      project(model_, tile.rows(), scores);
      return true;
    }
  }

  const ModelData& model_;
  const Input& input_;
  /// centre V^T, if centring is skipped.
  VectorOf<T> centre_scores_;
};

/// rows = scores V, in the input's units.
template <class T>
void rebuild(const ModelData& model, const Input& input, const MatrixOf<T>& components, const Tile& tile,
             const Output& out) {
  auto scores = tile.scores<T>();
  input.read(tile.first(), tile.count(), scores.data());
  for (Index j = 0; model.options.whiten && j < scores.cols(); ++j) {
    scores.col(j) *= static_cast<T>(model.deviations(j));
  }
  auto rows = tile.rows<T>();
  multiply(rows, scores, Op::plain, components, Op::plain);
  for (const Index feature : model.unseen) {
    rows.col(feature).setConstant(std::numeric_limits<T>::quiet_NaN());
  }
  auto direct = out.in_place<T>(tile.first(), tile.count());
  kernels::uncentre(raw(rows), model.scale.data(), model.centre.data(), direct ? direct->data() : rows.data(),
                    direct ? direct->outerStride() : rows.cols());
  if (!direct) {
    out.store(rows, tile.first());
  }
}

}  // namespace

void Model::transform_into(const MatrixView& x, const OutputView& out) const {
  const ModelData& model = Access::data(*this);
  const Input input = model_input("transform", x, model);
  const Output output("transform", out, input.rows(), model.n_components());
  const Projection<double> doubles(model, input);
  const auto floats = works_in_floats(model, input, x, output)
                          ? std::optional<Projection<float>>(std::in_place, model, input)
                          : std::nullopt;
  const auto write = [&](const auto& tile) {
    return (floats && floats->write(tile, output)) || doubles.write(tile, output);
  };
  for_each_tile(input, model, write, write);
}

void Model::inverse_transform_into(const MatrixView& scores, const OutputView& out) const {
  const ModelData& model = Access::data(*this);
  const Input input("inverse_transform", scores, model.n_components(), false);
  const Output output("inverse_transform", out, input.rows(), model.n_features());
  if (works_in_floats(model, input, scores, output)) {
    const FloatMatrix components = model.components.cast<float>();
    for_each_tile(input, model, [&](const Tile& tile) { rebuild(model, input, components, tile, output); });
  } else {
    for_each_tile(input, model,
                  [&](const Tile& tile) { rebuild(model, input, model.components, tile, output); });
  }
}

}  // namespace streampca
