#pragma once

#include "formats/lines.hpp"
#include "formats/sparse_reader.hpp"

namespace streampca::cli {

/// Counted from 0, after any --transpose.
struct MarketEntry {
  std::int32_t row = 0;
  std::int32_t column = 0;
  double value = 0;
};

/// The text of a Matrix Market file: its header, and then its entries in the order in which they are stored.
class MarketEntries {
 public:
  MarketEntries(ByteSource& source, std::int64_t line, const InputSettings& settings,
                const Expectation& expected);

  [[nodiscard]] std::int64_t rows() const { return transposes_ ? stored_columns_ : stored_rows_; }
  [[nodiscard]] std::int64_t columns() const { return transposes_ ? stored_rows_ : stored_columns_; }
  [[nodiscard]] std::int64_t count() const { return count_; }
  /// 1 or -1 if an entry off the diagonal also stands for its mirror image, times this; otherwise 0.
  [[nodiscard]] double mirror() const { return mirror_; }
  [[nodiscard]] std::int64_t line() const { return line_; }

  /// Empty after the last. Throws if there are more or fewer than the header says.
  std::optional<MarketEntry> next();

 private:
  /// The next that is neither empty nor a comment, valid until the next call.
  std::optional<std::string_view> next_line();
  void read_banner();
  void read_sizes();
  [[nodiscard]] std::int32_t read_index(std::string_view word, std::int64_t size) const;

  ByteSource& source_;
  std::int64_t line_;
  std::size_t line_bytes_ = 0;
  bool transposes_;
  EntryValues values_;
  /// Every value is listed, column by column.
  bool is_array_ = false;
  bool is_pattern_ = false;
  double mirror_ = 0;
  std::int64_t stored_rows_ = 0;
  std::int64_t stored_columns_ = 0;
  std::int64_t count_ = 0;
  std::int64_t taken_ = 0;
  MarketEntry next_in_array_;
};

}  // namespace streampca::cli
