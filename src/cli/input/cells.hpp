#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "text.hpp"

// The pieces of delimited text: records, cells and numbers.
namespace streampca::cli {

struct NumberStyle {
  char decimal = '.';
  /// The other mark, as in 1,234, is known to group thousands.
  bool grouping_is_certain = false;
};

/// Infinity is a number here, so that it is refused as one rather than taken for a word.
std::optional<double> parse_number(std::string_view cell, NumberStyle style);

/// Empty, or NA, NaN, null and the like in any letter case.
bool is_gap(std::string_view cell);

/// "# note" or "#note", but not a row that starts with a spreadsheet error such as #DIV/0!.
bool is_comment(const Names& cells, std::size_t table_width);

/// "Total", "Sum" and the like.
bool labels_a_total(std::string_view cell);

struct Record {
  enum class Status : std::uint8_t { complete, needs_more, bad_quote };

  Status status = Status::complete;
  /// Unquoted and trimmed; at most one more than the limit on columns.
  Names cells;
  /// Its length with the line end, and the line ends that it holds.
  std::size_t bytes = 0;
  std::int64_t lines = 0;

  [[nodiscard]] bool blank() const;
};

/// The first record of `text`. `ended` says that nothing follows `text`.
Record split_record(std::string_view text, char separator, bool ended);

/// The length of the line end at the start of `text`: 2 for CR LF, 1 for CR or LF, else 0.
inline std::size_t line_end_length(std::string_view text) {
  if (text.starts_with('\r')) {
    return text.starts_with("\r\n") ? 2 : 1;
  }
  return text.starts_with('\n') ? 1 : 0;
}

}  // namespace streampca::cli
