#pragma once

#include <algorithm>
#include <array>

#include "model/model_data.hpp"
#include "rows/input.hpp"

namespace streampca::detail {

/// Room for a few rows and their scores. A small tile lives on the stack; a larger one is kept for each
/// thread. So repeated calls allocate nothing.
class Tile {
 public:
  Tile(Index total_rows, const ModelData& model);
  Tile(const Tile&) = delete;
  Tile& operator=(const Tile&) = delete;
  ~Tile();

  [[nodiscard]] Index capacity() const { return capacity_; }
  MatrixMap rows(Index count) { return {data_, count, n_features_}; }
  MatrixMap scores(Index count) { return {data_ + capacity_ * n_features_, count, n_components_}; }

 private:
  Index n_features_;
  Index n_components_;
  Index capacity_;
  alignas(64) std::array<double, 4096> small_;
  Workspace large_;
  double* data_;
};

/// The input as the model expects it.
inline Input model_input(const char* caller, const MatrixView& x, const ModelData& model) {
  return {caller, x, model.n_features(), model.options.missing != Missing::reject};
}

/// Reads rows centred and scaled, with NaN at gaps and unseen features. True if there is a NaN.
bool read_scaled(const Input& input, Index first, const ModelData& model, MatrixMap rows);

/// Calls use(first, rows, scores, has_gaps) on successive tiles of scaled rows; `scores` is room to work in.
template <class Use>
void for_each_tile(const Input& input, const ModelData& model, Use use) {
  Tile tile(input.rows(), model);
  for (Index first = 0; first < input.rows(); first += tile.capacity()) {
    const Index count = std::min(tile.capacity(), input.rows() - first);
    const bool has_gaps = read_scaled(input, first, model, tile.rows(count));
    use(first, tile.rows(count), tile.scores(count), has_gaps);
  }
}

}  // namespace streampca::detail
