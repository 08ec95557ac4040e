#include "input/dialect.hpp"

#include <algorithm>

#include "failure.hpp"

namespace streampca::cli {
namespace {

constexpr std::size_t most_rows = 500;
constexpr std::size_t fewest_rows = 8;
constexpr std::size_t enough_bytes = std::size_t{1} << 18U;

Sample split_sample(std::string_view text, char separator, bool ended, std::int64_t line) {
  Sample sample{.separator = separator, .style = {}, .rows = {}};
  for (std::size_t offset = 0; offset < text.size() && !sample.full;) {
    Record record = split_record(text.substr(offset), separator, ended);
    if (record.status == Record::Status::bad_quote) {  // a title, or an error that the reader will report
      const std::size_t end = std::min(text.find_first_of("\r\n", offset), text.size());
      record = {.cells = {std::string(text.substr(offset, end - offset))},
                .bytes = end - offset + line_end_length(text.substr(end)),
                .lines = 1};
    } else if (record.status == Record::Status::needs_more) {
      break;
    }
    const bool too_wide = record.cells.size() > max_columns;
    if (!record.blank()) {
      sample.rows.push_back({std::move(record.cells), offset, line});
    }
    offset += record.bytes;
    line += record.lines;
    sample.full = too_wide || sample.rows.size() >= most_rows ||
                  (offset >= enough_bytes && sample.rows.size() >= fewest_rows);
  }
  return sample;
}

/// How many bytes read as numbers.
std::size_t numeric_bytes(const Sample& sample) {
  std::size_t total = 0;
  for (const SampleRow& row : sample.rows) {
    for (const std::string& cell : row.cells) {
      // A line that is not split at all must not pass as one number with commas or blanks in it.
      const bool unsplit = row.cells.size() == 1 && cell.find_first_of(", ") != std::string::npos;
      total +=
          !unsplit && (parse_number(cell, {'.', true}) || parse_number(cell, {',', true})) ? cell.size() : 0;
    }
  }
  return total;
}

NumberStyle choose_style(const std::string& file, const Sample& sample) {
  // 1.234 and 1,234 say little: either mark may group thousands.
  std::int64_t points = 0;
  std::int64_t commas = 0;
  bool any_point = false;
  const SampleRow* doubtful_row = nullptr;
  const std::string* doubtful = nullptr;
  for (const SampleRow& row : sample.rows) {
    for (const std::string& cell : row.cells) {
      const bool as_point = parse_number(cell, {'.', true}).has_value();
      const bool as_comma = parse_number(cell, {',', true}).has_value();
      points += as_point && !as_comma ? 1 : 0;
      commas += as_comma && !as_point ? 1 : 0;
      any_point = any_point || (as_point && cell.find('.') != std::string::npos);
      if (as_point && as_comma && doubtful == nullptr && cell.find(',') != std::string::npos) {
        doubtful_row = &row;
        doubtful = &cell;
      }
    }
  }
  if (commas > points || (doubtful != nullptr && !any_point && sample.separator == ';')) {
    return {',', false};
  }
  if (doubtful != nullptr && !any_point) {
    throw Failure(Exit::bad_input,
                  "{}: line {}, column {}: the comma in {} could mark decimals or thousands; give --decimal "
                  ", or --decimal .",
                  file, doubtful_row->line, doubtful - doubtful_row->cells.data() + 1, quote(*doubtful));
  }
  return {'.', points > 0 && sample.separator == ','};
}

}  // namespace

Sample take_sample(const std::string& file, std::string_view text, bool ended, std::int64_t first_line,
                   const InputSettings& settings) {
  Sample best = split_sample(text, settings.separator != 0 ? settings.separator : ',', ended, first_line);
  std::size_t best_score = numeric_bytes(best);
  for (const char separator : std::string_view(settings.separator != 0 ? "" : "\t;| ")) {
    if (text.find(separator) != std::string_view::npos) {
      Sample sample = split_sample(text, separator, ended, first_line);
      if (const std::size_t score = numeric_bytes(sample); score > best_score) {
        best = std::move(sample);
        best_score = score;
      }
    }
  }
  best.style = settings.decimal != 0 ? NumberStyle{settings.decimal, true} : choose_style(file, best);
  return best;
}

}  // namespace streampca::cli
