#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "formats/settings.hpp"

// The one grammar of delimited text: where cells and records end, and what a cell says.
namespace streampca::cli {

inline constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

struct Record {
  enum class Status : std::uint8_t { complete, open_quote, bad_quote };

  Status status = Status::complete;
  /// As they stand, with blanks and quotes; at most one more than the limit on columns.
  std::vector<std::string_view> cells;
  /// Its length with the line end, and the line ends that it holds.
  std::size_t bytes = 0;
  std::int64_t lines = 0;
};

inline bool is_line_end(char c) { return c == '\n' || c == '\r'; }

/// The length of the first line with its end. `text` must hold a line end.
std::size_t line_length(std::string_view text);

/// The end of the cell that begins at `place`. Null, with the record's status set, if its quotes are wrong.
const char* end_of_cell(const char* place, const char* end, char separator, Record& record);

/// Splits the first record of `text`, which must finish with a line end.
/// `shortcut(column, place)` may read a cell that it is sure of, and return its end; otherwise null.
template <class Shortcut>
void split_record(std::string_view text, char separator, Record& record, Shortcut shortcut) {
  record.status = Record::Status::complete;
  record.cells.clear();
  record.lines = 1;
  const char* place = text.data();
  for (std::size_t column = 0;; ++column, ++place) {
    const char* const start = place;
    place = shortcut(column, start);
    if (place == nullptr) [[unlikely]] {
      place = end_of_cell(start, text.data() + text.size(), separator, record);
      if (place == nullptr) {
        return;
      }
      if (column == max_columns) {
        place += line_length({place, text.data() + text.size()}) - 1;
      }
    }
    record.cells.push_back({start, place});
    if (*place != separator && *place != '\t') {  // a tab ends a cell only where it separates
      break;
    }
  }

  if (separator == ' ' && record.cells.size() > 1 &&
      record.cells.back().find_first_not_of(" \t") == std::string_view::npos) {
    record.cells.pop_back();
  }
  const auto length = static_cast<std::size_t>(place - text.data());
  record.bytes = length + line_length(text.substr(length));
}

inline void split_record(std::string_view text, char separator, Record& record) {
  split_record(text, separator, record, [](std::size_t, const char*) -> const char* { return nullptr; });
}

std::string_view trimmed(std::string_view text);
bool is_quoted(std::string_view cell);

/// Without the blanks and quotes around it: what is read as a number or a gap.
std::string_view bare(std::string_view cell);

/// What stands between a cell's double quotes; a cell that has none, as it is.
std::string verbatim(std::string_view cell);

/// A cell as the name of a column.
std::string as_name(std::string_view cell);

/// The items of a comma-separated list.
Names split_list(std::string_view list);

}  // namespace streampca::cli
