#include "formats/columns.hpp"

#include <algorithm>
#include <charconv>
#include <unordered_map>

#include "failure.hpp"
#include "formats/records.hpp"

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
      Names all(columns_.size());
      std::ranges::generate(all, [&, j = std::size_t{0}]() mutable { return label(j++); });
      throw Failure(Exit::bad_input, "{}: there is no column {}; its {} columns are {}", file_, quote(name),
                    all.size(), list(all));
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
      for (const std::string& part : has(item) ? Names{item} : split_list(item)) {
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

/// Flags that ask a finished model for other columns than its own are obeyed or refused, never passed over.
Positions for_named_model(const std::string& file, const Table& table, const InputSettings& settings,
                          const Names& reasons, const Expectation& expected) {
  if (settings.columns.empty()) {
    Positions features = by_model_names(table, expected);
    for (const std::size_t j : table.resolve(settings.ignore)) {
      if (std::ranges::contains(features, j)) {
        throw Failure(Exit::bad_input,
                      "{}: --ignore names {}, which the model needs; name others with --columns", file,
                      quote(table.label(j)));
      }
    }
    return features;
  }
  Positions asked = by_settings(table, settings, reasons);
  std::unordered_map<std::string, std::size_t> places;
  for (std::size_t i = 0; i < asked.size(); ++i) {
    places[table.label(asked[i])] = i;
  }
  Positions by_name;
  for (std::size_t i = 0; i < expected.names.size() && places.contains(expected.names[i]); ++i) {
    by_name.push_back(asked[places[expected.names[i]]]);
  }
  if (by_name.size() == std::min(expected.names.size(), asked.size())) {
    return by_name;
  }
  for (std::size_t i = 0; i < expected.names.size(); ++i) {
    if (const auto found = places.find(expected.names[i]); found != places.end() && found->second != i) {
      throw Failure(Exit::bad_input, "{}: --columns has {} in place {}, but the model has it in place {}",
                    file, quote(found->first), found->second + 1, i + 1);
    }
  }
  return asked;
}

Names describe(const Table& table, const Positions& features, const Names& reasons) {
  const bool all_unnamed = !table.has_header() && features.size() == reasons.size();
  Names notes{all_unnamed
                  ? fmt::format("using all {} columns", features.size())
                  : fmt::format("using {} columns: {}", features.size(), list(table.labels(features)))};
  std::vector<bool> used(reasons.size());
  for (const std::size_t j : features) {
    used[j] = true;
  }
  std::string left_out;
  for (std::size_t j = 0; j < reasons.size(); ++j) {
    if (!used[j]) {
      left_out += fmt::format("{}{} ({})", left_out.empty() ? "" : ", ", quote(table.label(j)),
                              reasons[j].empty() ? "not asked for" : reasons[j]);
    }
  }
  if (!left_out.empty()) {
    notes.push_back("left out: " + left_out);
  }
  return notes;
}

void refuse_repeats(const Table& table, const Positions& features, std::size_t width) {
  std::vector<bool> used(width);
  for (const std::size_t j : features) {
    if (used[table.named(table.label(j))]) {
      throw Failure(Exit::usage, "--columns names column {} twice", j + 1);
    }
    used[j] = true;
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

  if (table.has_header() && !expected.names.empty()) {
    selection.features = expected.answers_rows ? for_named_model(file, table, settings, reasons, expected)
                                               : by_model_names(table, expected);
  }
  const bool all_dictated = !selection.features.empty() || !settings.columns.empty();
  if (selection.features.empty()) {
    selection.features = by_settings(table, settings, reasons);
  }
  check_count(file, table, selection.features, expected);
  refuse_repeats(table, selection.features, columns.size());

  for (std::size_t j = 0; j < columns.size(); ++j) {
    selection.dictated.push_back(all_dictated || reasons[j] != columns[j].objection);
  }
  selection.n_features = std::ssize(selection.features);
  selection.feature_names = table.has_header() ? table.labels(selection.features) : Names{};
  selection.kept_names = table.labels(selection.kept);
  selection.notes = describe(table, selection.features, reasons);
  return selection;
}

}  // namespace streampca::cli
