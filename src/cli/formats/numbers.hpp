#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "text.hpp"

// What counts as a number, and what as a gap.
namespace streampca::cli {

struct NumberStyle {
  char decimal = '.';
  /// The other mark, as in 1,234, is known to group thousands.
  bool grouping_is_certain = false;
};

/// With no grouping or other dress.
std::optional<double> parse_plain(std::string_view text, char decimal);

/// Infinity is a number here, so that it is refused as one rather than taken for a word.
std::optional<double> parse_number(std::string_view text, NumberStyle style);

/// With either decimal mark; `likelier` decides 1,234 and 1.234.
std::optional<double> parse_any_number(std::string_view text, char likelier = '.');

/// Nothing, or only the stray separators that a spreadsheet leaves at the ends of lines.
inline bool is_empty(std::string_view text) {
  return text.empty() || ((text[0] == ',' || text[0] == ';') && text.find_first_not_of(",;") == text.npos);
}

class Gaps {
 public:
  /// Each is a comma-separated list of further words and numbers that stand for a gap.
  explicit Gaps(const Names& na_values);

  /// Empty, NA, NaN, ? and the like in any letter case, or one of the further words.
  [[nodiscard]] bool has_word(std::string_view text) const;
  /// By value, so that -9999 also stands for -9999.0.
  [[nodiscard]] bool has_number(double value) const;
  [[nodiscard]] const std::vector<double>& numbers() const { return numbers_; }

 private:
  Names words_{"na", "n/a", "#n/a", "<na>", "nan", "-nan", "null", "none", "?"};
  std::vector<double> numbers_;
};

}  // namespace streampca::cli
