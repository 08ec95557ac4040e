#include "formats/layout.hpp"

#include <algorithm>
#include <set>

#include "failure.hpp"
#include "formats/guesses.hpp"
#include "formats/records.hpp"

namespace streampca::cli {
namespace {

using std::ranges::all_of;
using std::ranges::any_of;

class LayoutFinder {
 public:
  LayoutFinder(const std::string& file, const Sample& sample, const InputSettings& settings,
               const Expectation& expected)
      : file_(file),
        sample_(sample),
        rows_(sample.rows),
        roles_(guess_roles(sample)),
        settings_(settings),
        expected_(expected) {}

  Layout find() {
    const std::size_t clean = first_clean_row();
    if (settings_.header != false) {
      header_ = header_above(clean);
      header_ = !header_ && numbers_are_header(clean) ? clean : header_;
    }
    for (first_data_ = header_ ? *header_ + 1 : 0;
         first_data_ < clean && !starts_data(roles_[first_data_]);) {
      ++first_data_;
    }
    if (first_data_ == rows_.size()) {
      refuse("there are no rows below the header");
    }
    if (!header_ && !settings_.header) {
      refuse_misfit_header();
      refuse_late_header();
      refuse_label_before_comma();
    }
    contents_ = sample_.contents(first_data_);
    place_data();
    choose_columns();
    choose_decimal();
    refuse_grouping();
    choose_rows_to_pass_over();
    layout_.settled = certain_ && layout_.rows_seen >= rows_needed();
    return std::move(layout_);
  }

 private:
  template <class... Parts>
  [[noreturn]] void refuse(fmt::format_string<Parts...> format, Parts&&... parts) const {
    throw Failure(Exit::bad_input, "{}: {}", file_, fmt::format(format, std::forward<Parts>(parts)...));
  }

  [[nodiscard]] std::size_t first_clean_row() const {
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      if (roles_[i] == Role::data && sample_.is_regular(rows_[i])) {
        return i;
      }
    }
    return static_cast<std::size_t>(
        std::ranges::find_if(rows_, [&](const Row& row) { return sample_.is_regular(row); }) - rows_.begin());
  }

  /// Titles and units are passed over, but a damaged row of data is not.
  [[nodiscard]] bool starts_data(Role role) const {
    return role == Role::data || role == Role::mixed || (role == Role::setting && header_);
  }

  [[nodiscard]] std::set<std::string> names_in(std::size_t index) const {
    const Names names = guess_names(rows_[index], sample_);
    std::set<std::string> distinct(names.begin(), names.end());
    distinct.erase("");
    return distinct;
  }

  [[nodiscard]] bool holds_model_names(std::size_t index) const {
    const std::set<std::string> names = names_in(index);
    return !expected_.names.empty() &&
           all_of(expected_.names, [&](const std::string& name) { return names.contains(name); });
  }

  /// The row of words with the most names. Of equals the later, unless it follows directly, as units do.
  [[nodiscard]] std::optional<std::size_t> best_names(std::size_t begin, std::size_t end) const {
    std::optional<std::size_t> best;
    for (std::size_t i = begin, most = 1; i < end; ++i) {
      const bool is_plain = best && !rows_[*best].is_comment;
      const bool may_be_units =
          is_plain && sample_.separator != ' ' && rows_[i].begin.line == rows_[*best].end.line;
      const bool eligible = roles_[i] == Role::words || (roles_[i] == Role::comment && !is_plain &&
                                                         (!rows_[i].has_number || settings_.header));
      if (eligible && names_in(i).size() >= most + (may_be_units ? 1 : 0)) {
        best = i;
        most = names_in(i).size();
      }
    }
    return best;
  }

  /// Only the last run of rows of words can hold the header: what stands above it is preamble.
  [[nodiscard]] std::optional<std::size_t> header_above(std::size_t clean) const {
    std::size_t begin = 0;
    for (std::size_t i = 0, after_numbers = 0; i < clean; ++i) {
      begin = roles_[i] == Role::words ? after_numbers : begin;
      after_numbers = roles_[i] != Role::words && roles_[i] != Role::comment && rows_[i].has_number
                          ? i + 1
                          : after_numbers;
    }
    if (const auto best = best_names(begin, clean)) {
      return best;
    }
    for (std::size_t i = begin; i < clean; ++i) {
      if ((roles_[i] == Role::mixed || roles_[i] == Role::setting) && !names_in(i).empty()) {
        if (!settings_.header && !holds_model_names(i)) {
          refuse_mixed_row(rows_[i]);
        }
        return i;
      }
    }
    return std::nullopt;
  }

  [[noreturn]] void refuse_mixed_row(const Row& row) const {
    std::size_t j = 0;
    while (j + 1 < row.cells.size() && (!row.cells[j].is_word() || sample_.is_label(row, j))) {
      ++j;
    }
    refuse(
        "line {}, column {}: {} stands among numbers, so the line is either a header or a damaged row; give "
        "--header, or repair it",
        row.begin.line, j + 1, quote(row.cells[j].text));
  }

  [[nodiscard]] bool is_typical(const Row& row) const {
    return expected_.is_typical && expected_.is_typical(row.numbers());
  }

  bool numbers_are_header(std::size_t index) {
    if (settings_.header || holds_model_names(index)) {
      return true;
    }
    const Likeness likeness = guess_likeness(sample_, index);
    if (likeness == Likeness::data || (is_typical(rows_[index]) && !rows_[index].counts_from_zero())) {
      return false;
    }
    certain_ = false;  // any further row may be like it
    if (likeness == Likeness::doubt) {
      refuse(
          "line {} holds rising or falling numbers unlike the rows below, so it may name the columns; give "
          "--header or --no-header",
          rows_[index].begin.line);
    }
    return likeness == Likeness::header;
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
    if (above.cells.size() > 1 && std::ranges::none_of(above.cells, is_empty, &Cell::text)) {
      refuse("line {} has {} names, but line {} has {} cells; repair the header, or give --skip-rows {}",
             above.begin.line, above.cells.size(), data.begin.line, data.cells.size(), above.end.line - 1);
    }
    if (sample_.separator == ',' && data.cells.size() == 2 &&
        parse_number(fmt::format("{},{}", data.cells[0].raw, data.cells[1].raw), {',', false})) {
      refuse(
          "line {} is either two columns or one number with a decimal comma; give --no-header, or "
          "--separator ';' --decimal ,",
          data.begin.line);
    }
  }

  /// Between blanks, `Plot 12,5` would be a label and 12.5.
  void refuse_label_before_comma() const {
    const Row& row = rows_[first_data_];
    const auto has_comma = [](const Cell& cell) { return cell.is_number() && cell.text.contains(','); };
    if (settings_.separator == 0 && sample_.separator == ' ' && row.numbers().size() == 1 &&
        any_of(row.cells, has_comma)) {
      refuse(
          "the comma in line {} could separate cells or mark decimals; give --separator , or --separator "
          "space",
          row.begin.line);
    }
  }

  /// Settings above a table can pass for its first rows.
  void refuse_late_header() const {
    for (std::size_t i = first_data_; i < rows_.size(); ++i) {
      if (roles_[i] == Role::words && !rows_[i].cells[0].text.starts_with('#') && names_in(i).size() > 1) {
        refuse(
            "line {} looks like a header, but numbers stand above it; if they are no samples, give "
            "--skip-rows {}",
            rows_[i].begin.line, rows_[i].begin.line - 1);
      }
    }
  }

  void place_data() {
    layout_.separator = sample_.separator;
    layout_.rows_seen = static_cast<std::size_t>(std::ranges::count_if(
        std::span(rows_).subspan(first_data_), [&](const Row& row) { return sample_.is_regular(row); }));
    // Rows of bare separators right under the header, or at the very top, belong to the data.
    layout_.data = header_           ? rows_[first_data_ - 1].end
                   : first_data_ > 0 ? rows_[first_data_].begin
                                     : sample_.begin;
  }

  void choose_columns() {
    const Names names = header_ ? guess_names(rows_[*header_], sample_) : Names{};
    std::vector<ColumnGuess> guesses;
    for (std::size_t j = 0; j < sample_.width; ++j) {
      const auto name = j < names.size() ? std::optional<std::string_view>(names[j]) : std::nullopt;
      guesses.push_back(guess_column(j, name, contents_));
      layout_.columns.push_back(
          {std::string(name.value_or("")), std::string(guesses[j].objection), contents_[j].empty});
      layout_.required_columns = guesses[j].objection == empty_column ? layout_.required_columns : j + 1;
    }
    if (names.size() > sample_.width) {
      layout_.columns.push_back({names.back(), "text"});
    }
    layout_.selection = select_columns(file_, layout_.columns, settings_, expected_);
    // Once a model has its number of features, any other choice would only be an error.
    const bool complete = std::ssize(layout_.selection.features) == expected_.n_features;
    for (std::size_t j = 0; j < sample_.width; ++j) {
      const bool is_guessed = !layout_.selection.dictated[j] && !complete;
      certain_ &= guesses[j].certain || !is_guessed;
      if (is_guessed && guesses[j].objection == column_with_units) {
        refuse(
            "column {} holds numbers with a unit, as in {}; move the unit to the header, or give --ignore {}",
            j + 1, quote(contents_[j].words[0]->text), j + 1);
      }
    }
  }

  void choose_decimal() {
    DecimalVote vote;
    for (const Row& row : std::span(rows_).subspan(first_data_)) {
      for (const std::size_t j : layout_.selection.features) {
        if (settings_.decimal == 0 && sample_.is_regular(row) && j < sample_.width) {
          vote.add(row.cells[j].text, row.begin.line, j);
        }
      }
    }
    layout_.decimal = settings_.decimal != 0 ? settings_.decimal : vote.result(file_, sample_.separator);
    certain_ &= !vote.is_weak();
  }

  /// Semicolons come from locales of both kinds. A model's input is not held up for this.
  void refuse_grouping() {
    if (sample_.separator != ';' || settings_.decimal != 0 || expected_.n_features > 0) {
      return;
    }
    for (const std::size_t j : layout_.selection.features) {
      std::vector<const Cell*> cells;
      for (const Row& row : std::span(rows_).subspan(first_data_)) {
        if (sample_.is_regular(row) && j < sample_.width && row.cells[j].is_number()) {
          cells.push_back(&row.cells[j]);
        }
      }
      const Grouping grouping = guess_grouping(cells);
      certain_ &= grouping == Grouping::none;
      if (grouping == Grouping::doubt) {
        refuse(
            "the marks in column {} could be for decimals or thousands; remove any for thousands, or give "
            "--decimal , or --decimal .",
            j + 1);
      }
    }
  }

  void choose_rows_to_pass_over() {
    for (std::size_t i = 0; i < first_data_; ++i) {
      Names cells(rows_[i].cells.size());
      std::ranges::transform(rows_[i].cells, cells.begin(), bare, &Cell::raw);
      if (i != header_) {
        layout_.selection.notes.push_back(
            fmt::format("line {} is not data: {}", rows_[i].begin.line, list(cells)));
      } else if (any_of(rows_[i].cells, &Cell::is_word) || !header_could_be_sample()) {
        layout_.header = cells;
      }
    }
    // In a list of words, "#" and "total" are words too. So is #2 under the label #1.
    const bool lists_words = roles_[0] == Role::word_count;
    const auto has_hash = [](const Cell* cell) { return cell->text.starts_with('#'); };
    const bool hash_labels = contents_[0].is_text() && all_of(contents_[0].words, has_hash);
    layout_.comments = !settings_.comments && (lists_words || hash_labels) ? false : settings_.comments;
    layout_.totals = settings_.totals == Totals::refuse && lists_words ? Totals::use : settings_.totals;
    certain_ &= !hash_labels || layout_.rows_seen >= rows_to_settle;
  }

  bool header_could_be_sample() {
    const bool by_rows = could_be_sample(sample_, *header_);
    certain_ &= by_rows || expected_.is_typical || layout_.rows_seen >= rows_to_settle;
    return by_rows;
  }

  /// So many rows of data show that this is the table, and not a few settings above it.
  [[nodiscard]] std::size_t rows_needed() const {
    constexpr std::size_t whole_sample = std::numeric_limits<std::size_t>::max();
    const bool exact_header = header_ && rows_[*header_].cells.size() == sample_.width;
    const bool titled = !all_of(std::span(rows_).first(header_.value_or(first_data_)), &Row::is_comment);
    const bool labelled = any_of(contents_, has_labels);
    const bool ragged = any_of(std::span(rows_).subspan(first_data_), [&](const Row& row) {
      return !row.is_comment && row.cells.size() != sample_.width;
    });
    const std::initializer_list<std::pair<bool, std::size_t>> first_that_holds{
        {sample_.cut_in_quote, whole_sample},
        {header_ && holds_model_names(*header_),
         exact_header || (header_ && rows_[*header_].is_comment) ? 1 : 2},
        {ragged || (titled && labelled), whole_sample},
        {header_ && !exact_header, rows_to_settle},
        {sample_.separator == ' ' && sample_.width == 2 && !header_ && !settings_.header,
         2},  // or a word count
        {expected_.n_features > 0 || settings_.header == false, 1},
        {exact_header && sample_.width > 1 && !labelled, 1},
        {true, 2}};
    return std::ranges::find(first_that_holds, true, &std::pair<bool, std::size_t>::first)->second;
  }

  const std::string& file_;
  const Sample& sample_;
  const std::vector<Row>& rows_;
  const std::vector<Role> roles_;
  const InputSettings& settings_;
  const Expectation& expected_;
  std::optional<std::size_t> header_;
  std::size_t first_data_ = 0;
  /// Of the rows of data.
  std::vector<Content> contents_;
  /// Cleared by each guess that further rows could overturn.
  bool certain_ = true;
  Layout layout_;
};

}  // namespace

Layout find_layout(const std::string& file, std::string_view text, std::int64_t first_line,
                   const InputSettings& settings, const Expectation& expected) {
  const Sample sample = guess_separator(text, first_line, settings);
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
  return LayoutFinder(file, sample, settings, expected).find();
}

}  // namespace streampca::cli
