#pragma once

#include <optional>

#include "model/tiles.hpp"
#include "rows/sparse_table.hpp"

// Sparse rows are scored at the cost of their non-zeros, wherever that keeps enough digits.
namespace streampca::detail {

/// What a model needs for sparse rows. Each part is made on first use.
class SparseScoring {
 public:
  explicit SparseScoring(const ModelData& model);

  /// The features on which some component is not 0.
  Features features;
  std::vector<std::int32_t> numbers;
  /// Those that are centred entry by entry, and what is left to take from all.
  Indices offset_features;
  Vector centre;
  Vector ones;
  /// The squared length of that centre, in scaled units and in the input's.
  double scaled_size = 0;
  double input_size = 0;

  Lazy<SparseTable<float>> floats;
  Lazy<SparseTable<double>> doubles;
  /// V D and V D^2 V^T, for the scales D.
  Lazy<std::pair<SparseTable<double>, Matrix>> unscaled;
};

/// Some rows of sparse input.
class SparseTile {
 public:
  SparseTile(const Input& input, const ModelData& model, Index first, Index count);

  [[nodiscard]] Index first() const { return first_; }
  [[nodiscard]] bool has_gaps() const { return has_gaps_; }
  /// With some columns of padding.
  template <class T>
  [[nodiscard]] Temporary<T> scores() const;
  /// The squared length of what `scores` leave of each row, in scaled units or in the input's. It is a
  /// difference, and empty if that has lost too many digits.
  [[nodiscard]] std::optional<Eigen::VectorXd> residuals(const ConstMatrixRef& scores,
                                                         bool in_input_units) const;

 private:
  [[nodiscard]] SparseRows renumbered_rows() const;

  const ModelData& model_;
  const SparseScoring& scoring_;
  Index first_;
  bool has_gaps_ = false;
  SparseStore store_;
  std::vector<std::int32_t> renumbered_;
};

/// Whether the rows are sparse enough to be faster as they are than with their zeros.
inline bool is_thin(const Input& input, const ModelData& model) {
  constexpr Index row_overhead = 12;  // in entries
  return input.sparse() != nullptr && model.unseen.empty() &&
         5 * (input.entries(0, input.rows()) + row_overhead * input.rows()) <
             input.rows() * model.n_features();
}

/// As `for_each_tile`, but thin sparse rows go to use_sparse(tile) first, which returns false to decline.
template <class UseSparse, class Use>
void for_each_tile(const Input& input, const ModelData& model, const UseSparse& use_sparse, const Use& use) {
  if (!is_thin(input, model)) {
    for_each_tile(input, model, use);
    return;
  }
  constexpr Index height = 128;
  const Index dense_rows = rows_per_tile(model);
  for (Index start = 0; start < input.rows(); start += 64 * height) {
    input.announce(start);
    const Index rows = std::min(64 * height, input.rows() - start);
    const Index work = (input.entries(start, rows) + rows) * (model.n_components() + work_per_entry) * 4;
    for_each_piece(rows, height, work, [&](Index top, Index count) {
      if (const SparseTile tile(input, model, start + top, count); !tile.has_gaps() && use_sparse(tile)) {
        return;
      }
      for (Index done = 0; done < count; done += dense_rows) {
        use(Tile(start + top + done, std::min(dense_rows, count - done), model));
      }
    });
  }
}

}  // namespace streampca::detail
