#include "model/tiles.hpp"

#include <cmath>
#include <utility>

namespace streampca::detail {
namespace {

Workspace& spare_workspace() {
  thread_local Workspace workspace;
  return workspace;
}

Index rows_per_tile(const ModelData& model) {
  // A product first copies all the components, so a tile needs enough rows to outweigh that. A power of two
  // would make each component's scores compete for the same cache lines.
  constexpr Index cache_entries = Index{1} << 15;
  constexpr Index max_entries = Index{1} << 22;
  const Index width = model.n_features() + model.n_components();
  return std::max<Index>(std::min(std::max<Index>(cache_entries / width, 504), max_entries / width), 16);
}

}  // namespace

// NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): `small_` is written before it is read
Tile::Tile(Index total_rows, const ModelData& model)
    : n_features_(model.n_features()),
      n_components_(model.n_components()),
      capacity_(std::clamp<Index>(total_rows, 1, rows_per_tile(model))),
      data_(small_.data()) {
  if (const Index entries = capacity_ * (n_features_ + n_components_); entries > std::ssize(small_)) {
    large_ = std::exchange(spare_workspace(), {});  // taken, in case producing the input calls the library
    data_ = large_.matrix(1, entries).data();
  }
}

Tile::~Tile() {
  if (data_ != small_.data()) {
    spare_workspace() = std::move(large_);
  }
}

bool read_scaled(const Input& input, Index first, const ModelData& model, MatrixMap rows) {
  const bool has_gaps = input.read(first, rows.rows(), rows.data(), model.centre.data());
  if (model.options.standardize) {
    rows.array().rowwise() *= model.inverse_scale.array();
  }
  for (const Index feature : model.unseen) {
    rows.col(feature).setConstant(std::nan(""));
  }
  return has_gaps || !model.unseen.empty();
}

}  // namespace streampca::detail
