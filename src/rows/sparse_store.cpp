#include "rows/sparse_store.hpp"

#include <algorithm>

namespace streampca::detail {

SparseStore::SparseStore(const SparseRows& rows) : SparseStore(centred_in(rows, {}, {}, {})) {}

SparseStore::Room SparseStore::room_for(Index count) {
  if (const Index needed = entries() + count; needed > values_.size() || needed > columns_.size()) {
    const Index size = std::max(needed, 2 * entries());
    columns_.conservativeResize(size);
    values_.conservativeResize(size);
  }
  return {columns_.data() + entries(), values_.data() + entries()};
}

SparseStore centred_in(const SparseRows& rows, const Indices& columns, const Vector& pivot,
                       const Vector& shift) {
  SparseStore store(rows.cols);
  store.room_for(rows.entries() + rows.rows * std::ssize(columns));
  for (Index i = 0; i < rows.rows; ++i) {
    const SparseStore::Room room = store.room_for(0);
    Index count = 0;
    Index entry = rows.starts[i];
    const auto copy_before = [&](Index end) {
      for (; entry < rows.starts[i + 1] && rows.columns[entry] < end; ++entry, ++count) {
        room.columns[count] = rows.columns[entry];
        room.values[count] = rows.value(entry);
      }
    };
    for (const Index j : columns) {
      copy_before(j);
      const double value = entry < rows.starts[i + 1] && rows.columns[entry] == j ? rows.value(entry++) : 0;
      room.columns[count] = static_cast<std::int32_t>(j);
      room.values[count++] = (value - pivot(j)) - shift(j);
    }
    copy_before(rows.cols);
    store.close_row(count);
  }
  return store;
}

void spread_out(const SparseRows& rows, MatrixRef out) {
  for (Index i = 0; i < rows.rows; ++i) {
    out.row(i).setZero();
    rows.for_each_in(i, [&](Index j, double value) { out(i, j) = value; });
  }
}

}  // namespace streampca::detail
