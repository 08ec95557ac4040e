#include "formats/guesses.hpp"

#include <algorithm>
#include <array>
#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/split.hpp>
#include <cctype>
#include <cmath>
#include <set>
#include <tuple>
#include <utility>

#include "failure.hpp"
#include "formats/records.hpp"

namespace streampca::cli {
namespace {

using namespace std::string_view_literals;
using Values = std::vector<double>;
using std::ranges::all_of;
using std::ranges::any_of;
using std::ranges::count_if;
using std::ranges::none_of;

// ---- Words that mean something

constexpr std::array time_words{"time"sv, "timestamp"sv, "date"sv, "datetime"sv, "epoch"sv, "elapsed"sv};
constexpr std::array time_names{"t"sv, "sec"sv, "secs"sv, "seconds"sv, "ms"sv, "millis"sv, "X_Value"sv};
constexpr std::array counter_words{"record"sv, "recno"sv,  "counter"sv, "index"sv, "idx"sv,
                                   "row"sv,    "sample"sv, "scan"sv,    "frame"sv, "step"sv,
                                   "tick"sv,   "seq"sv,    "sequence"sv};
constexpr std::array total_words{"total"sv, "totals"sv, "subtotal"sv, "grand total"sv, "sum"sv};
constexpr std::array remark_words{"comment"sv, "comments"sv, "note"sv, "notes"sv, "remark"sv, "remarks"sv};

bool is_among(std::string_view text, std::span<const std::string_view> words) {
  return any_of(words, [&](auto word) { return word.size() == text.size() && boost::iequals(text, word); });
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

Values numbers_in(const Row& row) {
  Values values;
  for (const Cell& cell : row.cells) {
    if (cell.is_number()) {
      values.push_back(cell.value);
    }
  }
  return values;
}

// ---- Columns: the first rule that applies leaves a column out. Any other is a feature.

struct ColumnFacts {
  std::string_view name;
  bool first_under_header;
  const Content& content;
};

struct ColumnRule {
  std::string_view objection;
  bool (*applies)(const ColumnFacts&);
  /// Further rows are not needed to know it.
  bool (*is_certain)(const ColumnFacts&);
};

/// In any other column a word is an error.
bool is_text(const Content& content) { return content.words.size() > 10 * content.numbers.size(); }

bool is_date_or_time(const Cell* cell) {
  const auto is_mark = [](char c) { return c == '-' || c == '/' || c == '.' || c == ' '; };
  return count_if(cell->text, [](unsigned char c) { return std::isdigit(c) != 0; }) >= 4 &&
         (cell->text.find(':') != std::string_view::npos || count_if(cell->text, is_mark) >= 2);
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

constexpr std::array<ColumnRule, 5> column_rules{{
    {"text", [](const ColumnFacts& c) { return is_text(c.content); },
     [](const ColumnFacts& c) { return all_of(c.content.words, is_date_or_time); }},
    {"a row index",
     [](const ColumnFacts& c) { return c.first_under_header && (c.name.empty() || c.name == "Unnamed: 0"); },
     [](const ColumnFacts& /*c*/) { return true; }},
    {"empty", [](const ColumnFacts& c) { return c.name.empty() && c.content.empty; },
     [](const ColumnFacts& /*c*/) { return false; }},
    {"a time", is_rising_time, has_risen_for_long},
    {"a counter", is_rising_counter, has_risen_for_long},
}};

// ---- The separator

/// A cell such as `1 2` or `1,` shows that the line was split at the wrong marks.
bool holds_unsplit_numbers(const Cell& cell) {
  if (!cell.is_word() || is_quoted(cell.raw)) {
    return false;
  }
  Names parts;
  boost::split(parts, cell.text, boost::is_any_of(" \t"), boost::token_compress_on);
  return all_of(parts, [](std::string_view part) {
    return parse_any_number(part.substr(0, part.find_last_not_of(",;|") + 1)).has_value();
  });
}

/// Of the separators, the one with the highest merit is chosen.
auto merit(const Sample& sample) {
  std::size_t numeric_bytes = 0;
  std::size_t regular_rows = 0;
  std::size_t other_rows = 0;
  bool fits_header = false;
  bool unsplit = false;
  for (const Row& row : sample.rows) {
    if (!sample.is_regular(row)) {
      fits_header |= regular_rows == 0 && !row.is_comment && row.cells.size() == sample.width;
      other_rows += regular_rows > 0 && !row.is_comment ? 1 : 0;
      continue;
    }
    unsplit |= regular_rows++ == 0 && any_of(row.cells, holds_unsplit_numbers);
    for (const Cell& cell : row.cells) {
      // A line that is not split at all must not pass as one number with commas or blanks in it.
      const bool whole_line = sample.width == 1 && cell.text.find_first_of(", ") != std::string_view::npos;
      numeric_bytes += cell.is_number() && !whole_line ? cell.text.size() : 0;
    }
  }
  // Blanks are also found within labels and dates, so they win only where no other mark makes a table.
  const bool makes_table =
      sample.separator != ' ' && sample.width > 1 && regular_rows > other_rows && (fits_header || !unsplit);
  return std::tuple(makes_table, makes_table && sample.separator == '\t', makes_table && fits_header,
                    numeric_bytes);
}

Sample choose_separator(std::string_view text, std::int64_t first_line, const InputSettings& settings) {
  Sample best = split_sample(text, settings.separator != 0 ? settings.separator : ',', first_line, settings);
  for (const char separator : settings.separator != 0 ? ""sv : "\t;| "sv) {
    if (text.find(separator) != std::string_view::npos) {
      Sample sample = split_sample(text, separator, first_line, settings);
      if (merit(sample) > merit(best)) {
        best = std::move(sample);
      }
    }
  }
  return best;
}

// ---- Formats that look like a table

bool is_libsvm_row(const Row& row) {
  const auto is_entry = [](const Cell& cell) {
    const std::size_t colon = cell.text.find(':');
    return colon != std::string_view::npos && parse_plain(cell.text.substr(colon + 1), '.') &&
           (cell.text.starts_with("qid:") || parse_plain(cell.text.substr(0, colon), '.'));
  };
  const auto end =
      std::ranges::find_if(row.cells, [](const Cell& cell) { return cell.text.starts_with('#'); });
  return end - row.cells.begin() > 1 && std::all_of(row.cells.begin() + 1, end, is_entry);
}

void refuse_sparse_formats(const std::string& file, std::string_view text, const InputSettings& settings) {
  const auto is_libsvm = [&] {
    const std::vector<Row> rows = split_sample(text, ' ', 1, settings).rows;
    return 2 * count_if(rows, is_libsvm_row) >
           count_if(rows, [](const Row& row) { return !row.is_comment && row.cells.size() > 1; });
  };
  if (boost::istarts_with(text, "%%MatrixMarket")) {
    throw Failure(Exit::bad_input, "{}: this is a Matrix Market file; save it as CSV or .npy", file);
  }
  if (settings.separator == 0 && text.find(':') != std::string_view::npos && is_libsvm()) {
    throw Failure(Exit::bad_input, "{}: this is a libsvm (svmlight) file; save it as CSV or .npy", file);
  }
}

// ---- A row of numbers that may name the columns

/// How such a row compares with those below it. Repeats of it do not count.
struct Contrast {
  std::size_t rows_below = 0;
  /// Rising or falling throughout, as years and wavelengths do.
  bool ordered = false;
  /// 0, 1, 2 and so on, as pandas names columns.
  bool counts = false;
  bool alone_ordered = false;
  bool alone_whole = false;
  /// Each value lies far outside its column.
  bool far = false;
};

Contrast contrast(const Sample& sample, std::size_t index) {
  const Row& top = sample.rows[index];
  const Values values = numbers_in(top);
  const auto in_order = rising(values) ? rising : falling;
  Contrast result{.ordered = values.size() > 1 && in_order(values), .alone_whole = all_whole(values)};
  result.counts = result.ordered && result.alone_whole && values.front() == 0 &&
                  values.back() + 1 == static_cast<double>(values.size());
  result.alone_ordered = result.ordered;
  Values lows(sample.width, HUGE_VAL);
  Values highs(sample.width, -HUGE_VAL);
  for (const Row& row : std::span(sample.rows).subspan(index + 1)) {
    if (const Values others = numbers_in(row); sample.is_regular(row) && others != values) {
      ++result.rows_below;
      result.alone_ordered &= !in_order(others);
      result.alone_whole &= !all_whole(others);
      for (std::size_t j = 0; j < sample.width; ++j) {
        lows[j] = row.cells[j].is_number() ? std::min(lows[j], row.cells[j].value) : lows[j];
        highs[j] = row.cells[j].is_number() ? std::max(highs[j], row.cells[j].value) : highs[j];
      }
    }
  }
  result.far = true;
  for (std::size_t j = 0; j < std::min(sample.width, top.cells.size()); ++j) {
    const double distance = std::max(lows[j] - top.cells[j].value, top.cells[j].value - highs[j]);
    result.far &= !top.cells[j].is_number() || distance > 2 * (highs[j] - lows[j]);
  }
  return result;
}

// ---- Rows: titles, the header, and where the data starts

class Guesser {
 public:
  Guesser(const std::string& file, const Sample& sample, const InputSettings& settings,
          const Expectation& expected)
      : file_(file),
        sample_(sample),
        rows_(sample.rows),
        settings_(settings),
        expected_(expected),
        contents_(sample.contents(0)) {}

  Layout guess() {
    const std::size_t clean = first_clean_row();
    if (settings_.header != false) {
      header_ = header_above(clean);
      header_ = header_ || !numbers_are_header(clean) ? header_ : clean;
    }
    for (first_data_ = header_ ? *header_ + 1 : 0; first_data_ < clean && !starts_data(rows_[first_data_]);) {
      ++first_data_;
    }
    if (first_data_ == rows_.size()) {
      throw Failure(Exit::bad_input, "{}: there are no rows below the header", file_);
    }
    if (!header_ && !settings_.header) {
      refuse_misfit_header();
      refuse_late_header();
    }
    contents_ = sample_.contents(first_data_);
    Layout layout;
    describe_columns(layout);
    describe_rows(layout);
    choose_decimal(layout);
    layout.settled = settled_ && has_enough_rows(layout);
    return layout;
  }

 private:
  struct Tally {
    std::size_t numbers = 0;
    std::size_t words = 0;
  };

  /// Over the columns that are not text.
  [[nodiscard]] Tally tally(const Row& row) const {
    Tally result;
    for (std::size_t j = 0; j < row.cells.size(); ++j) {
      if (row.cells.size() != sample_.width || !is_text(contents_[j])) {
        result.numbers += row.cells[j].is_number() ? 1 : 0;
        result.words += row.cells[j].is_word() ? 1 : 0;
      }
    }
    return result;
  }

  [[nodiscard]] bool is_wordy(const Row& row) const {
    return tally(row).words > 0 && tally(row).numbers == 0;
  }

  [[nodiscard]] std::size_t first_clean_row() const {
    const auto is_regular = [&](const Row& row) { return sample_.is_regular(row); };
    auto found =
        std::ranges::find_if(rows_, [&](const Row& row) { return is_regular(row) && tally(row).words == 0; });
    found = found != rows_.end() ? found : std::ranges::find_if(rows_, is_regular);
    return static_cast<std::size_t>(found - rows_.begin());
  }

  /// Word vectors begin with the numbers of words and of dimensions.
  [[nodiscard]] bool could_count_words(const Row& row) const {
    const Values values = numbers_in(row);
    return &row == rows_.data() && sample_.separator == ' ' && row.cells.size() == 2 && values.size() == 2 &&
           all_whole(values) && values[0] > 0 && values[1] > 0;
  }
  [[nodiscard]] bool counts_words(const Row& row) const {
    return could_count_words(row) && sample_.width > 2 &&
           row.cells[1].value + 1 == static_cast<double>(sample_.width);
  }

  /// Above the first clean row, titles and units are passed over, but a damaged row of data is not.
  [[nodiscard]] bool starts_data(const Row& row) const {
    const Tally found = tally(row);
    const bool full = row.cells.size() == sample_.width;
    if (row.is_comment || counts_words(row)) {
      return false;
    }
    return found.numbers > 0 ? full || found.words == 0 || header_ : full && found.words == 0;
  }

  /// R gives no heading to row names, which are text, quoted or distinct whole numbers.
  [[nodiscard]] bool has_row_names(std::size_t headings) const {
    const Values& values = contents_[0].numbers;
    const bool quoted =
        is_quoted(rows_[first_clean_row()].cells[0].raw) && !is_quoted(rows_[first_clean_row()].cells[1].raw);
    return quoted ||
           (headings > 1 &&
            (is_text(contents_[0]) ||
             (all_whole(values) && std::set(values.begin(), values.end()).size() == values.size())));
  }

  /// The row as one name for each column, and perhaps one for optional remarks; empty if it does not fit.
  [[nodiscard]] Names as_names(const Row& row) const {
    const std::size_t width = sample_.width;
    Names names;
    for (const Cell& cell : row.cells) {
      names.push_back(is_empty(cell.text) ? "" : without_formula_guard(as_name(cell.raw)));
    }
    if (names[0] == "#" && names.size() > width) {  // as NumPy writes it
      names.erase(names.begin());
    } else if (row.is_comment && names[0].starts_with("# ")) {
      names[0] = std::string(trimmed(names[0].substr(1)));
    }
    while (names.size() > width && names.back().empty()) {
      names.pop_back();
    }
    if (names.size() + 1 == width && contents_.back().empty) {
      names.emplace_back();
    } else if (names.size() + 1 == width && !row.is_comment && has_row_names(names.size())) {
      names.emplace(names.begin());
    }
    const bool fits =
        names.size() == width || (names.size() == width + 1 && is_among(names.back(), remark_words));
    return fits ? names : Names{};
  }

  /// How many distinct names the row offers; 0 for one that does not fit, or a title padded with empty cells.
  [[nodiscard]] std::size_t count_names(const Row& row) const {
    const Names names = as_names(row);
    std::set<std::string> distinct(names.begin(), names.end());
    distinct.erase("");
    for (std::size_t j = 1; j < sample_.width && !names.empty(); ++j) {
      if (distinct.size() <= 2 && !names[0].empty() && names[j].empty() && !contents_[j].numbers.empty()) {
        return 0;
      }
    }
    return distinct.size();
  }

  /// In the last run of wordy rows, the one with the most names. Of adjacent equals the first: units come
  /// below.
  [[nodiscard]] std::optional<std::size_t> header_above(std::size_t clean) const {
    std::optional<std::size_t> best;
    std::optional<std::size_t> mixed;
    bool run_ended = false;
    for (std::size_t i = 0; i < clean; ++i) {
      const Row& row = rows_[i];
      if (!is_wordy(row)) {
        run_ended |= !row.is_comment && row.has_number;
        const bool eligible =
            (!row.is_comment || settings_.header) && tally(row).words > 0 && count_names(row) > 0;
        mixed = !mixed && eligible ? i : mixed;
      } else if (!row.is_comment || !best || rows_[*best].is_comment) {
        if (!row.is_comment && std::exchange(run_ended, false)) {
          best = mixed = std::nullopt;
        }
        const bool may_be_units = best && sample_.separator != ' ' && !rows_[*best].is_comment &&
                                  row.begin.line == rows_[*best].end.line;
        const std::size_t needed = best ? count_names(rows_[*best]) + (may_be_units ? 1 : 0) : 1;
        best = count_names(row) >= needed ? i : best;
      }
    }
    if (!best && mixed && !settings_.header) {
      refuse_mixed_row(rows_[*mixed]);
    }
    return best ? best : mixed;
  }

  [[noreturn]] void refuse_mixed_row(const Row& row) const {
    std::size_t j = 0;
    while (j + 1 < row.cells.size() &&
           (!row.cells[j].is_word() || (j < sample_.width && is_text(contents_[j])))) {
      ++j;
    }
    throw Failure(
        Exit::bad_input,
        "{}: line {}, column {}: {} stands among numbers, so the line is either a header or a damaged "
        "row; give --header, or repair it",
        file_, row.begin.line, j + 1, quote(row.cells[j].text));
  }

  [[nodiscard]] bool holds_model_names(const Row& row) const {
    const Names names = as_names(row);
    const std::set<std::string> offered(names.begin(), names.end());
    return !expected_.names.empty() &&
           all_of(expected_.names, [&](const std::string& name) { return offered.contains(name); });
  }

  bool numbers_are_header(std::size_t index) {
    const Row& row = rows_[index];
    if (settings_.header || holds_model_names(row)) {
      return true;
    }
    const Values values = numbers_in(row);
    const Contrast found = contrast(sample_, index);
    if (!found.ordered || (!found.counts && expected_.is_typical && expected_.is_typical(values))) {
      return false;
    }
    const bool long_order =
        found.alone_ordered && (values.size() >= 8 || (found.counts && values.size() > 2));
    settled_ &= !(long_order || found.alone_whole || found.far);  // any further row may clear it
    if (found.rows_below == 0) {
      return false;
    }
    if (found.counts && (row.cells[0].text.empty() || (found.alone_whole && values.size() > 2))) {
      return true;
    }
    if (long_order || (found.alone_whole && found.counts) ||
        ((found.alone_whole || found.far) && found.rows_below > 3)) {
      throw Failure(
          Exit::bad_input,
          "{}: line {} holds {} numbers unlike the rows below, so it may name the columns; give --header "
          "or --no-header",
          file_, row.begin.line, rising(values) ? "rising" : "falling");
    }
    return false;
  }

  void refuse_misfit_header() const {
    if (first_data_ == 0 || sample_.separator == ' ') {
      return;
    }
    const Row& above = rows_[first_data_ - 1];
    const Row& data = rows_[first_data_];
    if (above.cells[0].text.starts_with('#') || above.cells.size() == sample_.width) {
      return;
    }
    if (above.cells.size() > 1 && none_of(above.cells, is_empty, &Cell::text)) {
      throw Failure(Exit::bad_input,
                    "{}: line {} has {} names, but line {} has {} cells; repair the header, or give "
                    "--skip-rows {}",
                    file_, above.begin.line, above.cells.size(), data.begin.line, data.cells.size(),
                    above.end.line - 1);
    }
    if (sample_.separator == ',' && data.cells.size() == 2 &&
        parse_number(fmt::format("{},{}", data.cells[0].raw, data.cells[1].raw), {',', false})) {
      throw Failure(
          Exit::bad_input,
          "{}: line {} is either two columns or one number with a decimal comma; give --no-header, or "
          "--separator ';' --decimal ,",
          file_, data.begin.line);
    }
  }

  /// Settings above a table can pass for its first rows.
  void refuse_late_header() const {
    for (const Row& row : std::span(rows_).subspan(first_data_)) {
      if (!row.cells[0].text.starts_with('#') && is_wordy(row) && count_names(row) > 1) {
        throw Failure(
            Exit::bad_input,
            "{}: line {} looks like a header, but numbers stand above it; if they are no samples, give "
            "--skip-rows {}",
            file_, row.begin.line, row.begin.line - 1);
      }
    }
  }

  void describe_columns(Layout& layout) {
    const Names names = header_ ? as_names(rows_[*header_]) : Names(sample_.width);
    std::vector<bool> certain;
    for (std::size_t j = 0; j < sample_.width; ++j) {
      const ColumnFacts facts{names[j], header_ && j == 0, contents_[j]};
      const auto* rule =
          std::ranges::find_if(column_rules, [&](const ColumnRule& r) { return r.applies(facts); });
      const bool is_feature = rule == column_rules.end();
      layout.columns.push_back(
          {names[j], is_feature ? "" : std::string(rule->objection), contents_[j].empty});
      certain.push_back(is_feature ? !contents_[j].numbers.empty()
                                   : rule->is_certain(facts) || (header_ && names[j].empty()));
    }
    if (names.size() > sample_.width) {
      layout.columns.push_back({names.back(), "text"});
    }
    layout.required_columns = sample_.width;
    while (layout.required_columns > 1 && layout.columns[layout.required_columns - 1].objection == "empty") {
      --layout.required_columns;
    }
    layout.selection = select_columns(file_, layout.columns, settings_, expected_);
    // Once a model has its number of features, one more would only be an error.
    const bool complete = std::ssize(layout.selection.features) == expected_.n_features;
    for (std::size_t j = 0; j < sample_.width; ++j) {
      settled_ &=
          certain[j] || layout.selection.dictated[j] || (complete && !layout.columns[j].objection.empty());
    }
  }

  void describe_rows(Layout& layout) {
    layout.separator = sample_.separator;
    layout.rows_seen = static_cast<std::size_t>(count_if(
        std::span(rows_).subspan(first_data_), [&](const Row& row) { return sample_.is_regular(row); }));
    // Rows of bare separators right under the header, or at the very top, belong to the data.
    layout.data = header_ ? rows_[first_data_ - 1].end : first_data_ > 0 ? rows_[first_data_].begin : Place{};
    for (std::size_t i = 0; i < first_data_; ++i) {
      if (i != header_) {
        Names cells(rows_[i].cells.size());
        std::ranges::transform(rows_[i].cells, cells.begin(), as_name, &Cell::raw);
        layout.selection.notes.push_back(
            fmt::format("line {} is not data: {}", rows_[i].begin.line, list(cells)));
      }
    }
    if (header_ && !sample_could_equal_header(layout)) {
      for (const Cell& cell : rows_[*header_].cells) {
        layout.header.emplace_back(cell.text);
      }
    }
    // In a list of words, "#" and "total" are words too. So is #2 under the label #1.
    const bool word_list = counts_words(rows_[0]);
    const bool hash_labels =
        contents_[0].words.size() > 1 &&
        all_of(contents_[0].words, [](const Cell* cell) { return cell->text.starts_with('#'); }) &&
        is_text(contents_[0]);
    layout.comments = !settings_.comments && (word_list || hash_labels) ? false : settings_.comments;
    layout.totals = settings_.totals == Totals::refuse && word_list ? Totals::use : settings_.totals;
    settled_ &= settings_.comments || !rows_[first_data_].cells[0].text.starts_with('#');
  }

  /// Under the header 1,2,3 a row of ratings may well be 1,2,3.
  bool sample_could_equal_header(const Layout& layout) {
    const Row& header = rows_[*header_];
    if (any_of(header.cells, &Cell::is_word)) {
      return false;
    }
    const Contrast found = contrast(sample_, *header_);
    settled_ &= expected_.is_typical || layout.rows_seen >= rows_to_settle;
    return !found.alone_whole &&
           (expected_.is_typical ? expected_.is_typical(numbers_in(header)) : !found.far);
  }

  void choose_decimal(Layout& layout) {
    DecimalVote vote;
    for (const Row& row : std::span(rows_).subspan(first_data_)) {
      for (const std::size_t j : layout.selection.features) {
        if (settings_.decimal == 0 && sample_.is_regular(row) && j < sample_.width) {
          vote.add(row.cells[j].text, row.begin.line, j);
        }
      }
    }
    layout.decimal = settings_.decimal != 0 ? settings_.decimal : vote.result(file_, sample_.separator);
    settled_ &= !vote.is_weak();
  }

  /// A line or two of settings above a table must not be taken for the table.
  [[nodiscard]] bool has_enough_rows(const Layout& layout) const {
    const bool exact_header = header_ && rows_[*header_].cells.size() == sample_.width;
    if (sample_.cut_in_quote || layout.rows_seen == 0) {
      return false;
    }
    if (header_ && holds_model_names(rows_[*header_]) &&
        (exact_header || layout.rows_seen > 1 || rows_[*header_].is_comment)) {
      return true;
    }
    const auto top = std::span(rows_).first(header_.value_or(first_data_));
    const auto body = std::span(rows_).subspan(first_data_);
    const bool titled = !all_of(top, &Row::is_comment);
    const bool labelled =
        any_of(contents_, [](const Content& c) { return !all_of(c.words, is_date_or_time); });
    if ((titled && labelled) ||
        !all_of(body, [&](const Row& row) { return row.is_comment || sample_.is_regular(row); })) {
      return false;
    }
    const bool vouched_for = exact_header ? sample_.width > 1 && !labelled : settings_.header == false;
    const bool one_will_do = (vouched_for || expected_.n_features > 0) && !could_count_words(body[0]);
    return layout.rows_seen >= (header_ && !exact_header ? rows_to_settle : one_will_do ? 1 : 2);
  }

  const std::string& file_;
  const Sample& sample_;
  const std::vector<Row>& rows_;
  const InputSettings& settings_;
  const Expectation& expected_;
  std::vector<Content> contents_;
  std::optional<std::size_t> header_;
  std::size_t first_data_ = 0;
  /// Cleared by each rule that further rows could overturn.
  bool settled_ = true;
};

}  // namespace

Layout guess_layout(const std::string& file, std::string_view text, std::int64_t first_line,
                    const InputSettings& settings, const Expectation& expected) {
  refuse_sparse_formats(file, text, settings);
  const Sample sample = choose_separator(text, first_line, settings);
  for (const Row& row : sample.rows) {
    if (row.cells.size() > max_columns) {
      throw Failure(Exit::bad_input, "{}: line {} has more than {} columns, which is the limit", file,
                    row.begin.line, max_columns);
    }
  }
  if (sample.width == 0) {
    throw Failure(
        Exit::bad_input,
        "{}: no rows of numbers were found at its start; check --separator, --decimal and --skip-rows", file);
  }
  Layout layout = Guesser(file, sample, settings, expected).guess();
  layout.data.line = std::max(layout.data.line, first_line);
  return layout;
}

// ---- The decimal mark

void DecimalVote::add(std::string_view number, std::int64_t line, std::size_t column) {
  const bool has_comma = number.find(',') != std::string_view::npos;
  // 1.234 and 1,234 say little: either mark may group thousands.
  const bool as_point = parse_number(number, {'.', true}).has_value();
  const bool as_comma = parse_number(number, {',', true}).has_value();
  points_ += as_point && !as_comma ? 1 : 0;
  commas_ += as_comma && !as_point ? 1 : 0;
  any_point_ |= as_point && number.find('.') != std::string_view::npos;
  if (as_point && as_comma && has_comma && doubt_.empty()) {
    doubt_ = fmt::format("line {}, column {}: the comma in {}", line, column + 1, quote(number));
  }
}

char DecimalVote::result(const std::string& file, char separator) const {
  if (commas_ > points_ || (!doubt_.empty() && !any_point_ && separator == ';')) {
    return ',';
  }
  if (!doubt_.empty() && !any_point_ && points_ == 0) {
    throw Failure(Exit::bad_input, "{}: {} could mark decimals or thousands; give --decimal , or --decimal .",
                  file, doubt_);
  }
  return any_point_ || points_ > 0 ? '.' : 0;
}

bool labels_a_total(std::string_view text) {
  return is_among(text.substr(0, text.find_last_not_of(" :") + 1), total_words);
}

}  // namespace streampca::cli
