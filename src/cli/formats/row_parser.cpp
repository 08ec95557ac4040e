#include "formats/row_parser.hpp"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <cmath>

#include "failure.hpp"
#include "formats/guesses.hpp"
#include "formats/reader.hpp"
#include "formats/short_decimal.hpp"

namespace streampca::cli {
namespace {

/// Out of line, so that the loop around the common case keeps its registers.
[[gnu::noinline]] const char* parse_long_number(const char* place, const char* end, char mark,
                                                double& value) {
  const auto parsed = fast_float::from_chars_advanced(
      place, end, value, fast_float::parse_options(fast_float::chars_format::general, mark));
  return parsed.ec == std::errc() && std::abs(value) <= max_magnitude ? parsed.ptr : nullptr;
}

/// A word in place of a reading. A cell with a digit, or outside ASCII, may be a reading in disguise: (3.2).
bool is_status(std::string_view text) {
  const auto may_be_digit = [](unsigned char c) { return (c >= '0' && c <= '9') || c > 127; };
  return text == "#DIV/0!" || std::ranges::none_of(text, may_be_digit);
}

}  // namespace

RowParser::RowParser(std::string file, Layout layout, char& decimal, const InputSettings& settings,
                     const Expectation& expected)
    : file_(std::move(file)),
      layout_(std::move(layout)),
      decimal_(decimal),
      decimal_was_given_(settings.decimal != 0),
      gaps_(settings.na_values),
      accepts_gaps_(expected.accepts_gaps),
      words_are_gaps_(expected.words_are_gaps),
      answers_empty_rows_(expected.accepts_gaps && expected.answers_rows),
      slots_(layout_.columns.size(), no_feature) {
  const Selection& selection = layout_.selection;
  for (std::size_t i = 0; i < selection.features.size(); ++i) {
    slots_[selection.features[i]] = static_cast<Index>(i);
  }
  for (std::size_t j = 0; j < slots_.size(); ++j) {
    if (layout_.columns[j].objection == empty_column && !selection.dictated[j]) {
      must_stay_empty_.push_back(j);
    }
  }
}

RowParser::Outcome RowParser::parse(std::string_view text, std::int64_t line, double* row, Names& kept) {
  line_ = line;
  if (text.starts_with(byte_order_mark)) {  // files joined by cat
    record_.bytes = byte_order_mark.size();
    record_.lines = 0;
    return Outcome::no_row;
  }
  // A comment is not split, since its quotes need not pair. Between blanks, though, # may be a label.
  if (text.starts_with('#') &&
      layout_.comments.value_or(text.starts_with("# ") && layout_.separator != ' ')) {
    record_.bytes = line_length(text);
    record_.lines = 1;
    return Outcome::no_row;
  }
  split(text, row);
  if (record_.status == Record::Status::open_quote) {
    return Outcome::open_quote;
  }
  if (record_.status == Record::Status::bad_quote) {
    refuse_quote();
  }
  if (is_passed_over()) {
    return Outcome::no_row;
  }
  check_shape();
  const char decimal = decimal_mark();
  for (const std::size_t j : unread_) {
    if (j < slots_.size() && slots_[j] != no_feature) {
      row[slots_[j]] = convert(j, decimal);
    }
  }
  for (std::size_t i = 0; !gaps_.numbers().empty() && i < layout_.selection.features.size(); ++i) {
    row[i] = gaps_.has_number(row[i]) ? convert(layout_.selection.features[i], decimal) : row[i];
  }
  keep(kept);
  decimal_ = decimal;
  return Outcome::row;
}

/// A feature's cell that holds a plain number and nothing else is read on the way, as `convert` would read
/// it.
void RowParser::split(std::string_view text, double* row) {
  const char separator = layout_.separator;
  const char no_mark = '0';  // no run of digits ends at a digit
  const char mark = decimal_ == 0 || decimal_ == separator ? no_mark : decimal_;
  const char* const end = text.data() + text.size();
  const Index* const slots = slots_.data();
  const std::size_t width = slots_.size();
  const auto ends_cell = [=](const char* stop) {
    return stop != nullptr && (*stop == separator || is_line_end(*stop));
  };
  unread_.clear();
  split_record(text, separator, record_, [=, this](std::size_t column, const char* place) -> const char* {
    if (const Index slot = column < width ? slots[column] : no_feature; slot >= 0) [[likely]] {
      while (*place == ' ') {
        ++place;
      }
      if (const char* stop = parse_short_decimal(place, end, mark, row[slot]); ends_cell(stop)) [[likely]] {
        return stop;
      }
      if (const char* stop = parse_long_number(place, end, mark, row[slot]); ends_cell(stop)) {
        return stop;
      }
    }
    unread_.push_back(std::size_t{column});
    return nullptr;
  });
  if (!unread_.empty() && unread_.back() == record_.cells.size()) {  // blanks at the end of the line
    unread_.pop_back();
  }
}

/// Empty rows, repeats of the header, comments and, if asked, totals.
bool RowParser::is_passed_over() const {
  const std::vector<std::string_view>& cells = record_.cells;
  if (unread_.size() == cells.size() && std::ranges::all_of(cells, is_empty, bare)) {
    // Separators alone are how a row of gaps is written, and its answer keeps the later ones in line.
    const bool is_written_out =
        cells.size() >= layout_.required_columns && (cells.size() > 1 || is_quoted(cells[0]));
    return !(answers_empty_rows_ && is_written_out);
  }
  return std::ranges::equal(cells, layout_.header, {}, bare) ||
         (cells[0].starts_with('#') && !layout_.comments && is_comment()) || is_skipped_total();
}

/// For a record that starts with #. A spreadsheet's #N/A or #DIV/0! is no comment.
bool RowParser::is_comment() const {
  const std::vector<std::string_view>& cells = record_.cells;
  if (cells.size() < layout_.required_columns || cells.size() > slots_.size()) {
    return cells.size() == 1 || layout_.separator == ' ';
  }
  const auto is_word = [&](std::size_t j) {
    return slots_[j] != no_feature && !parse_any_number(bare(cells[j])) && !gaps_.has_word(bare(cells[j]));
  };
  if (cells[0] == "#" && layout_.separator == ' ') {
    return std::ranges::any_of(unread_, is_word);
  }
  if (slots_[0] == no_feature || parse_any_number(cells[0].substr(1))) {
    refuse(0, "starts either a comment or a row; give --comments or --no-comments");
  }
  return false;
}

bool RowParser::is_skipped_total() const {
  for (const std::size_t j : unread_) {
    if (layout_.totals != Totals::use && labels_a_total(bare(record_.cells[j]))) {
      if (layout_.totals == Totals::refuse) {
        refuse(
            j,
            "marks a total; give --totals skip to leave such rows out, or --totals use if they are samples");
      }
      return true;
    }
  }
  return false;
}

/// Settings above a table can look like a small table themselves.
void RowParser::refuse_second_header() const {
  constexpr std::int64_t longest_preamble = 100;
  const auto is_name = [&](std::string_view cell) {
    return !gaps_.has_word(bare(cell)) && !parse_any_number(bare(cell));
  };
  if (line_ < layout_.data.line + longest_preamble && record_.cells.size() > 1 &&
      std::ranges::all_of(record_.cells, is_name)) {
    refuse(0,
           fmt::format(
               "starts a line with no number; repair it or, if the table begins there, give --skip-rows {}",
               line_ - 1));
  }
}

void RowParser::check_shape() {
  std::vector<std::string_view>& cells = record_.cells;
  if (unread_.size() == cells.size() && !words_are_gaps_) {
    refuse_second_header();
  }
  while (cells.size() > slots_.size() && is_empty(bare(cells.back()))) {
    cells.pop_back();
  }
  if (cells.size() < layout_.required_columns || cells.size() > slots_.size()) {
    const std::size_t width = cells.size() > slots_.size() ? slots_.size() : layout_.required_columns;
    throw Failure(
        Exit::bad_input,
        "{}: line {}, column {}: the row has {} cells, but the table has {}; repair or remove the line",
        file_, line_, std::min(cells.size(), width) + 1, cells.size(), width);
  }
  while (cells.size() < slots_.size()) {
    unread_.push_back(cells.size());
    cells.emplace_back();
  }
  for (const std::size_t j : must_stay_empty_) {
    if (!is_empty(bare(cells[j]))) {
      refuse(j, "is in a column that was empty until here; name the features with --columns");
    }
  }
}

char RowParser::decimal_mark() const {
  if (decimal_ != 0 || unread_.empty()) {
    return decimal_;
  }
  DecimalVote vote;
  for (const std::size_t j : unread_) {
    if (j < slots_.size() && slots_[j] != no_feature) {
      vote.add(bare(record_.cells[j]), line_, j);
    }
  }
  return vote.result(file_, layout_.separator);
}

double RowParser::convert(std::size_t column, char decimal) const {
  const std::string_view text = bare(record_.cells[column]);
  // Between commas, a comma within a number can only group thousands.
  const bool grouping_is_certain = decimal_was_given_ || (decimal == '.' && layout_.separator == ',');
  const std::optional<double> number =
      parse_number(text, {decimal != 0 ? decimal : '.', grouping_is_certain});
  if (words_are_gaps_ && (number ? std::abs(*number) > max_magnitude : is_status(text))) {
    return std::nan("");
  }
  if (!number && !gaps_.has_word(text)) {
    refuse(
        column,
        parse_any_number(text)
            ? "has a comma or point unlike the other numbers; repair it, or give --decimal"
            : "is not a number; repair it, list it in --na-values if it marks a gap, or --ignore the column");
  }
  const double value = number && !gaps_.has_number(*number) ? *number : std::nan("");
  if (!accepts_gaps_ && is_empty(text) && layout_.columns[column].empty && layout_.rows_seen > 1) {
    refuse(column, fmt::format("is a gap, as is all of the column so far; give --ignore {}", column + 1));
  }
  if (const std::string_view complaint = complaint_about(value, accepts_gaps_); !complaint.empty()) {
    refuse(column, complaint);
  }
  return value;
}

void RowParser::keep(Names& kept) const {
  const Selection& selection = layout_.selection;
  const auto is_padded = [&](std::size_t j) {
    return trimmed(record_.cells[j]).size() < record_.cells[j].size();
  };
  for (const std::size_t j : selection.kept) {
    if (!is_utf8(record_.cells[j])) {
      refuse(j, "is not UTF-8; save the file as UTF-8");
    }
  }
  for (const std::size_t j : selection.kept) {
    // Blanks around a label are its own, unless they stand around the numbers too.
    const bool aligned =
        is_padded(j) && (layout_.separator == ' ' || std::ranges::any_of(selection.features, is_padded));
    kept.push_back(verbatim(aligned ? trimmed(record_.cells[j]) : record_.cells[j]));
  }
}

void RowParser::refuse_quote() const {
  throw Failure(
      Exit::bad_input,
      "{}: line {}, column {}: a quoted cell is not closed where it ends; double any quote within it", file_,
      line_, record_.cells.size() + 1);
}

void RowParser::refuse(std::size_t column, std::string_view problem) const {
  const bool named = column < slots_.size() && !layout_.columns[column].name.empty();
  throw Failure(Exit::bad_input, "{}: line {}, column {}{}: {} {}", file_, line_, column + 1,
                named ? " (" + quote(layout_.columns[column].name) + ")" : "",
                quote(bare(record_.cells[column])), problem);
}

}  // namespace streampca::cli
