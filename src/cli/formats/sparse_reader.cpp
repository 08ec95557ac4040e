#include "formats/sparse_reader.hpp"

#include <cmath>

#include "failure.hpp"

namespace streampca::cli {

double EntryValues::read(std::string_view word, std::int64_t line) const {
  const std::optional<double> number = parse_plain(word, '.');
  if (!number && (word.empty() || !gaps_.has_word(word))) {
    throw Failure(Exit::bad_input, "{}: line {}: {} is not a number", file_, line, quote(word));
  }
  const double value = number && !gaps_.has_number(*number) ? *number : std::nan("");
  if (const std::string_view complaint = complaint_about(value, accepts_gaps_); !complaint.empty()) {
    throw Failure(Exit::bad_input, "{}: line {}: {} {}", file_, line, quote(word), complaint);
  }
  return value;
}

SparseReader::SparseReader(ByteSource& source, const InputSettings& settings, const Expectation& expected)
    : Reader(source), expected_(expected) {
  if (!settings.columns.empty() || !settings.ignore.empty()) {
    throw Failure(Exit::usage, "{}: --columns and --ignore do not apply to a sparse file", name());
  }
}

void SparseReader::set_width(std::int64_t width) {
  if (width < 1 || width > max_sparse_columns) {
    throw Failure(Exit::bad_input,
                  "{}: it has {} features; a sparse file must have from 1 to {}, which is the limit", name(),
                  width, max_sparse_columns);
  }
  if (expected_.n_features > 0 && width != expected_.n_features) {
    throw Failure(Exit::bad_input, "{}: it has {} features, but the model has {}", name(), width,
                  expected_.n_features);
  }
  if (expected_.most_sparse_features && width > *expected_.most_sparse_features) {
    throw Failure(
        Exit::bad_input,
        "{}: it has {} features, and the limit for these options is {}; give a small -k, and leave the "
        "solver to be chosen",
        name(), width, *expected_.most_sparse_features);
  }
  selection_.n_features = width;
}

Batch SparseReader::next(Index max_rows) {
  constexpr Index most_entries = Index{1} << 16;
  const Index width = selection_.n_features;
  max_rows =
      std::min(max_rows, expected_.accepts_sparse ? most_entries : std::max<Index>(most_entries / width, 1));
  starts_.assign(1, 0);
  columns_.clear();
  values_.clear();
  kept_.clear();
  for (Index rows = 0; rows < max_rows && starts_.back() < most_entries; ++rows) {
    try {
      if (!read_row(rows == 0)) {
        break;
      }
    } catch (const Failure&) {
      if (rows == 0) {
        throw;
      }
      break;  // the good rows are handed over first
    }
    starts_.push_back(std::ssize(values_));
  }
  const Index rows = std::ssize(starts_) - 1;
  if (expected_.accepts_sparse) {
    return {MatrixView::csr(rows, width, starts_.data(), columns_.data(), values_.data()), kept_};
  }
  dense_.assign(static_cast<std::size_t>(rows * width), 0);
  for (Index i = 0; i < rows; ++i) {
    for (Index entry = starts_.begin()[i]; entry < starts_.begin()[i + 1]; ++entry) {
      dense_.begin()[i * width + columns_.begin()[entry]] += values_.begin()[entry];
    }
  }
  return {MatrixView::row_major(dense_.data(), rows, width), kept_};
}

}  // namespace streampca::cli
