#include <fast_float/fast_float.h>

#include <algorithm>
#include <cmath>

#include "failure.hpp"
#include "input/reader.hpp"
#include "input/short_decimal.hpp"
#include "input/table_layout.hpp"

namespace streampca::cli {
namespace {

constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

class TextReader : public Reader {
 public:
  TextReader(ByteSource source, const InputSettings& settings, const Expectation& expected)
      : Reader(std::move(source)), accepts_gaps_(expected.accepts_gaps) {
    skip_preamble(settings.skip_rows);
    while (!try_layout(settings, expected)) {
      refuse_long_line();
      // Very long lines are sampled again only when the text has doubled, or has stopped coming.
      const std::size_t size = source_.window().size();
      constexpr std::size_t long_text = std::size_t{1} << 17U;
      while (source_.extend() && size >= long_text &&
             source_.window().size() < std::min(2 * size, max_line_bytes) && !expected.stalled()) {
      }
    }
  }

  Batch next(Index max_rows) override {
    rows_ = 0;
    kept_.clear();
    const Index width = std::ssize(selection_.features);
    max_rows = std::min(max_rows, std::max<Index>((Index{1} << 16) / width, 16));
    values_.resize(static_cast<std::size_t>(max_rows * width));
    while (!parse_window(max_rows) && rows_ == 0 && !source_.ended()) {
      refuse_long_line();
      source_.extend();
    }
    return {MatrixView::row_major(values_.data(), rows_, width), kept_};
  }

 private:
  static constexpr Index unused = -1;
  static constexpr Index must_be_empty = -2;

  void refuse_long_line() const {
    if (source_.window().size() > max_line_bytes) {
      throw Failure(Exit::bad_input,
                    "{}: line {} is longer than the limit of {} MiB, or has a quote that is never closed",
                    name(), line_, max_line_bytes >> 20U);
    }
  }

  void skip_preamble(std::int64_t lines) {
    if (source_.require(1) && source_.window()[0] == byte_order_mark[0] && source_.require(3) &&
        source_.window().starts_with(byte_order_mark)) {
      source_.consume(byte_order_mark.size());
    }
    while (line_ <= lines && source_.require(1)) {
      const std::size_t end = source_.window().find_first_of("\r\n");
      source_.consume(std::min(end, source_.window().size()));
      if (end != std::string_view::npos) {
        source_.require(2);
        source_.consume(line_end_length(source_.window()));
        ++line_;
      }
    }
  }

  /// False if more text is needed.
  bool try_layout(const InputSettings& settings, const Expectation& expected) {
    const std::string_view text = source_.window();
    if (text.substr(0, 4096).find('\0') != std::string_view::npos) {
      throw Failure(Exit::bad_input,
                    "{}: this is not UTF-8 text; save UTF-16 or a workbook as UTF-8 CSV, and give --raw for "
                    "binary data",
                    name());
    }
    if (text.find_first_of("\r\n") == std::string_view::npos && !source_.ended()) {
      return false;
    }
    const Sample sample = take_sample(name(), text, source_.ended(), line_, settings);
    const bool final =
        sample.full || source_.ended() || (text.size() > max_line_bytes && sample.rows.size() > 1);
    // A live pipe gets its answer from the first rows that make sense; anything else waits for a full sample.
    if (!final && !expected.live && !expected.stalled()) {
      return false;
    }
    try {
      adopt(sample, find_layout(name(), sample, settings), settings, expected);
      return true;
    } catch (const Failure&) {
      if (final) {
        throw;
      }
      return false;
    }
  }

  void adopt(const Sample& sample, const TableLayout& layout, const InputSettings& settings,
             const Expectation& expected) {
    selection_ = select_columns(name(), layout.columns, settings, expected);
    for (std::size_t i = 0; i < layout.first_data; ++i) {
      if (i != layout.header) {
        selection_.notes.push_back(
            fmt::format("line {} is not data: {}", sample.rows[i].line, list(sample.rows[i].cells)));
      }
    }
    header_ = layout.header ? sample.rows[*layout.header].cells : Names{};
    separator_ = sample.separator;
    style_ = sample.style;
    for (const Column& column : layout.columns) {
      slots_.push_back(column.objection == "empty" ? must_be_empty : unused);
    }
    for (std::size_t i = 0; i < selection_.features.size(); ++i) {
      slots_[selection_.features[i]] = static_cast<Index>(i);
    }
    cells_.resize(slots_.size());
    source_.consume(sample.rows[layout.first_data].offset);
    line_ = sample.rows[layout.first_data].line;
  }

  /// Parses the whole records that have arrived. True if it stopped with some left.
  bool parse_window(Index max_rows) {
    std::string_view text = source_.window();
    const std::size_t size = text.size();
    if (after_carriage_return_ && text.starts_with('\n')) {
      text.remove_prefix(1);
    }
    const std::size_t unfinished = text.size() - (text.find_last_of("\r\n") + 1);
    bool stopped = false;
    while (!text.empty() && (text.size() > unfinished || source_.ended()) && !stopped) {
      double* row = values_.data() + rows_ * std::ssize(selection_.features);
      std::size_t length =
          text.size() > unfinished ? parse_ordinary(text.substr(0, text.size() - unfinished), row) : 0;
      length = length > 0 ? length : parse_carefully(text, row);
      if (length == 0) {
        break;
      }
      after_carriage_return_ = text[length - 1] == '\r';
      mid_line_ = !after_carriage_return_ && text[length - 1] != '\n';
      text.remove_prefix(length);
      stopped = rows_ == max_rows;
    }
    source_.consume(size - text.size());
    return stopped;
  }

  /// The common line in one pass: plain numbers and plain text. Returns its length, or 0 to leave it to
  /// `parse_carefully`. `text` ends with a line end, which bounds every scan.
  std::size_t parse_ordinary(std::string_view text, double* row) {
    const char* place = text.data();
    const char* const end = place + text.size();
    const char separator = separator_;
    const fast_float::parse_options options(fast_float::chars_format::general, style_.decimal);
    const auto skip_blanks = [&] {
      while (*place == ' ') {
        ++place;
      }
    };
    if (separator == style_.decimal) {
      return 0;
    }
    for (std::size_t j = 0, last = slots_.size() - 1; j <= last; ++j) {
      skip_blanks();
      const char* const start = place;
      if (const Index slot = slots_[j]; slot >= 0) {
        place = parse_short_decimal(start, end, options.decimal_point, row[slot]);
        if (place == nullptr) {
          const auto parsed = fast_float::from_chars_advanced(start, end, row[slot], options);
          if (parsed.ec != std::errc() || !(std::abs(row[slot]) <= max_magnitude)) {
            return 0;
          }
          place = parsed.ptr;
        }
      } else if (slot == unused && !skip_cell(place)) {
        return 0;
      }
      cells_[j] = {start, place};
      if (j < last && *place++ != separator) {
        return 0;
      }
    }
    skip_blanks();
    const auto length = static_cast<std::size_t>(place - text.data());
    const std::size_t line_end = line_end_length(text.substr(length));
    const auto is_total = [&](std::size_t j) { return labels_a_total(cells_[j]); };
    if (line_end == 0 || std::ranges::any_of(selection_.labels, is_total) || !keep_ordinary_cells()) {
      return 0;
    }
    ++rows_;
    ++line_;
    return length + line_end;
  }

  /// False if a kept cell needs unquoting, trimming or a check of its encoding.
  bool keep_ordinary_cells() {
    const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\''; };
    for (const std::size_t j : selection_.kept) {
      if (!std::ranges::all_of(cells_[j], is_plain) || cells_[j].ends_with(' ')) {
        return false;
      }
    }
    for (const std::size_t j : selection_.kept) {
      kept_.emplace_back(cells_[j]);
    }
    return true;
  }

  /// Passes a cell that holds no line end, and no quote but a pair around it.
  bool skip_cell(const char*& place) const {
    const char* const start = place;
    const char stop = *place == '"' ? *place++ : separator_;
    while (*place != stop && *place != '\n' && *place != '\r' && *place != '\t') {
      ++place;
    }
    return stop == '"' ? *place++ == '"' : separator_ != ' ' || place != start;
  }

  /// Any record. Returns its length, or 0 if it is unfinished, or bad while good rows wait to be handed over.
  std::size_t parse_carefully(std::string_view text, double* row) {
    if (text.starts_with(byte_order_mark)) {  // files joined by cat
      return byte_order_mark.size();
    }
    Record record = split_record(text, separator_, source_.ended());
    if (record.status == Record::Status::needs_more) {
      return 0;
    }
    const bool repeats_header = !header_.empty() && record.cells == header_;
    if (record.status == Record::Status::bad_quote || !(record.blank() || repeats_header)) {
      const std::string problem = convert(record, row);
      const bool comment =
          record.status == Record::Status::complete && is_comment(record.cells, slots_.size());
      if (problem.empty()) {
        ++rows_;
      } else if (!comment && rows_ > 0) {
        return 0;
      } else if (!comment) {
        throw Failure(Exit::bad_input, "{}: line {}, {}", name(), line_, problem);
      }
    }
    line_ += record.lines;
    return record.bytes;
  }

  /// Writes the record's features and kept cells, or says what is wrong with it.
  std::string convert(Record& record, double* row) {
    Names& cells = record.cells;
    if (record.status == Record::Status::bad_quote) {
      return fmt::format("column {}: a quoted cell is not closed where it ends; double any quote within it",
                         cells.size() + 1);
    }
    while (cells.size() > slots_.size() && cells.back().empty()) {
      cells.pop_back();
    }
    while (cells.size() < slots_.size() && slots_[cells.size()] == must_be_empty) {
      cells.emplace_back();
    }
    if (cells.size() != slots_.size()) {
      return fmt::format("column {}: the row has {} cells, but the table has {}; repair or remove the line",
                         std::min(cells.size(), slots_.size()) + 1, cells.size(), slots_.size());
    }
    for (std::size_t j = 0; j < cells.size(); ++j) {
      if (const std::string_view problem = convert_cell(cells[j], slots_[j], row); !problem.empty()) {
        const std::string heading = header_.size() == cells.size() ? " (" + quote(header_[j]) + ")" : "";
        return fmt::format("column {}{}: {} {}", j + 1, heading, quote(cells[j]), problem);
      }
    }
    for (const std::size_t j : selection_.labels) {
      if (labels_a_total(cells[j])) {
        return fmt::format(
            "column {}: {} marks a total, which is no sample; remove the line, or give --ignore {} to use it",
            j + 1, quote(cells[j]), j + 1);
      }
    }
    for (const std::size_t j : selection_.kept) {
      if (!is_utf8(cells[j])) {
        return fmt::format("column {}: {} is not UTF-8; save the file as UTF-8", j + 1, quote(cells[j]));
      }
    }
    for (const std::size_t j : selection_.kept) {
      kept_.push_back(cells[j]);
    }
    return "";
  }

  std::string_view convert_cell(const std::string& cell, Index slot, double* row) const {
    if (slot < 0) {
      return slot == unused || cell.empty()
                 ? ""
                 : "is in a column that was empty until here; name the features with --columns";
    }
    const std::optional<double> value = parse_number(cell, style_);
    if (!value && !is_gap(cell)) {
      return parse_number(cell, {'.', true}) || parse_number(cell, {',', true})
                 ? "has a comma or point unlike the other numbers; repair it, or give --decimal"
                 : "is not a number; repair it, write NA for a gap, or --ignore the column";
    }
    row[slot] = value.value_or(std::nan(""));
    return complaint_about(row[slot], accepts_gaps_);
  }

  bool accepts_gaps_;
  char separator_ = ',';
  NumberStyle style_;
  Names header_;
  /// For each column, its place among the features, or one of the two marks above.
  std::vector<Index> slots_;
  /// A line feed that starts the next window belongs to the last line.
  bool after_carriage_return_ = false;
  std::vector<std::string_view> cells_;
  std::vector<double> values_;
  Names kept_;
  Index rows_ = 0;
};

}  // namespace

std::unique_ptr<Reader> open_text(ByteSource source, const InputSettings& settings,
                                  const Expectation& expected) {
  return std::make_unique<TextReader>(std::move(source), settings, expected);
}

}  // namespace streampca::cli
