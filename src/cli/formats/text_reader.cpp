#include <algorithm>

#include "failure.hpp"
#include "formats/guesses.hpp"
#include "formats/lines.hpp"
#include "formats/parse_ahead.hpp"
#include "formats/reader.hpp"

namespace streampca::cli {
namespace {

using namespace std::string_view_literals;

struct NotATable : std::exception {};

/// Finds whole lines, and hands them to the guesses and then to the row parser.
class TextReader : public Reader {
 public:
  TextReader(ByteSource& source, std::int64_t line, const InputSettings& settings,
             const Expectation& expected)
      : Reader(source) {
    line_ = line;
    Layout layout = survey(settings, expected);
    source_.consume(std::min(layout.data.offset, source_.window().size()));
    line_ = layout.data.line;
    decimal_ = layout.decimal;
    selection_ = layout.selection;
    ahead_.emplace(name(), layout, settings, expected);
    parser_.emplace(name(), std::move(layout), decimal_, settings, expected);
  }

  Batch next(Index max_rows) override {
    parsed_.rows = 0;
    parsed_.kept.clear();
    while (parsed_.rows == 0 && skip_line_feed(source_)) {
      read_lines(max_rows);
    }
    return {MatrixView::row_major(parsed_.values.data(), parsed_.rows, std::ssize(selection_.features)),
            parsed_.kept};
  }

  [[nodiscard]] bool layout_may_change() const override { return layout_may_change_; }

 private:
  /// Waits for one of the characters, at or after `from` in the window. `absent` if the input ends first.
  std::size_t wait_for(std::string_view characters, std::size_t from, std::size_t record_start = 0) {
    std::size_t found = absent;
    do {
      const std::string_view text = source_.window();
      const auto place =
          std::find_first_of(text.begin() + from, text.end(), characters.begin(), characters.end());
      from = static_cast<std::size_t>(place - text.begin());
      found = from < text.size() ? from : absent;
      if (from - record_start > max_line_bytes) {
        throw Failure(Exit::bad_input,
                      "{}: line {} is longer than the limit of {} MiB, or has a quote that is never closed",
                      name(), line_, max_line_bytes >> 20U);
      }
    } while (found == absent && source_.extend());
    return found;
  }

  /// The end of the next line that is not empty, after `from` in the window. `absent` if the input ends
  /// first.
  std::size_t end_of_next_line(std::size_t from) {
    constexpr std::size_t sniffed_bytes = 4096;
    for (std::size_t next = from;; ++next) {
      const std::size_t end = wait_for("\r\n\0"sv, next, from);
      if (end == absent || (end > next && source_.window()[end] != '\0')) {
        return end == absent ? absent : end + 1;
      }
      if (source_.window()[end] == '\0' && end < sniffed_bytes) {
        throw Failure(Exit::bad_input,
                      "{}: this is not UTF-8 text; save UTF-16 or a workbook as UTF-8 CSV, and give --raw "
                      "for binary data",
                      name());
      }
      next = end;
    }
  }

  /// Guesses from the fewest lines that settle the layout, or else from a full sample. A file is treated like
  /// a pipe, so that the pace of its bytes changes nothing.
  Layout survey(const InputSettings& settings, const Expectation& expected) {
    constexpr std::size_t most_lines = 500;
    constexpr std::size_t fewest_lines = 8;
    constexpr std::size_t enough_bytes = std::size_t{1} << 18U;
    const auto guess = [&](std::string_view text) {
      if (guess_libsvm(text, settings)) {
        throw NotATable();
      }
      if (text.find("%%MatrixMarket") != absent) {
        throw Failure(
            Exit::bad_input,
            "{}: a Matrix Market header must begin the file; remove what precedes it, or give --skip-rows",
            name());
      }
      return find_layout(name(), text, line_, settings, expected);
    };
    std::size_t last_attempt = 64;  // each attempt reads all the lines again
    for (std::size_t size = 0, lines = 1; (size = end_of_next_line(size)) != absent; ++lines) {
      const std::string_view text = source_.window().substr(0, size);
      if (lines == most_lines || (size >= enough_bytes && lines >= fewest_lines) ||
          size >= 2 * max_line_bytes) {
        return guess(text);
      }
      if (lines > last_attempt) {
        continue;
      }
      try {
        Layout layout = guess(text);
        if (layout.settled) {
          return layout;
        }
        last_attempt = layout.rows_seen >= (size < enough_bytes ? rows_to_settle : 2) ? lines : last_attempt;
      } catch (const Failure&) {
        continue;  // more lines may resolve it
      }
    }
    layout_may_change_ = true;
    return guess(std::string(source_.window()) + '\n');
  }

  /// Waits for a whole record, and reads all that are there.
  void read_lines(Index max_rows) {
    for (std::size_t from = 0; from != absent && wait_for("\r\n", from) != absent;) {
      const std::string_view text = source_.window().substr(0, source_.window().find_last_of("\r\n") + 1);
      if (const std::size_t used = parse_window(text, max_rows); used > 0) {
        source_.consume(used);
        mid_line_ = false;
        return;
      }
      from = wait_for("\"", text.size());
    }
    const std::size_t used = parse(std::string(source_.window()) + '\n', max_rows);
    if (used == 0) {
      parser_->refuse_quote();
    }
    source_.consume(std::min(used, source_.window().size()));
    mid_line_ = !is_line_end(source_.last_consumed());
  }

  /// Returns the length of the records that it read. The good rows before a bad one are handed over first.
  std::size_t parse(std::string_view text, Index max_rows) {
    const Index width = std::ssize(selection_.features);
    const Index cached_rows = std::max<Index>((Index{1} << 16) / width, 16);
    parse_rows(*parser_, text, line_, width, std::min(max_rows, cached_rows), parsed_);
    line_ += parsed_.lines;
    return parsed_.bytes;
  }

  /// The same for text in the window, which other threads may help with. After 0 the window is free to move.
  std::size_t parse_window(std::string_view text, Index max_rows) {
    if (ahead_->take(text, decimal_, max_rows, parsed_)) {
      line_ += parsed_.lines;
      return parsed_.bytes;
    }
    ahead_->begin(text, decimal_);
    const std::string_view own = ahead_->own_part(text);
    if (const std::size_t used = parse(own, max_rows); used > 0 || own.size() == text.size()) {
      return used;
    }
    ahead_->cancel();  // a quoted cell runs on into the stretch
    return parse(text, max_rows);
  }

  std::optional<RowParser> parser_;
  std::optional<ParseAhead> ahead_;
  bool layout_may_change_ = false;
  ParsedRows parsed_;
};

}  // namespace

std::unique_ptr<Reader> open_text(ByteSource& source, std::int64_t line, const InputSettings& settings,
                                  const Expectation& expected) try {
  return std::make_unique<TextReader>(source, line, settings, expected);
} catch (const NotATable&) {
  return nullptr;
}

}  // namespace streampca::cli
