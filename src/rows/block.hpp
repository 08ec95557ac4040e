#pragma once

#include "fit/plan.hpp"
#include "format/archive.hpp"
#include "linalg/matrix.hpp"
#include "rows/input.hpp"

namespace streampca::detail {

/// Accepted rows that wait for their merge. Blocks close at fixed row counts, whatever the caller's batches.
class Block {
 public:
  Block() = default;
  explicit Block(const Plan& plan) : capacity_(plan.block_rows), width_(plan.n_features) {}
  Block(const Block& other);
  Block(Block&&) noexcept = default;
  Block& operator=(const Block& other) { return *this = Block(other); }
  Block& operator=(Block&&) noexcept = default;
  ~Block() = default;

  [[nodiscard]] Index size() const { return size_; }
  [[nodiscard]] bool full() const { return size_ == capacity_; }
  [[nodiscard]] Eigen::Map<const Matrix> rows() const { return {rows_.data(), size_, width_}; }
  [[nodiscard]] Eigen::Map<const Vector> weights() const { return {weights_.data(), size_}; }

  /// Takes input rows from `next` on until the block is full, and returns the first row not taken.
  /// It drops zero-weight rows, and rows with gaps under `skip_row`. Rows already here are never touched.
  Index fill(const Input& input, const MatrixView* weights, Missing missing, Index next);

  void shrink_to(Index size) { size_ = size; }

  /// Room for a whole block. Pages that are never written cost no memory.
  MatrixMap storage();

  void transfer(Archive& archive, Missing missing);

 private:
  void reserve(Index rows);

  Index capacity_ = 0;
  Index width_ = 0;
  Index size_ = 0;
  Workspace rows_;
  Workspace weights_;
};

}  // namespace streampca::detail
