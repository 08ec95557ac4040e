#include "formats/guesses.hpp"

#include <algorithm>
#include <array>
#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <cctype>
#include <cmath>
#include <set>
#include "failure.hpp"
#include "formats/records.hpp"

namespace streampca::cli {
namespace {

using namespace std::string_view_literals;
using Values = std::vector<double>;
using std::ranges::all_of;
using std::ranges::any_of;
using std::ranges::count_if;

constexpr std::string_view digits = "0123456789";

// ---- Words that mean something

constexpr std::array time_words{"time"sv, "timestamp"sv, "date"sv, "datetime"sv, "epoch"sv, "elapsed"sv};
constexpr std::array time_names{"t"sv, "sec"sv, "secs"sv, "seconds"sv, "ms"sv, "millis"sv, "X_Value"sv};
constexpr std::array counter_words{"record"sv, "recno"sv,  "counter"sv, "index"sv, "idx"sv,
                                   "row"sv,    "sample"sv, "scan"sv,    "frame"sv, "step"sv,
                                   "tick"sv,   "seq"sv,    "sequence"sv};
constexpr std::array total_words{"total"sv, "totals"sv, "subtotal"sv, "grand total"sv, "sum"sv};
constexpr std::array remark_words{"comment"sv, "comments"sv, "note"sv, "notes"sv, "remark"sv, "remarks"sv};

bool is_among(std::string_view text, std::span<const std::string_view> words) {
  return any_of(words, [&](auto word) { return equals_in_any_case(text, word); });
}

/// "ElapsedTime_s [UTC]" has the words Elapsed, Time and s.
Names words_of(std::string_view name) {
  Names words;
  unsigned char previous = ' ';
  for (const unsigned char c : name.substr(0, name.find_first_of("(["))) {
    if (std::isalpha(c) != 0) {
      if (std::isalpha(previous) == 0 || (std::islower(previous) != 0 && std::isupper(c) != 0)) {
        words.emplace_back();
      }
      words.back() += static_cast<char>(c);
    }
    previous = c;
  }
  return words;
}

bool has_word(std::string_view name, std::span<const std::string_view> words) {
  return any_of(words_of(name), [&](const std::string& word) { return is_among(word, words); });
}

bool all_whole(const Values& values) {
  return all_of(values, [](double x) { return x == std::floor(x); });
}
bool rising(const Values& values) {
  return std::ranges::adjacent_find(values, std::greater_equal()) == values.end();
}
bool falling(const Values& values) {
  return std::ranges::adjacent_find(values, std::less_equal()) == values.end();
}

// ---- libsvm, which looks like a table

bool is_libsvm_row(const Row& row) {
  const auto is_entry = [](const Cell& cell) {
    const std::size_t colon = cell.text.find(':');
    return colon != std::string_view::npos && parse_plain(cell.text.substr(colon + 1), '.') &&
           (cell.text.starts_with("qid:") || parse_plain(cell.text.substr(0, colon), '.'));
  };
  const auto end =
      std::ranges::find_if(row.cells, [](const Cell& cell) { return cell.text.starts_with('#'); });
  const auto is_label = [](const std::string& text) { return parse_plain(text, '.').has_value(); };
  return end - row.cells.begin() > 1 && std::all_of(row.cells.begin() + 1, end, is_entry) &&
         all_of(split_list(row.cells[0].text), is_label);
}

bool is_libsvm(std::string_view text) {
  const std::vector<Row> rows = split_sample(text, ' ', 1, {}).rows;
  return 2 * count_if(rows, is_libsvm_row) >
         count_if(rows, [](const Row& row) { return !row.is_comment && row.cells.size() > 1; });
}

// ---- The separator

Names split_at_blanks(std::string_view text) {
  Names parts;
  return boost::split(parts, trimmed(text), boost::is_any_of(" \t"), boost::token_compress_on);
}

/// A cell such as `1 2` or `1,` shows that the line was split at the wrong marks.
bool holds_unsplit_numbers(const Cell& cell) {
  return cell.is_word() && !is_quoted(cell.raw) &&
         all_of(split_at_blanks(cell.text), [](std::string_view part) {
           return parse_any_number(part.substr(0, part.find_last_not_of(",;|") + 1)).has_value();
         });
}

/// `S1 1,5` has the cells `S1 1` and `5`, or else `S1` and `1,5`.
bool may_split_decimals(const Row& row) {
  const std::string_view line(row.cells.front().raw.begin(), row.cells.back().raw.end());
  const Names parts = split_at_blanks(line);
  return parts.size() > 1 && all_of(parts, [](const std::string& part) {
           return part.find(',') == absent || parse_number(part, {',', false});
         });
}

/// Of the separators, the first with the highest merit is chosen.
struct Merit {
  /// Most rows split alike. Blanks never count so, since labels and dates hold them too.
  bool makes_table = false;
  bool tabs_make_table = false;
  bool fits_header = false;
  std::size_t numeric_bytes = 0;

  auto operator<=>(const Merit&) const = default;
};

Merit merit(const Sample& sample) {
  const auto is_regular = [&](const Row& row) { return sample.is_regular(row); };
  const auto first = std::ranges::find_if(sample.rows, is_regular);
  if (first == sample.rows.end()) {
    return {};
  }
  const std::span body(first, sample.rows.end());
  const auto is_misplit = [&](const Row& row) {
    return any_of(row.cells, holds_unsplit_numbers) || (sample.separator == ',' && may_split_decimals(row));
  };
  const bool header = std::any_of(sample.rows.begin(), first, [&](const Row& row) {
    return !row.is_comment && row.cells.size() == sample.width && !is_misplit(row);
  });
  const bool table = sample.separator != ' ' && sample.width > 1 && (header || !is_misplit(*first)) &&
                     2 * count_if(body, is_regular) > std::ssize(body) - count_if(body, &Row::is_comment);
  Merit result{table, table && sample.separator == '\t', table && header};
  for (const Row& row : body) {
    for (const Cell& cell : row.cells) {
      // A line that is not split at all must not pass as one number with commas or blanks in it.
      const bool whole_line = sample.width == 1 && cell.text.find_first_of(", ") != absent;
      result.numeric_bytes += is_regular(row) && cell.is_number() && !whole_line ? cell.text.size() : 0;
    }
  }
  return result;
}

// ---- Rows: the first rule that applies gives the role.

struct RowFacts {
  const Sample& sample;
  const Row& row;
  /// Outside the columns of text.
  std::size_t numbers = 0;
  std::size_t words = 0;

  [[nodiscard]] bool is_full() const { return row.cells.size() == sample.width; }
};

/// Word vectors begin with their number and size, and each then with its word.
bool lists_words(const Sample& sample) {
  if (sample.separator != ' ' || sample.width <= 2 || sample.rows[0].cells.size() != 2) {
    return false;
  }
  const Values counts = sample.rows[0].numbers();
  return counts.size() == 2 && all_whole(counts) && counts[1] + 1 == static_cast<double>(sample.width);
}

struct RowRule {
  Role role;
  bool (*applies)(const RowFacts&);
};

constexpr std::array<RowRule, 6> row_rules{{
    {Role::comment, [](const RowFacts& r) { return r.row.is_comment; }},
    {Role::word_count,
     [](const RowFacts& r) { return &r.row == r.sample.rows.data() && lists_words(r.sample); }},
    {Role::words, [](const RowFacts& r) { return r.numbers == 0 && (r.words > 0 || !r.is_full()); }},
    {Role::setting, [](const RowFacts& r) { return r.words > 0 && !r.is_full(); }},
    {Role::mixed, [](const RowFacts& r) { return r.words > 0; }},
    {Role::data, [](const RowFacts& /*r*/) { return true; }},
}};

// ---- A first row that rises or falls is in doubt if, by one of these rules, no row below is like it.

struct LikenessRule {
  bool (*applies)(const Values& top);
  bool (*is_like)(const Values& top, const Values& other);
  /// With fewer rows below, that could be chance.
  std::size_t rows_needed;
};

bool has_like_size(const Values& top, const Values& other) {
  const auto differs = [](double a, double b) {
    return std::abs(a) > 4 * std::abs(b) || std::abs(b) > 4 * std::abs(a);
  };
  return !std::ranges::equal(top, other, differs);
}

constexpr LikenessRule by_order{
    [](const Values& top) { return top.size() >= 8; },
    [](const Values& top, const Values& other) { return rising(top) ? rising(other) : falling(other); }, 1};
constexpr LikenessRule by_wholeness{
    all_whole, [](const Values& /*top*/, const Values& other) { return all_whole(other); }, 4};
constexpr LikenessRule by_size{[](const Values& /*top*/) { return true; }, has_like_size, 4};

/// The number of rows below, if none is like the top one. Its repeats do not count.
std::optional<std::size_t> unlike_rows(const Sample& sample, std::size_t index, const LikenessRule& rule) {
  const Values top = sample.rows[index].numbers();
  std::size_t count = 0;
  for (const Row& row : std::span(sample.rows).subspan(index + 1)) {
    if (const Values other = row.numbers();
        sample.is_regular(row) && other != top && other.size() == top.size()) {
      if (rule.is_like(top, other)) {
        return std::nullopt;
      }
      ++count;
    }
  }
  return count;
}

// ---- Names

/// R gives no heading to row names, which are quoted, text, or distinct whole numbers.
bool has_row_names(const Sample& sample, std::size_t headings) {
  const Row& row = *std::ranges::find_if(sample.rows, [&](const Row& r) { return sample.is_regular(r); });
  const Values& values = sample.columns[0].numbers;
  const bool numbered = all_whole(values) && std::set(values.begin(), values.end()).size() == values.size();
  return (is_quoted(row.cells[0].raw) && !is_quoted(row.cells[1].raw)) ||
         (headings > 1 && (sample.columns[0].is_text() || numbered));
}

/// A spreadsheet pads a title, or a setting and its value, with empty cells.
bool is_padded_title(const Names& names, const Sample& sample) {
  bool misses_numbers = false;
  for (std::size_t j = 1; j < sample.width; ++j) {
    misses_numbers |= names[j].empty() && !sample.columns[j].numbers.empty();
  }
  return misses_numbers && !names[0].empty() && std::ssize(names) - std::ranges::count(names, "") <= 2;
}

// ---- Columns: the first rule that applies decides.

struct ColumnFacts {
  std::string_view name;
  bool under_header;
  bool first;
  /// It and all the columns after it are empty.
  bool trailing;
  const Content& content;
};

bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// 08:30, or three numbers of which the first or last is a year.
bool is_date_or_time(const Cell* cell) {
  const std::string_view text = cell->text;
  if (const std::size_t colon = text.find(':'); colon != absent) {
    return colon > 0 && colon + 2 < text.size() && is_digit(text[colon - 1]) && is_digit(text[colon + 1]);
  }
  Names parts;
  boost::split(parts, text, boost::is_any_of("-/."));
  const auto is_whole = [](const std::string& part) { return !part.empty() && all_of(part, is_digit); };
  return parts.size() == 3 && all_of(parts, is_whole) && parts[1].size() <= 2 &&
         (parts[0].size() == 4 || parts[2].size() == 4);
}

/// 12.5kg, 40 %, $7 or EUR 7.50, but not the labels 12b, Plot 7 or 7.png.
bool has_unit(const Cell* cell) {
  const std::string_view text = cell->text;
  const std::size_t begin = std::min(text.find_first_of(digits), text.size());
  const std::size_t end = std::max(text.find_last_of(digits) + 1, begin);
  const std::string_view before = text.substr(0, begin);
  const std::string_view after = text.substr(end);
  const bool fraction = text.substr(begin, end - begin).find_first_of(".,") != absent;
  const auto names_money = [&](std::string_view sign) { return before.find(sign) != absent; };
  const bool unit_before =
      any_of(std::array{"$"sv, "€"sv, "£"sv, "¥"sv}, names_money) || (fraction && before.ends_with(' '));
  const bool unit_after = before.find_first_not_of("+-") == absent && !after.empty() &&
                          "._-"sv.find(after[0]) == absent &&
                          (fraction || std::isalpha(static_cast<unsigned char>(after[0])) == 0);
  return (unit_before || unit_after) && parse_any_number(text.substr(begin, end - begin));
}

/// A few values that repeat, such as "36 months" and "60 months", are categories.
bool holds_units(const ColumnFacts& column) {
  const std::vector<const Cell*>& words = column.content.words;
  if (!column.content.is_text() || !all_of(words, has_unit)) {
    return false;
  }
  std::set<std::string_view> distinct;
  std::ranges::transform(words, std::inserter(distinct, distinct.end()), &Cell::text);
  return distinct.size() > std::min<std::size_t>(words.size() / 2, 20);
}

bool is_rising_time(const ColumnFacts& column) {
  const Values& values = column.content.numbers;
  const std::string_view name = trimmed(column.name.substr(0, column.name.find_first_of("([")));
  // A coarse clock may stand still, but so may "idle time", which is a reading.
  const bool only_time = is_among(name, time_words) || std::ranges::count(time_names, name) > 0;
  return std::ranges::is_sorted(values) &&
         (only_time || (has_word(name, time_words) && (values.size() < 2 || values.front() < values.back())));
}

bool is_rising_counter(const ColumnFacts& column) {
  const Values& values = column.content.numbers;
  return !values.empty() && all_whole(values) && rising(values) && has_word(column.name, counter_words);
}

bool has_risen_for_long(const ColumnFacts& column) {
  return column.content.numbers.size() >= rows_to_settle && rising(column.content.numbers);
}

struct ColumnRule {
  std::string_view objection;
  bool (*applies)(const ColumnFacts&);
  bool (*is_certain)(const ColumnFacts&);
};

constexpr bool always(const ColumnFacts& /*column*/) { return true; }

constexpr std::array<ColumnRule, 7> column_rules{{
    {"a row index",
     [](const ColumnFacts& c) {
       return c.under_header && c.first && (c.name.empty() || c.name == "Unnamed: 0");
     },
     always},
    {column_with_units, holds_units, always},
    {"text", [](const ColumnFacts& c) { return c.content.is_text(); },
     [](const ColumnFacts& c) { return !has_labels(c.content); }},
    {empty_column,
     [](const ColumnFacts& c) { return c.name.empty() && c.content.empty && (c.under_header || c.trailing); },
     [](const ColumnFacts& c) { return c.under_header; }},
    {"a time", is_rising_time, has_risen_for_long},
    {"a counter", is_rising_counter, has_risen_for_long},
    {"", always, [](const ColumnFacts& c) { return !c.content.numbers.empty(); }},
}};

}  // namespace

bool guess_libsvm(std::string_view text, const InputSettings& settings) {
  return settings.separator == 0 && text.find(':') != absent && is_libsvm(text);
}

Sample guess_separator(std::string_view text, std::int64_t first_line, const InputSettings& settings) {
  Sample best = split_sample(text, settings.separator != 0 ? settings.separator : ',', first_line, settings);
  for (const char separator : settings.separator != 0 ? ""sv : "\t;| "sv) {
    if (text.contains(separator)) {
      Sample sample = split_sample(text, separator, first_line, settings);
      if (merit(sample) > merit(best)) {
        best = std::move(sample);
      }
    }
  }
  if (lists_words(best)) {  // even a number is a word there
    for (Row& row : std::span(best.rows).subspan(1)) {
      row.cells[0].kind = Cell::Kind::word;
    }
    best.columns = best.contents(0);
  }
  return best;
}

std::vector<Role> guess_roles(const Sample& sample) {
  std::vector<Role> roles;
  for (const Row& row : sample.rows) {
    RowFacts facts{sample, row};
    for (std::size_t j = 0; j < row.cells.size(); ++j) {
      facts.numbers += row.cells[j].is_number() && !sample.is_label(row, j) ? 1 : 0;
      facts.words += row.cells[j].is_word() && !sample.is_label(row, j) ? 1 : 0;
    }
    roles.push_back(
        std::ranges::find_if(row_rules, [&](const RowRule& rule) { return rule.applies(facts); })->role);
  }
  return roles;
}

Names guess_names(const Row& row, const Sample& sample) {
  Names names;
  for (const Cell& cell : row.cells) {
    names.push_back(is_empty(cell.text) ? "" : without_formula_guard(as_name(cell.raw)));
  }
  if (names[0] == "#" && names.size() > sample.width) {  // as NumPy writes it
    names.erase(names.begin());
  } else if (row.is_comment && names[0].starts_with("# ")) {
    names[0] = std::string(trimmed(names[0].substr(1)));
  }
  while (names.size() > sample.width && names.back().empty()) {
    names.pop_back();
  }
  if (names.size() + 1 == sample.width && sample.columns.back().empty) {
    names.emplace_back();
  } else if (names.size() + 1 == sample.width && !row.is_comment && has_row_names(sample, names.size())) {
    names.emplace(names.begin());
  }
  const bool fits = names.size() == sample.width ||
                    (names.size() == sample.width + 1 && is_among(names.back(), remark_words));
  return fits && !is_padded_title(names, sample) ? names : Names{};
}

Likeness guess_likeness(const Sample& sample, std::size_t index) {
  const Row& row = sample.rows[index];
  const Values top = row.numbers();
  const auto is_hole = [](const Cell& cell, const Cell& next) {
    return cell.kind == Cell::Kind::gap && next.is_number();
  };
  const bool has_hole =
      std::adjacent_find(row.cells.begin() + 1, row.cells.end(), is_hole) != row.cells.end();
  if (top.size() < 2 || has_hole || !(rising(top) || falling(top))) {
    return Likeness::data;
  }
  const bool counts = row.counts_from_zero();  // as pandas names columns
  if (counts &&
      (row.cells[0].text.empty() || (top.size() > 2 && unlike_rows(sample, index, by_wholeness) > 0U))) {
    return Likeness::header;
  }
  Likeness likeness = Likeness::data;
  for (const LikenessRule* rule : {&by_order, &by_wholeness, &by_size}) {
    const auto count =
        rule->applies(top) || (counts && top.size() > 2) ? unlike_rows(sample, index, *rule) : std::nullopt;
    if (count) {
      likeness = std::max(
          likeness, *count >= (counts ? 1 : rule->rows_needed) ? Likeness::doubt : Likeness::too_few_rows);
    }
  }
  return likeness;
}

bool could_be_sample(const Sample& sample, std::size_t header) {
  return !unlike_rows(sample, header, by_size) &&
         !(all_whole(sample.rows[header].numbers()) && unlike_rows(sample, header, by_wholeness));
}

ColumnGuess guess_column(std::size_t index, std::optional<std::string_view> name,
                         std::span<const Content> contents) {
  const bool trailing = all_of(contents.subspan(index), &Content::empty);
  const ColumnFacts facts{name.value_or(""), name.has_value(), index == 0, trailing, contents[index]};
  const ColumnRule& rule =
      *std::ranges::find_if(column_rules, [&](const ColumnRule& r) { return r.applies(facts); });
  return {rule.objection, rule.is_certain(facts)};
}

bool has_labels(const Content& content) { return !all_of(content.words, is_date_or_time); }

Grouping guess_grouping(std::span<const Cell* const> cells) {
  double least_whole = HUGE_VAL;
  double greatest_marked = 0;
  for (const Cell* cell : cells) {
    const std::optional<double> as_point = parse_number(cell->text, {'.', true});
    const std::optional<double> as_comma = parse_number(cell->text, {',', true});
    if (!as_point || !as_comma ||
        (as_point == as_comma && (std::abs(*as_point) < 100 || std::abs(*as_point) > 999))) {
      return Grouping::none;
    }
    const double magnitude = std::min(std::abs(*as_point), std::abs(*as_comma));
    if (as_point == as_comma) {
      least_whole = std::min(least_whole, magnitude);
    } else {
      greatest_marked = std::max(greatest_marked, magnitude);
    }
  }
  return greatest_marked > 0 && least_whole < HUGE_VAL && least_whole > 2 * greatest_marked
             ? Grouping::doubt
             : Grouping::too_few_rows;
}

bool labels_a_total(std::string_view text) {
  while (text.ends_with(':') || text.ends_with(' ')) {
    text.remove_suffix(1);
  }
  return is_among(text, total_words);
}

void DecimalVote::add(std::string_view text, std::int64_t line, std::size_t column) {
  // 1.234 and 1,234 say little: either mark may group thousands.
  const bool has_comma = text.find(',') != absent;
  const bool has_point = text.find('.') != absent;
  const bool as_point = parse_number(text, {'.', true}).has_value();
  const bool as_comma = has_comma || has_point ? parse_number(text, {',', true}).has_value() : as_point;
  points_ += as_point && !as_comma ? 1 : 0;
  commas_ += as_comma && !as_point ? 1 : 0;
  any_point_ |= as_point && has_point;
  any_unmarked_ |= as_point && !has_comma;
  if (as_point && as_comma && has_comma && doubt_.empty()) {
    doubt_ = fmt::format("line {}, column {}: the comma in {}", line, column + 1, quote(text));
  }
}

char DecimalVote::result(const std::string& file, char separator) const {
  // Semicolons are what spreadsheets separate with where the comma marks decimals.
  if (commas_ > points_ || (is_weak() && !any_unmarked_ && separator == ';')) {
    return ',';
  }
  if (is_weak() && !any_point_) {
    throw Failure(Exit::bad_input, "{}: {} could mark decimals or thousands; give --decimal , or --decimal .",
                  file, doubt_);
  }
  return any_point_ || points_ > 0 ? '.' : 0;
}

}  // namespace streampca::cli
