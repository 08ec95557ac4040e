// A row is a line: labels, perhaps qid:N, then index:value for each entry, and perhaps a # comment.
#include "formats/lines.hpp"
#include "formats/records.hpp"
#include "formats/sparse_reader.hpp"

namespace streampca::cli {
namespace {

struct SplitLine {
  std::string_view label;
  std::string_view entries;
};

/// Empty for a line with no row.
std::optional<SplitLine> split_label(std::string_view line) {
  line = line.substr(0, line.find('#'));
  std::string_view rest = line;
  const std::string_view first = take_word(rest);
  if (first.empty()) {
    return std::nullopt;
  }
  return first.find(':') == absent ? SplitLine{first, rest} : SplitLine{{}, line};
}

/// Calls use(index, value's text) for each entry. Returns the first word that is none.
template <class Use>
std::string_view for_each_entry(std::string_view entries, Use use) {
  for (std::string_view word; !(word = take_word(entries)).empty();) {
    const std::size_t colon = word.find(':');
    if (const auto index = colon != absent ? parse_count(word.substr(0, colon)) : std::nullopt) {
      use(*index, word.substr(colon + 1));
    } else if (!word.starts_with("qid:")) {
      return word;
    }
  }
  return {};
}

/// False if the line is not libsvm's.
bool widen_range(IndexRange& range, std::string_view line) {
  const std::optional<SplitLine> split = split_label(line);
  const auto widen = [&](std::int64_t index, std::string_view /*value*/) {
    range = {range.has_zero || index == 0, std::max(range.highest, index)};
  };
  return !split || for_each_entry(split->entries, widen).empty();
}

/// Of all the command's inputs that can be read twice.
std::optional<IndexRange> range_in_files(const InputSettings& settings) {
  std::optional<IndexRange>& known = settings.scans->libsvm;
  if (known) {
    return known;
  }
  IndexRange range;
  bool any = false;
  for (const std::string& path : settings.scans->files) {
    any |= scan_file(path, settings, [&](ByteSource& source) {
      for (std::optional<Line> line; (line = peek_line(source)) && widen_range(range, line->text);) {
        source.consume(line->bytes);
      }
    });
  }
  return known = any ? std::optional(range) : std::nullopt;
}

IndexRange range_in_sample(ByteSource& source) {
  constexpr int most_lines = 500;
  IndexRange range;
  std::size_t from = 0;
  for (int count = 0; count < most_lines && from < max_line_bytes && !range.has_zero; ++count) {
    const std::optional<Line> line = peek_line(source, from);
    if (!line || !widen_range(range, line->text)) {
      break;
    }
    from += line->bytes;
  }
  return range;
}

class LibsvmReader : public SparseReader {
 public:
  LibsvmReader(ByteSource& source, std::int64_t line, const InputSettings& settings,
               const Expectation& expected)
      : SparseReader(source, settings, expected),
        entry_values_(name(), settings, expected),
        keeps_label_(!settings.keep.empty()) {
    line_ = line;
    if (keeps_label_ && settings.keep != Names{"label"}) {
      throw Failure(Exit::usage, "{}: of a libsvm file, only --keep label can be kept", name());
    }
    if (keeps_label_) {
      selection_.kept = {0};
      selection_.kept_names = settings.keep;
    }
    find_shape(settings, expected);
    selection_.notes = {
        fmt::format("libsvm, with {} features that count from {}", selection_.n_features, first_index_)};
  }

 private:
  void find_shape(const InputSettings& settings, const Expectation& expected) {
    const std::int64_t width = settings.dim > 0 ? settings.dim : expected.n_features;
    std::optional<std::int64_t> first = settings.first_index ? settings.first_index : expected.first_index;
    const std::optional<IndexRange> whole = width == 0 || !first ? range_in_files(settings) : std::nullopt;
    if (width == 0 && !whole) {
      throw Failure(Exit::bad_input,
                    "{}: libsvm text does not say how many features it has; give --dim, or a file", name());
    }
    if (!first) {
      const IndexRange range = whole ? *whole : range_in_sample(source_);
      // A fit may choose, but a finished model would silently get every feature wrong.
      if (expected.n_features > 0 && !range.has_zero && range.highest < width) {
        throw Failure(Exit::bad_input, "{}: its indices could count from 0 or from 1; give --first-index",
                      name());
      }
      first = range.has_zero ? 0 : 1;
    }
    selection_.first_index = first_index_ = *first;
    set_width(width > 0 ? width
                        : std::min(whole.value_or(IndexRange{}).highest - first_index_, INT64_MAX - 1) + 1);
  }

  void add_entry(std::int64_t index, std::string_view value) {
    if (index < first_index_ || index - first_index_ >= selection_.n_features) {
      throw Failure(Exit::bad_input, "{}: line {}: the index {} is not from {} to {}; fit with {}", name(),
                    line_, index, first_index_, first_index_ + selection_.n_features - 1,
                    index < first_index_ ? "--first-index 0" : "a larger --dim");
    }
    values_.push_back(entry_values_.read(value, line_));
    columns_.push_back(static_cast<std::int32_t>(index - first_index_));
  }

  bool read_row(bool waits) override {
    if (waits) {
      skip_line_feed(source_);
    }
    for (bool found = false; !found;) {
      const std::optional<Line> line = peek_line(source_, 0, waits);
      if (!line) {
        return false;
      }
      if (const std::optional<SplitLine> split = split_label(line->text)) {
        const auto add = [&](std::int64_t index, std::string_view value) { add_entry(index, value); };
        if (const std::string_view word = for_each_entry(split->entries, add); !word.empty()) {
          throw Failure(Exit::bad_input, "{}: line {}: {} is not index:value", name(), line_, quote(word));
        }
        if (!split->label.empty() && !std::ranges::all_of(split_list(split->label), is_number)) {
          throw Failure(Exit::bad_input,
                        "{}: line {}: the label {} is not a number; pass over a title with --skip-rows",
                        name(), line_, quote(split->label));
        }
        if (keeps_label_) {
          kept_.emplace_back(split->label);
        }
        found = true;
      }
      mid_line_ = line->bytes == line->text.size();
      line_ += mid_line_ ? 0 : 1;
      source_.consume(line->bytes);
    }
    return true;
  }

  static bool is_number(const std::string& text) { return parse_plain(text, '.').has_value(); }

  EntryValues entry_values_;
  bool keeps_label_;
  std::int64_t first_index_ = 1;
};

}  // namespace

std::unique_ptr<Reader> open_libsvm(ByteSource& source, std::int64_t line, const InputSettings& settings,
                                    const Expectation& expected) {
  return std::make_unique<LibsvmReader>(source, line, settings, expected);
}

}  // namespace streampca::cli
