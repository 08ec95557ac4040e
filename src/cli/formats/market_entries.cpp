#include "formats/market_entries.hpp"

#include <limits>

namespace streampca::cli {

MarketEntries::MarketEntries(ByteSource& source, std::int64_t line, const InputSettings& settings,
                             const Expectation& expected)
    : source_(source),
      line_(line),
      transposes_(settings.transpose),
      values_(source.name(), settings, expected) {
  read_banner();
  read_sizes();
}

std::optional<std::string_view> MarketEntries::next_line() {
  for (;;) {
    source_.consume(std::exchange(line_bytes_, 0));
    const std::optional<Line> line = peek_line(source_);
    if (!line) {
      return std::nullopt;
    }
    ++line_;
    line_bytes_ = line->bytes;
    std::string_view rest = line->text;
    if (const std::string_view first = take_word(rest); !first.empty() && !first.starts_with('%')) {
      return line->text;
    }
  }
}

void MarketEntries::read_banner() {
  const Line banner = peek_line(source_).value_or(Line{});
  line_bytes_ = banner.bytes;
  std::string_view words = banner.text;
  take_word(words);
  const auto choice = [&](std::initializer_list<std::string_view> known) {
    const std::string_view word = take_word(words);
    const auto* found =
        std::ranges::find_if(known, [&](std::string_view each) { return equals_in_any_case(word, each); });
    if (found == known.end()) {
      throw Failure(Exit::bad_input,
                    "{}: line {}: the Matrix Market header has {}, where only {} can be read", source_.name(),
                    line_, quote(word), list(Names(known.begin(), known.end())));
    }
    return *found;
  };
  choice({"matrix"});
  is_array_ = choice({"coordinate", "array"}) == "array";
  is_pattern_ =
      choice({"real", "integer", "pattern", "double", "unsigned-integer"}) == "pattern" && !is_array_;
  const std::string_view symmetry = choice({"general", "symmetric", "skew-symmetric"});
  mirror_ = symmetry == "general" ? 0 : (symmetry == "symmetric" ? 1 : -1);
}

void MarketEntries::read_sizes() {
  std::string_view words = next_line().value_or("");
  const auto rows = parse_count(take_word(words));
  const auto columns = parse_count(take_word(words));
  const auto count = is_array_ ? std::optional<std::int64_t>(0) : parse_count(take_word(words));
  if (!rows || !columns || !count || !take_word(words).empty() || (mirror_ != 0 && rows != columns)) {
    throw Failure(Exit::bad_input, "{}: line {} must give the numbers of rows, columns{}", source_.name(),
                  line_, is_array_ ? "" : " and entries");
  }
  constexpr std::int64_t most = std::numeric_limits<std::int32_t>::max() - 1;
  if (*rows > most || *columns > most) {
    throw Failure(Exit::bad_input, "{}: line {} declares {} x {}, but the limit is {} each way",
                  source_.name(), line_, *rows, *columns, most);
  }
  stored_rows_ = *rows;
  stored_columns_ = *columns;
  next_in_array_.row = mirror_ < 0 ? 1 : 0;
  const std::int64_t in_triangle = *rows * (*rows + (mirror_ < 0 ? -1 : 1)) / 2;
  count_ = is_array_ ? (mirror_ != 0 ? in_triangle : *rows * *columns) : *count;
}

std::int32_t MarketEntries::read_index(std::string_view word, std::int64_t size) const {
  const std::optional<std::int64_t> index = parse_count(word);
  if (!index || *index < 1 || *index > size) {
    throw Failure(Exit::bad_input, "{}: line {}: the index {} is not from 1 to {}", source_.name(), line_,
                  quote(word), size);
  }
  return static_cast<std::int32_t>(*index - 1);
}

std::optional<MarketEntry> MarketEntries::next() {
  std::optional<std::string_view> words = next_line();
  if (words.has_value() != (taken_ < count_)) {
    throw Failure(Exit::bad_input, "{}: line {}: the header declares {} entries, but there are {}",
                  source_.name(), line_, count_,
                  words ? "more" : fmt::format("only {}; the file is truncated", taken_));
  }
  if (!words) {
    return std::nullopt;
  }
  ++taken_;
  MarketEntry entry = next_in_array_;
  if (!is_array_) {
    entry.row = read_index(take_word(*words), stored_rows_);
    entry.column = read_index(take_word(*words), stored_columns_);
  } else if (++next_in_array_.row == stored_rows_) {
    ++next_in_array_.column;
    next_in_array_.row = mirror_ == 0 ? 0 : next_in_array_.column + (mirror_ < 0 ? 1 : 0);
  }
  entry.value = is_pattern_ ? 1 : values_.read(take_word(*words), line_);
  if (const std::string_view extra = take_word(*words); !extra.empty()) {
    throw Failure(Exit::bad_input, "{}: line {}: {} follows a whole entry", source_.name(), line_,
                  quote(extra));
  }
  if (transposes_) {
    std::swap(entry.row, entry.column);
  }
  return entry;
}

}  // namespace streampca::cli
