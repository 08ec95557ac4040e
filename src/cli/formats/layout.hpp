#pragma once

#include "formats/columns.hpp"
#include "formats/sample.hpp"

namespace streampca::cli {

/// How to read the rows of a table.
struct Layout {
  char separator = ',';
  /// 0 until a number shows it.
  char decimal = 0;
  std::vector<Column> columns;
  /// Columns that every row must have; any further ones are optional.
  std::size_t required_columns = 0;
  Selection selection;
  /// The cells by which a repeat of the header is known; empty if a sample could have the same.
  Names header;
  /// As in the settings, or as the kind of table implies.
  std::optional<bool> comments;
  Totals totals = Totals::refuse;
  Place data;

  /// The rows of data that the guesses rest on.
  std::size_t rows_seen = 0;
  /// Further rows are not needed: they can be refused, but will not change the reading.
  bool settled = false;
};

/// Throws where the text holds no table, or leaves it in doubt. `text` must finish with a line end.
Layout find_layout(const std::string& file, std::string_view text, std::int64_t first_line,
                   const InputSettings& settings, const Expectation& expected);

}  // namespace streampca::cli
