#pragma once

#include <functional>
#include <optional>

#include "failure.hpp"
#include "formats/input_file.hpp"
#include "formats/settings.hpp"

// Lines of blank-separated words, as the sparse formats have them.
namespace streampca::cli {

struct Line {
  std::string_view text;
  /// With its line end, which the last line may lack.
  std::size_t bytes = 0;
};

/// The line that begins `from` bytes into the window. Empty at the end of the input, and also, unless
/// `waits`, if the line has not all arrived.
std::optional<Line> peek_line(ByteSource& source, std::size_t from = 0, bool waits = true);

/// Takes the first word off the text; empty if there is none.
inline std::string_view take_word(std::string_view& text) {
  const auto is_blank = [](char c) { return c == ' ' || c == '\t'; };
  const auto* begin = std::find_if_not(text.begin(), text.end(), is_blank);
  const auto* end = std::find_if(begin, text.end(), is_blank);
  text = {end, text.end()};
  return {begin, end};
}

/// Passes over a byte order mark, and then this many lines. Returns the lines that there were.
std::int64_t skip_preamble(ByteSource& source, std::int64_t lines);

/// A line counts as soon as its CR is there, so its LF may come later. False at the end of the input.
bool skip_line_feed(ByteSource& source);

/// Digits alone.
std::optional<std::int64_t> parse_count(std::string_view word);

/// Calls scan(source) on the file's text from its start, apart from any other reading of it. False for a
/// pipe.
bool scan_file(const std::string& path, const InputSettings& settings,
               const std::function<void(ByteSource&)>& scan);

}  // namespace streampca::cli
