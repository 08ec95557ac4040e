#pragma once

#include <deque>
#include <future>
#include <optional>

#include "formats/row_parser.hpp"

namespace streampca::cli {

/// The rows of some text, up to the first record that is bad or unfinished.
struct ParsedRows {
  std::vector<double> values;
  Names kept;
  Index rows = 0;
  std::int64_t lines = 0;
  std::size_t bytes = 0;
};

/// Adds records until `parsed` has `max_rows` rows or the text ends. A bad record throws only if it is the
/// first.
void parse_rows(RowParser& parser, std::string_view text, std::int64_t line, Index width, Index max_rows,
                ParsedRows& parsed);

/// Parses the later stretches of a long text on other threads, on the guess that each begins a record. A
/// stretch counts only if the reader arrives exactly there, so the rows are those that one thread would find.
class ParseAhead {
 public:
  ParseAhead(const std::string& file, const Layout& layout, const InputSettings& settings,
             const Expectation& expected);

  /// Shares out a text, unless it is short or one is being shared. It must stay where it is until all is
  /// taken or cancelled.
  void begin(std::string_view text, char decimal);
  /// The part of the text before the next stretch.
  [[nodiscard]] std::string_view own_part(std::string_view text) const;
  /// If the text begins with a stretch that was parsed with this decimal mark, swaps its rows into `parsed`.
  bool take(std::string_view text, char& decimal, Index max_rows, ParsedRows& parsed);
  void cancel() { stretches_.clear(); }

 private:
  struct Helper {
    char decimal = 0;
    std::optional<RowParser> parser;
    ParsedRows parsed;
  };
  struct Stretch {
    const char* start;
    char decimal;
    Helper* helper;
    /// Waits when it is destroyed.
    std::future<void> done;
  };

  Index width_;
  std::deque<Helper> helpers_;
  std::deque<Stretch> stretches_;
};

}  // namespace streampca::cli
