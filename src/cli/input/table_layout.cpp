#include "input/table_layout.hpp"

#include <algorithm>
#include <array>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <cmath>
#include <map>
#include <set>
#include <span>

#include "failure.hpp"

namespace streampca::cli {
namespace {

struct Tally {
  std::size_t numbers = 0;
  std::size_t words = 0;
};

bool all_whole(const std::vector<double>& values) {
  return std::ranges::all_of(values, [](double value) { return value == std::floor(value); });
}

bool rising(const std::vector<double>& values) {
  return std::ranges::adjacent_find(values, std::greater_equal()) == values.end();
}

class LayoutFinder {
 public:
  LayoutFinder(const std::string& file, const Sample& sample)
      : file_(file), sample_(sample), rows_(sample.rows) {
    std::map<std::size_t, std::size_t> widths;
    for (const SampleRow& row : rows_) {
      if (row.cells.size() > max_columns) {
        throw Failure(Exit::bad_input, "{}: line {} has more than {} columns, which is the limit", file,
                      row.line, max_columns);
      }
      const std::size_t votes = widths[row.cells.size()] += has_number(row) ? 2 : 1;
      width_ = has_number(row) && votes >= widths[width_] ? row.cells.size() : width_;
    }
    if (width_ == 0) {
      throw Failure(
          Exit::bad_input,
          "{}: no rows of numbers were found at its start; check --separator, --decimal and --skip-rows",
          file);
    }
    classify_columns(0);
  }

  TableLayout find(std::optional<bool> header) {
    TableLayout layout;
    const std::size_t anchor = first_clean_row();
    if (header.value_or(true)) {
      layout.header = best_header_before(anchor, header.has_value());
      if (!layout.header && (header.has_value() || numbers_are_header(anchor))) {
        layout.header = anchor;
      }
    }
    // Between the header and the data only a line of units is passed over; above both, any title.
    layout.first_data = layout.header ? *layout.header + 1 : 0;
    for (; layout.first_data < anchor; ++layout.first_data) {
      const SampleRow& row = rows_[layout.first_data];
      const Tally found = tally(row);
      if (!is_comment(row.cells, width_) &&
          (found.words == 0 || (found.numbers > 0 && (layout.header || row.cells.size() == width_)))) {
        if (found.numbers > 0 || row.cells.size() == width_) {
          break;
        }
      }
    }
    if (layout.first_data == rows_.size()) {
      throw Failure(Exit::bad_input, "{}: there are no rows below the header", file_);
    }
    if (!layout.header && !header.has_value() && layout.first_data > 0) {
      refuse_misfit_header(rows_[layout.first_data - 1], rows_[layout.first_data]);
    }
    classify_columns(layout.first_data);
    describe_columns(layout);
    return layout;
  }

 private:
  [[nodiscard]] std::optional<double> number(const std::string& cell) const {
    return parse_number(cell, sample_.style);
  }
  [[nodiscard]] bool has_number(const SampleRow& row) const {
    return std::ranges::any_of(row.cells, [&](const std::string& cell) { return number(cell).has_value(); });
  }

  void count(const std::string& cell, Tally& tally) const {
    // A number in another style makes its column numeric too, so that it is refused and not left out.
    const bool numeric = number(cell) || parse_number(cell, {'.', true}) || parse_number(cell, {',', true});
    tally.numbers += numeric ? 1 : 0;
    tally.words += !numeric && !is_gap(cell) ? 1 : 0;
  }

  /// A column is text if it has words and hardly any numbers. Otherwise a word in it is an error.
  void classify_columns(std::size_t first) {
    std::vector<Tally> tallies(width_);
    for (std::size_t i = first; i < rows_.size(); ++i) {
      for (std::size_t j = 0, width = rows_[i].cells.size() == width_ && has_number(rows_[i]) ? width_ : 0;
           j < width; ++j) {
        count(rows_[i].cells[j], tallies[j]);
      }
    }
    is_text_.resize(width_);
    std::ranges::transform(tallies, is_text_.begin(),
                           [](const Tally& t) { return t.words > 10 * t.numbers; });
  }

  /// Over the columns that are not text.
  [[nodiscard]] Tally tally(const SampleRow& row) const {
    Tally result;
    for (std::size_t j = 0; j < row.cells.size(); ++j) {
      if (row.cells.size() != width_ || !is_text_[j]) {
        count(row.cells[j], result);
      }
    }
    return result;
  }

  [[nodiscard]] std::size_t first_clean_row() const {
    const auto is_data = [&](const SampleRow& row) { return row.cells.size() == width_ && has_number(row); };
    auto found = std::ranges::find_if(
        rows_, [&](const SampleRow& row) { return is_data(row) && tally(row).words == 0; });
    found = found != rows_.end() ? found : std::ranges::find_if(rows_, is_data);
    return static_cast<std::size_t>(found - rows_.begin());
  }

  [[nodiscard]] bool column_is_empty(std::size_t j, std::size_t first) const {
    return std::all_of(rows_.begin() + static_cast<Index>(first), rows_.end(), [&](const SampleRow& row) {
      return row.cells.size() != width_ || row.cells[j].empty();
    });
  }

  /// The row as one name for each column; empty if it does not fit.
  [[nodiscard]] Names as_names(std::size_t index) const {
    Names names = rows_[index].cells;
    if (names[0] == "#" && names.size() > width_) {  // as NumPy writes it
      names.erase(names.begin());
    } else if (names[0].starts_with("# ")) {
      names[0] = boost::trim_left_copy(names[0].substr(1));
    }
    while (names.size() > width_ && names.back().empty()) {
      names.pop_back();
    }
    if (names.size() + 1 == width_ && column_is_empty(width_ - 1, index + 1)) {
      names.emplace_back();
    } else if (names.size() + 1 == width_ && names.size() > 1 && (is_text_[0] || counts_rows(index + 1))) {
      names.emplace(names.begin());  // R gives row names no heading
    }
    std::ranges::transform(names, names.begin(), without_formula_guard);
    return names.size() == width_ ? names : Names{};
  }

  /// The row of words with the most distinct names. Of equals, the first of the last run: units come below.
  [[nodiscard]] std::optional<std::size_t> best_header_before(std::size_t anchor, bool insisted) const {
    std::optional<std::size_t> best;
    std::size_t best_count = 0;
    for (std::size_t i = 0; i < anchor; ++i) {
      const Names names = as_names(i);
      std::set<std::string> distinct(names.begin(), names.end());
      distinct.erase("");
      const bool wordy = tally(rows_[i]).words > 0 && (tally(rows_[i]).numbers == 0 || !best);
      const bool padded_title = distinct.size() == 1 && width_ > 2 && !names[0].empty() && names[1].empty();
      const bool could_be_units = best && sample_.separator != ' ' &&
                                  rows_[i].line == rows_[*best].line + 1 && tally(rows_[*best]).numbers == 0;
      if (wordy && !padded_title && !names.empty() &&
          distinct.size() >= best_count + (could_be_units ? 1 : 0)) {
        best = i;
        best_count = distinct.size();
      }
    }
    if (best && !insisted && tally(rows_[*best]).numbers > 0) {
      const Names& cells = rows_[*best].cells;
      std::size_t j = 0;
      while (j + 1 < cells.size() && (number(cells[j]) || is_gap(cells[j]) || (j < width_ && is_text_[j]))) {
        ++j;
      }
      throw Failure(
          Exit::bad_input,
          "{}: line {}, column {}: {} stands among numbers, so the line is either a header or a damaged row; "
          "give --header, or repair it",
          file_, rows_[*best].line, j + 1, quote(cells[j]));
    }
    return best;
  }

  [[nodiscard]] std::vector<double> numbers_in(const SampleRow& row) const {
    std::vector<double> values;
    for (const std::string& cell : row.cells) {
      if (const auto value = number(cell)) {
        values.push_back(*value);
      }
    }
    return values;
  }

  /// pandas names columns 0, 1, 2. Other rising numbers, such as years or wavelengths, may be names too.
  [[nodiscard]] bool numbers_are_header(std::size_t anchor) const {
    const std::vector<double> values = numbers_in(rows_[anchor]);
    if (values.size() < 2 || !rising(values) || anchor + 1 == rows_.size()) {
      return false;
    }
    const auto below = std::span(rows_).subspan(anchor + 1);
    const bool others_whole =
        std::ranges::any_of(below, [&](const SampleRow& row) { return all_whole(numbers_in(row)); });
    const bool others_rise =
        std::ranges::any_of(below, [&](const SampleRow& row) { return rising(numbers_in(row)); });
    const bool counts =
        all_whole(values) && values.front() == 0 && values.back() + 1 == static_cast<double>(values.size());
    if (counts && (rows_[anchor].cells[0].empty() || (!others_whole && values.size() > 2))) {
      return true;
    }
    const bool stands_out = (all_whole(values) && !others_whole && (counts || below.size() > 3)) ||
                            (!others_rise && (values.size() >= 8 || (counts && values.size() > 2)));
    if (stands_out) {
      throw Failure(Exit::bad_input,
                    "{}: line {} holds rising numbers unlike the rows below, so it may name the columns; "
                    "give --header or --no-header",
                    file_, rows_[anchor].line);
    }
    return false;
  }

  void refuse_misfit_header(const SampleRow& above, const SampleRow& data) const {
    if (above.cells[0].starts_with('#') || above.cells.size() == width_ || sample_.separator == ' ') {
      return;
    }
    if (above.cells.size() > 1 && std::ranges::none_of(above.cells, &std::string::empty)) {
      throw Failure(Exit::bad_input,
                    "{}: line {} has {} names, but line {} has {} cells; repair the header, or pass it with "
                    "--skip-rows",
                    file_, above.line, above.cells.size(), data.line, data.cells.size());
    }
    if (sample_.separator == ',' && width_ == 2 && data.cells.size() == 2 &&
        parse_number(data.cells[0] + "," + data.cells[1], {',', false})) {
      throw Failure(Exit::bad_input,
                    "{}: line {} is either two columns or one number with a decimal comma; give --no-header, "
                    "or --separator ';'",
                    file_, data.line);
    }
  }

  [[nodiscard]] std::vector<double> column_values(std::size_t j, std::size_t first) const {
    std::vector<double> values;
    for (std::size_t i = first; i < rows_.size(); ++i) {
      if (const auto value = rows_[i].cells.size() == width_ ? number(rows_[i].cells[j]) : std::nullopt) {
        values.push_back(*value);
      }
    }
    return values;
  }

  [[nodiscard]] bool counts_rows(std::size_t first) const {
    const std::vector<double> values = column_values(0, first);
    return all_whole(values) && rising(values);
  }

  [[nodiscard]] std::string objection(const TableLayout& layout, std::size_t j,
                                      const std::string& name) const {
    constexpr std::array time_names{"time", "timestamp", "date", "datetime", "epoch"};
    if (is_text_[j]) {
      return "text";
    }
    if (layout.header && j == 0 && (name.empty() || name == "Unnamed: 0")) {
      return "a row index";
    }
    const bool named_time =
        std::ranges::any_of(time_names, [&](const char* word) { return boost::iequals(name, word); });
    return named_time && std::ranges::is_sorted(column_values(j, layout.first_data)) ? "a time" : "";
  }

  void describe_columns(TableLayout& layout) const {
    Names names = layout.header ? as_names(*layout.header) : Names{};
    names.resize(width_);
    for (std::size_t j = 0; j < width_; ++j) {
      layout.columns.push_back({names[j], objection(layout, j, names[j])});
    }
    for (std::size_t j = width_ - 1; j > 0 && names[j].empty() && column_is_empty(j, layout.first_data);
         --j) {
      layout.columns[j].objection = "empty";
    }
  }

  const std::string& file_;
  const Sample& sample_;
  const std::vector<SampleRow>& rows_;
  /// The commonest number of cells in a row that has numbers.
  std::size_t width_ = 0;
  std::vector<char> is_text_;
};

}  // namespace

TableLayout find_layout(const std::string& file, const Sample& sample, const InputSettings& settings) {
  return LayoutFinder(file, sample).find(settings.header);
}

}  // namespace streampca::cli
