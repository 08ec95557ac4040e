#include "rows/sparse_input.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>
#include <numeric>

#include "base/message.hpp"

namespace streampca::detail {
namespace {

template <class Use>
auto with_integers(const void* data, ElementType type, Use use) {
  return type == ElementType::i64 ? use(static_cast<const std::int64_t*>(data))
                                  : use(static_cast<const std::int32_t*>(data));
}

template <class Integer>
bool rise(const Integer* places, Index count) {
  int falls = 0;  // no early exit, so that it vectorises
  for (Index i = 1; i < count; ++i) {
    falls |= places[i] <= places[i - 1] ? 1 : 0;
  }
  return falls == 0;
}

/// Floats add up as floats, whatever holds them.
double sum_of(double a, double b, ElementType type) {
  return type == ElementType::f32 ? static_cast<float>(a) + static_cast<float>(b) : a + b;
}

/// Returns how many entries are left.
Index sort_and_add(SparseStore::Room row, Index count, ElementType type) {
  // A place, above the number of its entry.
  constexpr Index few = 256;
  Eigen::Matrix<std::uint64_t, Eigen::Dynamic, 1, 0, few> few_keys;
  Eigen::Matrix<double, Eigen::Dynamic, 1, 0, few> few_values;
  const auto sort = [&](auto& keys, auto& values) {
    keys.resize(count);
    values = Eigen::Map<const Eigen::VectorXd>(row.values, count);
    for (Index i = 0; i < count; ++i) {
      keys(i) = static_cast<std::uint64_t>(row.columns[i]) << 32U | static_cast<std::uint64_t>(i);
    }
    std::sort(keys.data(), keys.data() + count);
    Index kept = 0;
    for (const std::uint64_t key : keys) {
      const auto place = static_cast<std::int32_t>(key >> 32U);
      const double value = values(static_cast<std::uint32_t>(key));
      const bool repeats = kept > 0 && row.columns[kept - 1] == place;
      kept += repeats ? 0 : 1;
      row.columns[kept - 1] = place;
      row.values[kept - 1] = repeats ? sum_of(row.values[kept - 1], value, type) : value;
    }
    return kept;
  };
  Eigen::VectorX<std::uint64_t> many_keys;
  Eigen::VectorXd many_values;
  return count <= few ? sort(few_keys, few_values) : sort(many_keys, many_values);
}

}  // namespace

SparseInput::SparseInput(const char* caller, const MatrixView& view) : caller_(caller), view_(view) {
  const SparseIndex& index = view.sparse;
  const auto is_index = [](ElementType type) { return type == ElementType::i32 || type == ElementType::i64; };
  require(is_index(index.start_type) && is_index(index.place_type), caller,
          ": sparse indices must be i32 or i64");
  constexpr Index most = std::numeric_limits<std::int32_t>::max() - 1;
  require(view.cols <= most && (!index.by_columns || view.rows <= most), caller,
          ": a sparse matrix may have at most 2^31 - 2 columns, and by columns as many rows");
  const Index outer = index.by_columns ? view.cols : view.rows;
  with_integers(index.starts, index.start_type,
                [&](const auto* starts) { starts_.assign(starts, starts + outer + 1); });
  require(starts_.front() >= 0 && starts_.back() <= index.size && std::ranges::is_sorted(starts_), caller,
          ": the starts of the sparse matrix (indptr) must rise, from 0 or more to at most its ", index.size,
          " entries");
  if (index.by_columns) {
    turn_into_rows();
  }
}

const void* SparseInput::value_address(Index entry) const {
  return static_cast<const std::byte*>(view_.data) + entry * size_of(view_.type);
}

void SparseInput::refuse_place(Index owner, Index place) const {
  const bool by_columns = view_.sparse.by_columns;
  throw InvalidInput(message(caller_, by_columns ? ": column " : ": row ", owner, " has the index ", place,
                             ", but there are ", by_columns ? view_.rows : view_.cols,
                             by_columns ? " rows" : " columns", "; an index counts from 0"));
}

bool SparseInput::read_places(Index owner, Index first, Index count, std::int32_t* out) const {
  const Index end = view_.sparse.by_columns ? view_.rows : view_.cols;
  return with_integers(view_.sparse.places, view_.sparse.place_type, [&](const auto* all) {
    const auto* places = all + first;
    const bool rising = rise(places, count);
    const Index step = rising ? std::max<Index>(count - 1, 1) : 1;  // then the two ends are enough
    for (Index i = 0; i < count; i += step) {
      if (places[i] < 0 || places[i] >= end) {
        refuse_place(owner, places[i]);
      }
    }
    std::transform(places, places + count, out, [](auto place) { return static_cast<std::int32_t>(place); });
    return rising;
  });
}

void SparseInput::turn_into_rows() {
  const Index offset = starts_.front();
  std::vector<std::int32_t> places(static_cast<std::size_t>(starts_.back() - offset));
  for (Index j = 0; j < view_.cols; ++j) {
    read_places(j, start(j), entries(j), places.data() + start(j) - offset);
  }
  // A counting sort: entry i + 1 runs from the start of row i to its end.
  std::vector<std::int64_t> cursors(static_cast<std::size_t>(view_.rows) + 2);
  for (const std::int32_t row : places) {
    ++cursors.begin()[row + 2];
  }
  std::partial_sum(cursors.begin(), cursors.end(), cursors.begin());
  const Index size = size_of(view_.type);
  turned_places_.resize(places.size());
  turned_values_.resize(places.size() * static_cast<std::size_t>(size));
  for (Index j = 0; j < view_.cols; ++j) {
    for (Index entry = start(j); entry < start(j + 1); ++entry) {
      const Index to = cursors.begin()[places.begin()[entry - offset] + 1]++;
      turned_places_.begin()[to] = static_cast<std::int32_t>(j);
      std::memcpy(turned_values_.data() + to * size, value_address(entry), static_cast<std::size_t>(size));
    }
  }
  cursors.pop_back();
  starts_ = std::move(cursors);
  view_.data = turned_values_.data();
  view_.sparse = {starts_.data(), turned_places_.data(), ElementType::i64, ElementType::i32, starts_.back()};
}

std::pair<Index, kernels::Values> SparseInput::read_into(Index row, SparseStore& store) const {
  const Index stored = entries(row);
  require(stored <= std::numeric_limits<std::uint32_t>::max(), caller_, ": row ", row,
          " has too many entries");
  const SparseStore::Room room = store.room_for(stored);
  const bool rising = read_places(row, start(row), stored, room.columns);
  const kernels::Values worst = kernels::convert(value_address(start(row)), view_.type, stored, room.values);
  const Index count = rising ? stored : sort_and_add(room, stored, view_.type);
  return {count, count == stored ? worst : kernels::inspect(RawRows::of(room.values, 1, count, count))};
}

template <class Value, class Place, class T>
void SparseInput::add_entries(Index row, const Value* values, const Place* places, Index count,
                              T* out) const {
  const auto cols = static_cast<std::uint64_t>(view_.cols);
#pragma GCC unroll 4
  for (Index i = 0; i < count; ++i) {
    if (static_cast<std::uint64_t>(places[i]) >= cols) [[unlikely]] {
      refuse_place(row, places[i]);
    }
    out[places[i]] = static_cast<T>(static_cast<Value>(out[places[i]]) + values[i]);
  }
}

template <class T>
void SparseInput::spread(Index first, Index count, T* out) const {
  const Index cols = view_.cols;
  with_integers(view_.sparse.places, view_.sparse.place_type, [&](const auto* all_places) {
    for (Index row = first; row < first + count; ++row, out += cols) {
      const auto* places = all_places + start(row);
      const Index stored = entries(row);
      const void* values = value_address(start(row));
      if (stored == cols && places[0] == 0 && places[cols - 1] == cols - 1 && rise(places, cols)) {
        kernels::convert(values, view_.type, cols, out);
        continue;
      }
      std::fill_n(out, cols, T{0});
      if (view_.type == ElementType::f64) {
        add_entries(row, static_cast<const double*>(values), places, stored, out);
      } else if (view_.type == ElementType::f32) {
        add_entries(row, static_cast<const float*>(values), places, stored, out);
      } else {
        constexpr Index piece = 512;
        std::array<double, piece> whole;  // NOLINT(cppcoreguidelines-pro-type-member-init)
        for (Index done = 0; done < stored; done += piece) {
          const Index length = std::min(piece, stored - done);
          kernels::convert(value_address(start(row) + done), view_.type, length, whole.data());
          add_entries(row, whole.data(), places + done, length, out);
        }
      }
    }
  });
}

template void SparseInput::spread(Index, Index, double*) const;
template void SparseInput::spread(Index, Index, float*) const;

std::optional<SparseRows> SparseInput::in_place() const {
  if (view_.type > ElementType::f32 || view_.sparse.place_type != ElementType::i32) {
    return std::nullopt;
  }
  const SparseRows rows{starts_.data(), static_cast<const std::int32_t*>(view_.sparse.places),
                        view_.data,     view_.type == ElementType::f32,
                        view_.rows,     view_.cols};
  for (Index i = 0; i < rows.rows; ++i) {
    const std::int32_t* places = rows.columns + start(i);
    const Index count = entries(i);
    if (count > 0 && !(rise(places, count) && places[0] >= 0 && places[count - 1] < rows.cols)) {
      return std::nullopt;
    }
  }
  const RawRows values{value_address(start(0)), rows.single, 1, rows.entries(), rows.entries()};
  return kernels::inspect(values) == kernels::Values::ordinary ? std::optional(rows) : std::nullopt;
}

}  // namespace streampca::detail
