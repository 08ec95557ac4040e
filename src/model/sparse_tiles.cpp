#include "model/sparse_tiles.hpp"

#include "linalg/products.hpp"
#include "rows/sparse_block.hpp"

namespace streampca::detail {

SparseScoring::SparseScoring(const ModelData& model)
    : offset_features(where(model.centre.array().square() >
                            offset_deviations * offset_deviations * model.variance.array())),
      centre(model.centre),
      ones(Vector::Ones(model.n_features())) {
  const Index d = model.n_features();
  features = Features::of(d, {}).joined(Features::of(d, where(column_energy(model.components).array() > 0)));
  numbers = features.is_all() ? std::vector<std::int32_t>() : numbers_of(features);
  centre(offset_features).setZero();
  scaled_size = centre.cwiseProduct(model.inverse_scale).squaredNorm();
  input_size = centre.squaredNorm();
}

const SparseScoring& ModelData::sparse_scoring() const {
  return *std::get<Lazy<std::shared_ptr<const SparseScoring>>>(*cache_).get(
      [&] { return std::make_shared<const SparseScoring>(*this); });
}

SparseTile::SparseTile(const Input& input, const ModelData& model, Index first, Index count)
    : model_(model), scoring_(model.sparse_scoring()), first_(first), store_(model.n_features()) {
  store_.room_for(input.entries(first, count));
  for (Index i = first; i < first + count; ++i) {
    has_gaps_ |= input.append(i, store_);
  }
  if (!scoring_.offset_features.empty()) {
    store_ = centred_in(store_.rows(), scoring_.offset_features, model.centre, model.zeros);
  }
  const std::int32_t* columns = store_.rows().columns;
  for (Index entry = 0; !scoring_.numbers.empty() && entry < store_.entries(); ++entry) {
    renumbered_.push_back(scoring_.numbers.begin()[columns[entry]]);
  }
}

SparseRows SparseTile::renumbered_rows() const {
  SparseRows rows = store_.rows();
  rows.columns = scoring_.numbers.empty() ? rows.columns : renumbered_.data();
  return rows;
}

template <class T>
Temporary<T> SparseTile::scores() const {
  const auto make = [&] {
    return SparseTable<T>(model_.components, scoring_.features, model_.inverse_scale, scoring_.centre);
  };
  if constexpr (std::is_same_v<T, float>) {
    return scoring_.floats.get(make).scores(renumbered_rows(), nullptr);
  } else {
    return scoring_.doubles.get(make).scores(renumbered_rows(), nullptr);
  }
}

template Temporary<double> SparseTile::scores() const;
template Temporary<float> SparseTile::scores() const;

std::optional<Eigen::VectorXd> SparseTile::residuals(const ConstMatrixRef& scores,
                                                     bool in_input_units) const {
  const bool unscales = in_input_units && model_.options.standardize;
  const double size = unscales ? scoring_.input_size : scoring_.scaled_size;
  const Eigen::VectorXd lengths = squared_distances(store_.rows(), scoring_.centre,
                                                    unscales ? scoring_.ones : model_.inverse_scale, size);
  Eigen::VectorXd explained = scores.rowwise().squaredNorm();
  if (unscales) {
    // |y - s V D|^2 = |y|^2 - 2 s V D y + s V D^2 V^T s
    const auto& [table, products] = scoring_.unscaled.get([&] {
      const Matrix rows = Matrix::NullaryExpr(scores.cols(), scoring_.features.size(), [&](Index i, Index j) {
        return model_.components(i, scoring_.features[j]) * model_.scale(scoring_.features[j]);
      });
      return std::pair(
          SparseTable<double>(model_.components, scoring_.features, model_.scale, scoring_.centre),
          symmetric(gram(rows)));
    });
    const Temporary<double> along = table.scores(renumbered_rows(), nullptr);
    explained = scores.cwiseProduct(2 * along.view().leftCols(scores.cols()) - product(scores, products))
                    .rowwise()
                    .sum();
  }
  Eigen::VectorXd left = lengths - explained;
  constexpr double least_share = 1e-6;
  return (left.array() >= least_share * (lengths.array() + size)).all() ? std::optional(std::move(left))
                                                                        : std::nullopt;
}

}  // namespace streampca::detail
