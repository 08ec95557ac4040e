#include "formats/parse_ahead.hpp"

#include <algorithm>
#include <limits>

#include <streampca/threads.hpp>

#include "failure.hpp"

namespace streampca::cli {

void parse_rows(RowParser& parser, std::string_view text, std::int64_t line, Index width, Index max_rows,
                ParsedRows& parsed) {
  parsed.lines = 0;
  parsed.bytes = 0;
  try {
    while (parsed.bytes < text.size() && parsed.rows < max_rows) {
      if (const auto needed = static_cast<std::size_t>((parsed.rows + 1) * width);
          needed > parsed.values.size()) {
        parsed.values.resize(2 * needed);
      }
      const RowParser::Outcome outcome =
          parser.parse(text.substr(parsed.bytes), line + parsed.lines,
                       parsed.values.data() + parsed.rows * width, parsed.kept);
      if (outcome == RowParser::Outcome::open_quote) {
        break;
      }
      parsed.rows += outcome == RowParser::Outcome::row ? 1 : 0;
      parsed.lines += parser.record().lines;
      parsed.bytes += parser.record().bytes;
    }
  } catch (const Failure&) {
    if (parsed.bytes == 0) {
      throw;
    }
  }
}

ParseAhead::ParseAhead(const std::string& file, const Layout& layout, const InputSettings& settings,
                       const Expectation& expected)
    : width_(std::ssize(layout.selection.features)) {
  constexpr int most_threads = 4;   // beyond that, reading and fitting are the limit
  constexpr Index widest = 10'000;  // and so is fitting for wider rows
  for (int i = 1; i < std::min(thread_count(), most_threads) && width_ <= widest; ++i) {
    Helper& helper = helpers_.emplace_back();
    helper.decimal = layout.decimal;
    helper.parser.emplace(file, layout, helper.decimal, settings, expected);
  }
}

void ParseAhead::begin(std::string_view text, char decimal) {
  constexpr std::size_t shortest = std::size_t{1} << 19U;
  if (!stretches_.empty() || text.size() < shortest) {
    return;
  }
  // The reader's own part is a little smaller, since it also fits it.
  const std::size_t length = 10 * text.size() / (10 * helpers_.size() + 8);
  std::size_t end = text.size();
  for (Helper& helper : helpers_) {
    const std::size_t start = end > length ? text.find('\n', end - length) + 1 : 0;
    if (start == 0 || start >= end) {
      return;
    }
    helper.decimal = decimal;
    helper.parsed.rows = 0;
    helper.parsed.kept.clear();
    const auto parse = [&helper, part = text.substr(start, end - start), width = width_] {
      parse_rows(*helper.parser, part, 0, width, std::numeric_limits<Index>::max(), helper.parsed);
    };
    stretches_.push_front(
        {&text[start], decimal, &helper, std::async(std::launch::async | std::launch::deferred, parse)});
    end = start;
  }
}

std::string_view ParseAhead::own_part(std::string_view text) const {
  return stretches_.empty() ? text : std::string_view(text.data(), stretches_.front().start);
}

bool ParseAhead::take(std::string_view text, char& decimal, Index max_rows, ParsedRows& parsed) {
  if (stretches_.empty() || stretches_.front().start != text.data()) {
    return false;
  }
  Stretch stretch = std::move(stretches_.front());
  stretches_.pop_front();
  try {
    stretch.done.get();
  } catch (const Failure&) {  // the reader meets it again, and knows its line
    return false;
  }
  Helper& helper = *stretch.helper;
  if (stretch.decimal != decimal || helper.parsed.rows > max_rows || helper.parsed.bytes == 0) {
    return false;
  }
  decimal = helper.decimal;
  std::swap(parsed, helper.parsed);
  return true;
}

}  // namespace streampca::cli
