#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

// Users' text on its way to a terminal or a spreadsheet.
namespace streampca::cli {

/// What a search in a string returns if it finds nothing.
inline constexpr std::size_t absent = std::string_view::npos;

using Names = std::vector<std::string>;

bool is_utf8(std::string_view text);

/// For ASCII letters. Boost's iequals asks the locale about each, which is too slow for every row.
inline bool equals_in_any_case(std::string_view a, std::string_view b) {
  const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; };
  return std::ranges::equal(a, b, {}, lower, lower);
}

/// With \u001b and the like for each character that would steer a terminal.
std::string escape_controls(std::string_view text);

/// Prints one line on standard error.
void tell(std::string_view message);

/// In quotes, shortened, and free of control characters.
std::string quote(std::string_view text);

/// The first few, each quoted.
std::string list(const Names& names);

/// As one CSV cell that a spreadsheet will not run as a formula.
void append_csv_text(std::string& out, std::string_view text);

/// Takes off the apostrophe that `append_csv_text` puts before a would-be formula.
std::string without_formula_guard(std::string text);

}  // namespace streampca::cli
