#include "formats/sample.hpp"

#include <algorithm>
#include <map>

#include "formats/records.hpp"

namespace streampca::cli {
namespace {

Cell read_cell(std::string_view raw, char separator, const InputSettings& settings, const Gaps& gaps) {
  const std::string_view text = bare(raw);
  // A number in either style counts, so that one in the wrong style is refused and not left out as text.
  const char likelier = separator == ',' || !text.contains(',') ? '.' : ',';
  if (const auto value = parse_any_number(text, settings.decimal != 0 ? settings.decimal : likelier)) {
    return {raw, text, Cell::Kind::number, *value};
  }
  return {raw, text, gaps.has_word(text) ? Cell::Kind::gap : Cell::Kind::word};
}

std::size_t commonest_width(const std::vector<Row>& rows) {
  std::map<std::size_t, std::size_t> votes;
  for (const Row& row : rows) {
    votes[row.cells.size()] += row.is_comment ? 0 : row.has_number ? 2 : 1;
  }
  std::size_t width = 0;
  for (const Row& row : rows) {
    if (row.has_number && !row.is_comment && votes[row.cells.size()] >= votes[width]) {
      width = row.cells.size();
    }
  }
  return width;
}

}  // namespace

std::vector<double> Row::numbers() const {
  std::vector<double> values;
  for (const Cell& cell : cells) {
    if (cell.is_number()) {
      values.push_back(cell.value);
    }
  }
  return values;
}

bool Row::counts_from_zero() const {
  return std::ranges::all_of(numbers(), [next = 0.0](double value) mutable { return value == next++; });
}

std::vector<Content> Sample::contents(std::size_t first) const {
  std::vector<Content> columns(width);
  for (const Row& row : std::span(rows).subspan(first)) {
    for (std::size_t j = 0; j < width && is_regular(row); ++j) {
      const Cell& cell = row.cells[j];
      if (cell.is_number()) {
        columns[j].numbers.push_back(cell.value);
      } else if (cell.is_word()) {
        columns[j].words.push_back(&cell);
      }
      columns[j].empty = columns[j].empty && is_empty(cell.text);
    }
  }
  return columns;
}

Sample split_sample(std::string_view text, char separator, std::int64_t first_line,
                    const InputSettings& settings) {
  const Gaps gaps(settings.na_values);
  Sample sample;
  sample.separator = separator;
  Record record;
  sample.begin = {0, first_line};
  for (Place place = sample.begin; place.offset < text.size();) {
    const std::string_view rest = text.substr(place.offset);
    const bool is_comment = rest.starts_with('#') && settings.comments.value_or(rest.starts_with("# "));
    split_record(is_comment ? rest.substr(0, line_length(rest)) : rest, separator, record);
    if (record.status != Record::Status::complete) {  // a title, or an error that the reader will report
      sample.cut_in_quote |= record.status == Record::Status::open_quote && !is_comment;
      record = {
          .cells = {rest.substr(0, rest.find_first_of("\r\n"))}, .bytes = line_length(rest), .lines = 1};
    }
    Row row{{}, place, {place.offset + record.bytes, place.line + record.lines}, is_comment};
    row.cells.reserve(record.cells.size());
    for (const std::string_view raw : record.cells) {
      row.cells.push_back(read_cell(raw, separator, settings, gaps));
    }
    row.has_number = std::ranges::any_of(row.cells, &Cell::is_number);
    place = row.end;
    if (!std::ranges::all_of(row.cells, is_empty, &Cell::text)) {
      sample.rows.push_back(std::move(row));
    }
  }
  sample.width = commonest_width(sample.rows);
  sample.columns = sample.contents(0);
  return sample;
}

}  // namespace streampca::cli
