#include "formats/numbers.hpp"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <cmath>

#include "formats/records.hpp"

namespace streampca::cli {
namespace {

/// Takes out marks that stand between groups of three digits. False if one stands anywhere else.
bool remove_grouping(std::string& text, NumberStyle style) {
  const char other = style.decimal == '.' ? ',' : '.';
  const std::size_t first = text.find_first_of(std::string{other, ' ', '\''});
  const std::size_t sign = text.starts_with('-') || text.starts_with('+') ? 1 : 0;
  if (first == std::string::npos) {
    return true;
  }
  const char mark = text[first];
  const std::size_t end = std::min(text.find(style.decimal), text.size());
  if (first <= sign || first > sign + 3 || text[sign] == '0' || end < first || (end - first) % 4 != 0) {
    return false;
  }
  for (std::size_t i = first; i < text.size(); ++i) {
    if ((i < end && (i - first) % 4 == 0) != (text[i] == mark)) {
      return false;
    }
  }
  const bool could_be_decimal = mark == other && end == text.size() && end - first == 4;
  std::erase(text, mark);
  return !could_be_decimal || style.grouping_is_certain;
}

}  // namespace

std::optional<double> parse_plain(std::string_view text, char decimal) {
  text.remove_prefix(text.starts_with('+') && !text.starts_with("+-") ? 1 : 0);
  double value = 0;
  const char* end = text.data() + text.size();
  const auto parsed = fast_float::from_chars_advanced(
      text.data(), end, value, fast_float::parse_options(fast_float::chars_format::general, decimal));
  const bool valid = parsed.ec == std::errc() || parsed.ec == std::errc::result_out_of_range;
  return valid && parsed.ptr == end && !std::isnan(value) ? std::optional(value) : std::nullopt;
}

std::optional<double> parse_number(std::string_view text, NumberStyle style) {
  constexpr std::size_t longest_dressed_number = 64;
  if (text.empty() || text.ends_with(',')) {  // a separator, not a decimal mark
    return std::nullopt;
  }
  const auto value = parse_plain(text, style.decimal);
  if (value || text.size() > longest_dressed_number || text.back() < '0' || text.back() > '9') {
    return value;
  }
  std::string plain(text);
  boost::replace_first(plain, "\u2212", "-");
  boost::replace_all(plain, "\u00A0", " ");
  boost::replace_all(plain, "\u202F", " ");
  return remove_grouping(plain, style) ? parse_plain(plain, style.decimal) : std::nullopt;
}

std::optional<double> parse_any_number(std::string_view text, char likelier) {
  const auto value = parse_number(text, {likelier, true});
  return value ? value : parse_number(text, {likelier == '.' ? ',' : '.', true});
}

Gaps::Gaps(const Names& na_values) {
  for (const std::string& list : na_values) {
    for (const std::string& item : split_list(list)) {
      if (const auto value = parse_plain(item, '.')) {
        numbers_.push_back(*value);
      } else {
        words_.push_back(item);
      }
    }
  }
}

bool Gaps::has_word(std::string_view text) const {
  return is_empty(text) ||
         std::ranges::any_of(words_, [&](const std::string& word) { return equals_in_any_case(text, word); });
}

bool Gaps::has_number(double value) const { return std::ranges::contains(numbers_, value); }

}  // namespace streampca::cli
