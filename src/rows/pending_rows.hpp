#pragma once

#include <optional>
#include <variant>

#include "rows/input.hpp"

namespace streampca::detail {

/// What is being added: rows, their weights if any, and the rule for gaps.
struct Batch {
  Input input;
  std::optional<InputWeights> weights;
  Missing missing = Missing::reject;
  /// The rows that are meant.
  Index begin = 0;
  Index end = input.rows();
};

using Block = std::variant<RawRows, SparseRows>;

/// Where blocks close. A block is sparse if its first row is thin, and then takes rows of either kind. A thin
/// row closes a dense block.
struct BlockRules {
  Index width = 0;
  Index dense_rows = 0;
  /// A sparse row is thin if it stores fewer entries than this.
  Index thin_entries = 0;
  /// A sparse block closes at the row that reaches either.
  Index sparse_rows = 0;
  Index sparse_entries = 0;
};

/// Accepted rows that wait for their block to fill. Where it closes depends on the rows alone, whatever the
/// caller's batches. Memory grows with the rows, and dense ones stay floats for as long as those lose
/// nothing.
class PendingRows {
 public:
  PendingRows() = default;
  explicit PendingRows(const BlockRules& rules) : rules_(rules) {}
  PendingRows(const BlockRules& rules, const Block& rows, Vector weights);
  PendingRows(const PendingRows& other) : PendingRows(other.rules_, other.rows(), other.weights()) {}
  PendingRows(PendingRows&&) noexcept = default;
  PendingRows& operator=(const PendingRows& other) { return *this = PendingRows(other); }
  PendingRows& operator=(PendingRows&&) noexcept = default;
  ~PendingRows() = default;

  [[nodiscard]] Index size() const { return size_; }
  [[nodiscard]] Block rows() const { return first_rows(size_); }
  [[nodiscard]] Vector weights() const { return weights_.head(size_); }

  /// False only if the batch cannot fill the block.
  [[nodiscard]] bool may_fill(const Batch& batch) const;
  /// Takes rows from `next` on until the block is full, and returns the first row not taken. It drops rows of
  /// weight 0, rows with no reading at all, and under `skip_row` any with a gap.
  /// The new rows are only staged: until `commit`, all the calls above leave them out.
  Index stage(const Batch& batch, Index next);
  [[nodiscard]] bool stage_is_full() const;
  /// The whole block, once the stage is full.
  [[nodiscard]] Block staged_rows() const { return first_rows(staged_); }
  [[nodiscard]] Vector staged_weights() const { return weights_.head(staged_); }
  void commit() noexcept { size_ = staged_; }

  /// An empty block that will take as much room as this one at once, since the stream has shown that it needs
  /// it.
  [[nodiscard]] PendingRows successor() const;

 private:
  [[nodiscard]] Block first_rows(Index count) const;
  [[nodiscard]] bool is_thin(const Input& input, Index row) const {
    return input.sparse() != nullptr && input.entries(row, 1) < rules_.thin_entries;
  }
  void reserve(Index rows, bool single);
  template <class T>
  void take(const Batch& batch, Index first, Index count);
  /// These two return the rows that they have read.
  Index take_dense(const Batch& batch, Index first);
  Index take_sparse(const Batch& batch, Index first);

  BlockRules rules_;
  Index size_ = 0;
  /// The rows that are committed or staged.
  Index staged_ = 0;
  bool met_thin_row_ = false;
  Vector weights_;

  Buffer dense_;
  Index room_ = 0;
  Index least_room_ = 0;
  bool single_ = false;
  /// Set if the block is sparse.
  std::optional<SparseStore> sparse_;
};

}  // namespace streampca::detail
