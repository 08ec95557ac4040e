#include "formats/records.hpp"

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>

namespace streampca::cli {
namespace {

using namespace std::string_view_literals;

bool ends_cell(char c, char separator) {
  return c == separator || is_line_end(c) || (separator == ' ' && c == '\t');
}

const char* skip_blanks(const char* place, char separator) {
  while (*place == ' ' || (*place == '\t' && separator != '\t')) {
    ++place;
  }
  return place;
}

/// The place after the quote that closes the one at `place`, or null. A doubled quote closes nothing.
const char* after_closing_quote(const char* place, const char* end) {
  do {
    place = std::find(place + 1, end, '"');
    if (place == end) {
      return nullptr;
    }
  } while (*++place == '"');
  return place;
}

bool is_enclosed(std::string_view text, char mark) {
  return text.size() >= 2 && text.front() == mark && text.back() == mark;
}

}  // namespace

std::size_t line_length(std::string_view text) {
  const auto end = static_cast<std::size_t>(std::ranges::find_if(text, is_line_end) - text.begin());
  return end + (text.substr(end).starts_with("\r\n") ? 2 : 1);
}

const char* end_of_cell(const char* place, const char* end, char separator, Record& record) {
  place = skip_blanks(place, separator);
  if (*place == '"' && separator == ' ') {
    // Between blanks, a quote that its line does not close is part of a word.
    const char* after = after_closing_quote(place, std::find_if(place, end, is_line_end));
    place = after != nullptr && ends_cell(*after, separator) ? after : place;
  } else if (*place == '"') {
    const char* after = after_closing_quote(place, end);
    if (after == nullptr || !ends_cell(*skip_blanks(after, separator), separator)) {
      record.status = after == nullptr ? Record::Status::open_quote : Record::Status::bad_quote;
      return nullptr;
    }
    record.lines += std::count(place, after, '\n');
    place = after;
  }
  while (!ends_cell(*place, separator)) {
    ++place;
  }
  return place;
}

std::string_view trimmed(std::string_view text) {
  const auto is_solid = [](char c) { return c > ' ' && c <= '~'; };
  for (std::size_t before = text.size() + 1;
       text.size() < before && !text.empty() && !(is_solid(text.front()) && is_solid(text.back()));) {
    before = text.size();
    for (const std::string_view blank : {" "sv, "\t"sv, "\u00A0"sv}) {
      text.remove_prefix(text.starts_with(blank) ? blank.size() : 0);
      text.remove_suffix(text.ends_with(blank) ? blank.size() : 0);
    }
  }
  return text;
}

bool is_quoted(std::string_view cell) { return is_enclosed(trimmed(cell), '"'); }

std::string_view bare(std::string_view cell) {
  cell = trimmed(cell);
  return is_enclosed(cell, '"') || is_enclosed(cell, '\'') ? trimmed(cell.substr(1, cell.size() - 2)) : cell;
}

std::string verbatim(std::string_view cell) {
  if (!is_quoted(cell)) {
    return std::string(cell);
  }
  cell = trimmed(cell);
  std::string text(cell.substr(1, cell.size() - 2));
  boost::replace_all(text, "\"\"", "\"");
  return text;
}

std::string as_name(std::string_view cell) {
  return is_quoted(cell) ? std::string(trimmed(verbatim(cell))) : std::string(bare(cell));
}

Names split_list(std::string_view list) {
  const std::string line = std::string(list) + '\n';
  Record record;
  split_record(line, ',', record);
  if (record.status != Record::Status::complete) {
    return {std::string(list)};
  }
  Names items(record.cells.size());
  std::ranges::transform(record.cells, items.begin(), as_name);
  return items;
}

}  // namespace streampca::cli
