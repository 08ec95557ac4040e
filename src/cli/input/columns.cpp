#include "input/columns.hpp"

#include <algorithm>
#include <charconv>
#include <unordered_map>

#include "failure.hpp"
#include "input/cells.hpp"

namespace streampca::cli {
namespace {

using Positions = std::vector<std::size_t>;

class Table {
 public:
  Table(const std::string& file, const std::vector<Column>& columns) : file_(file), columns_(columns) {
    for (std::size_t j = 0; j < columns.size(); ++j) {
      has_header_ = has_header_ || !columns[j].name.empty();
      by_name_[label(j)].push_back(j);
    }
  }

  [[nodiscard]] bool has_header() const { return has_header_; }
  [[nodiscard]] bool has(const std::string& name) const { return by_name_.contains(name); }

  [[nodiscard]] std::string label(std::size_t j) const {
    return columns_[j].name.empty() ? fmt::format("column {}", j + 1) : columns_[j].name;
  }

  [[nodiscard]] Names labels(const Positions& positions) const {
    Names names;
    for (const std::size_t j : positions) {
      names.push_back(label(j));
      if (!is_utf8(names.back())) {
        throw Failure(Exit::bad_input, "{}: the name of column {}, {}, is not UTF-8; save the file as UTF-8",
                      file_, j + 1, quote(names.back()));
      }
    }
    return names;
  }

  [[nodiscard]] std::size_t named(const std::string& name) const {
    if (!has(name)) {
      Positions all(columns_.size());
      std::ranges::generate(all, [j = std::size_t{0}]() mutable { return j++; });
      throw Failure(Exit::bad_input, "{}: there is no column {}; its {} columns are {}", file_, quote(name),
                    all.size(), list(labels(all)));
    }
    const Positions& found = by_name_.at(name);
    if (found.size() > 1) {
      throw Failure(Exit::bad_input,
                    "{}: columns {} and {} are both named {}; rename one, or --ignore both by position",
                    file_, found[0] + 1, found[1] + 1, quote(name));
    }
    return found[0];
  }

  /// Each item is a name or, failing that, a comma-separated list of names, positions and ranges.
  [[nodiscard]] Positions resolve(const Names& items) const {
    Positions positions;
    for (const std::string& item : items) {
      for (const std::string& part : has(item) ? Names{item} : split_record(item, ',', true).cells) {
        if (has(part) || !add_range(part, positions)) {
          positions.push_back(named(part));
        }
      }
    }
    return positions;
  }

 private:
  bool add_range(std::string_view text, Positions& positions) const {
    const char* end = text.data() + text.size();
    std::size_t first = 0;
    const char* next = std::from_chars(text.data(), end, first).ptr;
    std::size_t last = first;
    if (next != end && *next == '-') {
      next = std::from_chars(next + 1, end, last = columns_.size()).ptr;
    }
    if (next != end || text.empty()) {
      return false;
    }
    if (first < 1 || last < first || last > columns_.size()) {
      throw Failure(Exit::bad_input, "{}: there is no column {}; positions run from 1 to {}", file_, text,
                    columns_.size());
    }
    for (std::size_t j = first; j <= last; ++j) {
      positions.push_back(j - 1);
    }
    return true;
  }

  const std::string& file_;
  const std::vector<Column>& columns_;
  std::unordered_map<std::string, Positions> by_name_;
  bool has_header_ = false;
};

Positions by_model_names(const Table& table, const Expectation& expected) {
  Positions features;
  for (const std::string& name : expected.names) {
    if (expected.accepts_fewer && !table.has(name)) {
      break;
    }
    features.push_back(table.named(name));
  }
  return features;
}

/// The columns asked for, or else those that have no reason against them.
Positions by_settings(const Table& table, const InputSettings& settings, const Names& reasons) {
  Positions features = table.resolve(settings.columns);
  for (std::size_t j = 0; settings.columns.empty() && j < reasons.size(); ++j) {
    if (reasons[j].empty()) {
      features.push_back(j);
    }
  }
  std::erase_if(features, [&](std::size_t j) { return reasons[j] == "--ignore"; });
  return features;
}

void check_count(const std::string& file, const Table& table, const Positions& features,
                 const Expectation& expected) {
  const Index count = std::ssize(features);
  if (count == 0) {
    throw Failure(Exit::bad_input,
                  "{}: no column of numbers is left to use; check --columns, --ignore and --separator", file);
  }
  if (expected.n_features > 0 && count != expected.n_features &&
      !(expected.accepts_fewer && count < expected.n_features)) {
    throw Failure(Exit::bad_input,
                  "{}: it has {} features ({}), but the model has {}; choose with --columns or --ignore",
                  file, count, list(table.labels(features)), expected.n_features);
  }
}

}  // namespace

Selection select_columns(const std::string& file, const std::vector<Column>& columns,
                         const InputSettings& settings, const Expectation& expected) {
  const Table table(file, columns);
  Selection selection;
  selection.kept = table.resolve(settings.keep);
  Names reasons(columns.size());
  std::ranges::transform(columns, reasons.begin(), &Column::objection);
  for (const std::size_t j : selection.kept) {
    reasons[j] = "--keep";
  }
  for (const std::size_t j : table.resolve(settings.ignore)) {
    reasons[j] = "--ignore";
  }

  if (table.has_header()) {
    selection.features = by_model_names(table, expected);
  }
  if (selection.features.empty()) {
    selection.features = by_settings(table, settings, reasons);
  }
  check_count(file, table, selection.features, expected);

  std::vector<bool> used(columns.size());
  for (const std::size_t j : selection.features) {
    if (used[table.named(table.label(j))]) {
      throw Failure(Exit::usage, "--columns names column {} twice", j + 1);
    }
    used[j] = true;
  }
  const Names labels = table.labels(selection.features);
  selection.feature_names = table.has_header() ? labels : Names{};
  selection.kept_names = table.labels(selection.kept);
  const bool all_unnamed = !table.has_header() && labels.size() == columns.size();
  selection.notes = {all_unnamed ? fmt::format("using all {} columns", labels.size())
                                 : fmt::format("using {} columns: {}", labels.size(), list(labels))};
  std::string left_out;
  for (std::size_t j = 0; j < columns.size(); ++j) {
    if (!used[j] && !reasons[j].empty() && reasons[j] == columns[j].objection) {
      selection.labels.push_back(j);
    }
    if (!used[j]) {
      left_out += fmt::format("{}{} ({})", left_out.empty() ? "" : ", ", quote(table.label(j)),
                              reasons[j].empty() ? "not asked for" : reasons[j]);
    }
  }
  if (!left_out.empty()) {
    selection.notes.push_back("left out: " + left_out);
  }
  return selection;
}

}  // namespace streampca::cli
