#include "input/cells.hpp"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <cmath>

#include "input/settings.hpp"

namespace streampca::cli {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view no_break_space = "\xC2\xA0";

std::string_view trimmed(std::string_view text) {
  for (std::size_t before = text.size() + 1; text.size() < before;) {
    before = text.size();
    for (const std::string_view blank : {" "sv, "\t"sv, no_break_space}) {
      text.remove_prefix(text.starts_with(blank) ? blank.size() : 0);
      text.remove_suffix(text.ends_with(blank) ? blank.size() : 0);
    }
  }
  return text;
}

std::optional<double> parse_plain(std::string_view text, char decimal) {
  text.remove_prefix(text.starts_with('+') && !text.starts_with("+-") ? 1 : 0);
  double value = 0;
  const char* end = text.data() + text.size();
  const auto parsed = fast_float::from_chars_advanced(
      text.data(), end, value, fast_float::parse_options(fast_float::chars_format::general, decimal));
  const bool valid = parsed.ec == std::errc() || parsed.ec == std::errc::result_out_of_range;
  return valid && parsed.ptr == end && !std::isnan(value) ? std::optional(value) : std::nullopt;
}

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

class Splitter {
 public:
  Splitter(std::string_view text, char separator) : text_(text), separator_(separator) {}

  Record split(bool ended) {
    do {
      skip_blanks();
      if (separator_ == ' ' && at_line_end()) {
        break;
      }
      if (!(peek() == '"' ? quoted_cell(ended) : plain_cell())) {
        return std::move(record_);
      }
    } while (record_.cells.size() <= max_columns && next_cell());
    if (place_ == text_.size() && !ended) {
      record_.status = Record::Status::needs_more;
    }
    record_.bytes = place_ + line_end_length(text_.substr(place_));
    ++record_.lines;
    return std::move(record_);
  }

 private:
  [[nodiscard]] char peek() const { return place_ < text_.size() ? text_[place_] : '\n'; }
  [[nodiscard]] bool at_line_end() const { return peek() == '\n' || peek() == '\r'; }
  [[nodiscard]] bool at_separator() const {
    return peek() == separator_ || (separator_ == ' ' && peek() == '\t');
  }

  void skip_blanks() {
    while (peek() == ' ' || (peek() == '\t' && separator_ != '\t')) {
      ++place_;
    }
  }

  bool next_cell() {
    const bool more = at_separator();
    place_ += more ? 1 : 0;
    return more;
  }

  bool plain_cell() {
    const std::size_t start = place_;
    while (!at_line_end() && !at_separator()) {
      ++place_;
    }
    std::string_view cell = trimmed(text_.substr(start, place_ - start));
    if (cell.size() >= 2 && cell.starts_with('\'') && cell.ends_with('\'')) {
      cell = cell.substr(1, cell.size() - 2);
    }
    record_.cells.emplace_back(cell);
    return true;
  }

  bool quoted_cell(bool ended) {
    std::string cell;
    do {
      const std::size_t close = text_.find('"', place_ + 1);
      if (close == std::string_view::npos) {
        record_.status = ended ? Record::Status::bad_quote : Record::Status::needs_more;
        return false;
      }
      cell += text_.substr(place_ + 1, close - place_);
      place_ = close + 1;
    } while (peek() == '"');
    cell.pop_back();
    if (separator_ != ' ') {
      skip_blanks();
    }
    if (!at_line_end() && !at_separator()) {
      record_.status = Record::Status::bad_quote;
      return false;
    }
    record_.lines += std::ranges::count(cell, '\n');
    record_.cells.emplace_back(trimmed(cell));
    return true;
  }

  std::string_view text_;
  char separator_;
  std::size_t place_ = 0;
  Record record_;
};

}  // namespace

std::optional<double> parse_number(std::string_view cell, NumberStyle style) {
  constexpr std::size_t longest_dressed_number = 64;
  if (cell.ends_with(',')) {  // a separator, not a decimal mark
    return std::nullopt;
  }
  if (const auto value = parse_plain(cell, style.decimal); value || cell.size() > longest_dressed_number) {
    return value;
  }
  std::string text(cell);
  boost::replace_first(text, "\u2212", "-");
  boost::replace_all(text, no_break_space, " ");
  boost::replace_all(text, "\u202F", " ");
  return remove_grouping(text, style) ? parse_plain(text, style.decimal) : std::nullopt;
}

bool is_gap(std::string_view cell) {
  constexpr std::array words{""sv,    "na"sv,   "n/a"sv,  "#n/a"sv, "<na>"sv,
                             "nan"sv, "-nan"sv, "null"sv, "none"sv};
  return cell.size() <= 4 &&
         std::ranges::any_of(words, [&](auto word) { return boost::iequals(cell, word); });
}

bool is_comment(const Names& cells, std::size_t table_width) {
  const std::string& first = cells.front();
  return first == "#" || first.starts_with("# ") ||
         (first.starts_with('#') && cells.size() == 1 && table_width > 1);
}

bool labels_a_total(std::string_view cell) {
  constexpr std::array words{"total"sv, "totals"sv, "subtotal"sv, "grand total"sv, "sum"sv};
  cell = cell.substr(0, cell.find_last_not_of(" \":") + 1);
  cell.remove_prefix(cell.starts_with('"') ? 1 : 0);
  return std::ranges::any_of(
      words, [&](auto word) { return word.size() == cell.size() && boost::iequals(cell, word); });
}

bool Record::blank() const { return std::ranges::all_of(cells, &std::string::empty); }

Record split_record(std::string_view text, char separator, bool ended) {
  return Splitter(text, separator).split(ended);
}

}  // namespace streampca::cli
