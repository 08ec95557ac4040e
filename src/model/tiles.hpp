#pragma once

#include <algorithm>
#include <array>

#include "base/parallel.hpp"
#include "model/model_data.hpp"
#include "rows/input.hpp"

// A model works through its input a cache-sized tile of rows at a time.
namespace streampca::detail {

/// Room for a few rows and their scores. A small tile lives on the stack; a larger one is kept for each
/// thread. So repeated calls allocate nothing.
class Tile {
 public:
  Tile(Index first, Index count, const ModelData& model);
  Tile(const Tile&) = delete;
  Tile& operator=(const Tile&) = delete;
  ~Tile();

  /// The input's row at which it begins.
  [[nodiscard]] Index first() const { return first_; }
  [[nodiscard]] Index count() const { return count_; }

  template <class T = double>
  [[nodiscard]] Eigen::Map<MatrixOf<T>> rows() const {
    return {reinterpret_cast<T*>(data_), count_, n_features_};
  }
  template <class T = double>
  [[nodiscard]] Eigen::Map<MatrixOf<T>> scores() const {
    return {reinterpret_cast<T*>(data_ + count_ * n_features_ * sizeof(double)), count_, n_components_};
  }

 private:
  Index first_;
  Index count_;
  Index n_features_;
  Index n_components_;
  alignas(64) std::array<std::byte, 4096 * sizeof(double)> small_;
  Buffer large_;
  std::byte* data_;
};

Index rows_per_tile(const ModelData& model);

/// Calls use(tile) for tiles that cover the input, on several threads where that pays.
template <class Use>
void for_each_tile(const Input& input, const ModelData& model, const Use& use) {
  const Index tile_rows = rows_per_tile(model);
  const Index stretch = input.lies_in_memory() ? 32 * tile_rows : tile_rows;
  for (Index start = 0; start < input.rows(); start += stretch) {
    input.announce(start);
    const Index rows = std::min(stretch, input.rows() - start);
    const Index work = rows * model.n_features() * (model.n_components() + work_per_entry);
    for_each_piece(rows, tile_rows, work,
                   [&](Index first, Index count) { use(Tile(start + first, count, model)); });
  }
}

/// The input as the model expects it.
inline Input model_input(const char* caller, const MatrixView& x, const ModelData& model) {
  return {caller, x, model.n_features(), model.options.missing != Missing::reject};
}

/// Reads a tile's rows centred and scaled, with NaN at gaps and 0 at unseen features. True if there is a gap.
bool read_scaled(const Input& input, const ModelData& model, const Tile& tile);

/// The same into floats, which are centred before they are rounded. False, and no use, if there may be a gap.
bool read_scaled_floats(const Input& input, const ModelData& model, const Tile& tile);

/// scores = rows V^T, for as many components as `scores` has columns.
void project(const ModelData& model, const ConstMatrixRef& rows, MatrixRef scores);

/// The same, and leaves in `rows` what those components do not explain.
void split(const ModelData& model, MatrixRef rows, MatrixRef scores);

}  // namespace streampca::detail
