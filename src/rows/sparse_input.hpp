#pragma once

#include <optional>
#include <vector>

#include <streampca/matrix_view.hpp>

#include "kernels/sweep.hpp"
#include "rows/sparse_store.hpp"

namespace streampca::detail {

/// The caller's sparse rows. Their indices are checked as they are read, and errors name `caller`.
class SparseInput {
 public:
  SparseInput(const char* caller, const MatrixView& view);
  SparseInput(const SparseInput&) = delete;
  SparseInput& operator=(const SparseInput&) = delete;
  ~SparseInput() = default;

  /// The entries that are stored in these rows.
  [[nodiscard]] Index entries(Index first, Index count = 1) const {
    return start(first + count) - start(first);
  }

  /// Writes a row into the store's room, sorted and with each place once. Returns its length and worst value.
  std::pair<Index, kernels::Values> read_into(Index row, SparseStore& store) const;
  /// Writes the rows with their zeros. The values are not checked.
  template <class T>
  void spread(Index first, Index count, T* out) const;
  /// All the rows where they lie, if they are sorted and ordinary, and of the library's own types.
  [[nodiscard]] std::optional<SparseRows> in_place() const;

 private:
  [[nodiscard]] Index start(Index row) const { return starts_[static_cast<std::size_t>(row)]; }
  [[nodiscard]] const void* value_address(Index entry) const;
  /// Copies and checks the places of entries in a row or column. True if they rise.
  bool read_places(Index owner, Index first, Index count, std::int32_t* out) const;
  [[noreturn]] void refuse_place(Index owner, Index place) const;
  template <class Value, class Place, class T>
  void add_entries(Index row, const Value* values, const Place* places, Index count, T* out) const;
  void turn_into_rows();

  const char* caller_;
  MatrixView view_;
  std::vector<std::int64_t> starts_;
  /// What the view points to once columns have been turned into rows.
  std::vector<std::int32_t> turned_places_;
  std::vector<std::byte> turned_values_;
};

}  // namespace streampca::detail
