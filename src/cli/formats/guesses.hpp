#pragma once

#include "formats/sample.hpp"

// Every guess about delimited text, as tables of rules. layout.cpp applies them; docs/command-line.md lists
// them.
namespace streampca::cli {

/// With this many rows of data, a layout that is not yet certain needs the whole sample.
inline constexpr std::size_t rows_to_settle = 10;

/// Whether most lines are a label followed by index:value pairs.
bool guess_libsvm(std::string_view text, const InputSettings& settings);

Sample guess_separator(std::string_view text, std::int64_t first_line, const InputSettings& settings);

enum class Role : std::uint8_t {
  comment,
  word_count,  ///< the numbers of words and of dimensions, above word vectors
  words,       ///< a title, the header, or units
  setting,     ///< words and numbers, not as wide as the table
  mixed,       ///< words among the table's numbers: a header, or a damaged row
  data
};

std::vector<Role> guess_roles(const Sample& sample);

/// The row as one name for each column, and perhaps one for optional remarks; empty if it does not fit.
Names guess_names(const Row& row, const Sample& sample);

/// What the rows below say about a first row of numbers.
enum class Likeness : std::uint8_t { data, too_few_rows, doubt, header };

Likeness guess_likeness(const Sample& sample, std::size_t index);

/// A row with the header's numbers could be a sample, as the ratings 1,2,3 under the header 1,2,3.
bool could_be_sample(const Sample& sample, std::size_t header);

struct ColumnGuess {
  /// Why it is no feature; empty if it is one.
  std::string_view objection;
  /// Further rows are not needed to know it.
  bool certain = false;
};

inline constexpr std::string_view empty_column = "empty";
inline constexpr std::string_view column_with_units = "numbers with units";

/// `name` is unset in a table with no header.
ColumnGuess guess_column(std::size_t index, std::optional<std::string_view> name,
                         std::span<const Content> contents);

/// It has words other than dates and times, as the settings above a table have too.
bool has_labels(const Content& content);

/// Whether the marks in a column group thousands, as 958 beside 4.958 suggests.
enum class Grouping : std::uint8_t { none, too_few_rows, doubt };

Grouping guess_grouping(std::span<const Cell* const> cells);

/// "Total", "Sum" and the like.
bool labels_a_total(std::string_view text);

/// Collects what the features' numbers show about the decimal mark.
class DecimalVote {
 public:
  void add(std::string_view text, std::int64_t line, std::size_t column);
  /// 0 if no number had a mark. Throws if the mark is in doubt.
  [[nodiscard]] char result(const std::string& file, char separator) const;
  /// Only 1,234 and the like were seen.
  [[nodiscard]] bool is_weak() const { return !doubt_.empty() && points_ + commas_ == 0; }

 private:
  std::int64_t points_ = 0;
  std::int64_t commas_ = 0;
  bool any_point_ = false;
  bool any_unmarked_ = false;
  std::string doubt_;
};

}  // namespace streampca::cli
