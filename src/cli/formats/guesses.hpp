#pragma once

#include "formats/columns.hpp"
#include "formats/sample.hpp"

// Everything that is guessed about delimited text. docs/command-line.md lists the same rules.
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
  /// The header's cells, unless a sample could be mistaken for a repeat of them.
  Names header;
  /// As in the settings, or as the kind of table implies.
  std::optional<bool> comments;
  Totals totals = Totals::refuse;
  Place data;

  /// The rows of data that the guesses rest on.
  std::size_t rows_seen = 0;
  /// Further rows are not needed: they can be refused, but cannot suggest another reading.
  bool settled = false;
};

/// With this many rows of data, a layout that is not settled will need the whole sample.
inline constexpr std::size_t rows_to_settle = 10;

/// Throws where the text holds no table, or leaves it in doubt. `text` must finish with a line end.
Layout guess_layout(const std::string& file, std::string_view text, std::int64_t first_line,
                    const InputSettings& settings, const Expectation& expected);

/// Collects what numbers show about the decimal mark.
class DecimalVote {
 public:
  void add(std::string_view number, std::int64_t line, std::size_t column);
  /// 0 if no number had a mark. Throws if the mark is in doubt.
  [[nodiscard]] char result(const std::string& file, char separator) const;
  /// Only 1,234 and the like were seen.
  [[nodiscard]] bool is_weak() const { return !doubt_.empty() && points_ + commas_ == 0; }

 private:
  std::int64_t points_ = 0;
  std::int64_t commas_ = 0;
  bool any_point_ = false;
  std::string doubt_;
};

/// "Total", "Sum" and the like.
bool labels_a_total(std::string_view text);

}  // namespace streampca::cli
