#pragma once

#include "rows/input.hpp"

namespace streampca::detail {

/// What is being added: rows, their weights if any, and the rule for gaps.
struct Batch {
  Input input;
  std::optional<InputWeights> weights;
  Missing missing = Missing::reject;
};

/// Accepted rows that wait for their block to fill. Blocks close at fixed row counts, whatever the caller's
/// batches. Memory grows with the rows, and holds floats for as long as those lose nothing.
class PendingRows {
 public:
  PendingRows() = default;
  PendingRows(Index block_rows, Index width) : block_rows_(block_rows), width_(width) {}
  PendingRows(Index block_rows, const RawRows& rows, const Vector& weights);
  PendingRows(const PendingRows& other);
  PendingRows(PendingRows&&) noexcept = default;
  PendingRows& operator=(const PendingRows& other) { return *this = PendingRows(other); }
  PendingRows& operator=(PendingRows&&) noexcept = default;
  ~PendingRows() = default;

  [[nodiscard]] Index size() const { return size_; }
  [[nodiscard]] RawRows rows() const { return {rows_.as<void>(), single_, size_, width_, width_}; }
  [[nodiscard]] Vector weights() const { return weights_.head(size_); }

  /// Takes rows from `next` on until the block is full, and returns the first row not taken. It drops rows of
  /// weight 0, rows with no reading at all, and under `skip_row` any with a gap.
  /// The new rows are only staged: until `commit`, all the calls above leave them out.
  Index stage(const Batch& batch, Index next);
  [[nodiscard]] bool stage_is_full() const { return staged_ == block_rows_; }
  /// The whole block, once the stage is full.
  [[nodiscard]] RawRows staged_rows() const { return {rows_.as<void>(), single_, staged_, width_, width_}; }
  [[nodiscard]] Vector staged_weights() const { return weights_.head(staged_); }
  void commit() noexcept { size_ = staged_; }

  /// An empty block that will take as much room as this one at once, since the stream has shown that it needs
  /// it.
  [[nodiscard]] PendingRows successor() const;

 private:
  void reserve(Index rows, bool single);
  template <class T>
  void take(const Batch& batch, Index first, Index count);

  Index block_rows_ = 0;
  Index width_ = 0;
  Index size_ = 0;
  /// The rows that are committed or staged.
  Index staged_ = 0;
  Index least_room_ = 0;
  bool single_ = false;
  Buffer rows_;
  /// One for each row that there is room for.
  Vector weights_;
};

}  // namespace streampca::detail
