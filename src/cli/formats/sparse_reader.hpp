#pragma once

#include "formats/numbers.hpp"
#include "formats/reader.hpp"

namespace streampca::cli {

/// The components are dense, so they bound the width.
inline constexpr std::int64_t max_sparse_columns = std::int64_t{1} << 24;

/// Reads the value of an entry.
class EntryValues {
 public:
  EntryValues(std::string file, const InputSettings& settings, const Expectation& expected)
      : file_(std::move(file)), gaps_(settings.na_values), accepts_gaps_(expected.accepts_gaps) {}

  /// Throws unless the library would take it.
  [[nodiscard]] double read(std::string_view word, std::int64_t line) const;

 private:
  std::string file_;
  Gaps gaps_;
  bool accepts_gaps_;
};

/// What the readers of sparse formats share: a batch that grows row by row.
class SparseReader : public Reader {
 public:
  Batch next(Index max_rows) final;

 protected:
  SparseReader(ByteSource& source, const InputSettings& settings, const Expectation& expected);

  /// Throws if it is past a limit, or not the model's.
  void set_width(std::int64_t width);
  /// Adds the next row's entries. False at the end, and also, unless `waits`, if the row has not all arrived.
  virtual bool read_row(bool waits) = 0;

  std::vector<std::int32_t> columns_;
  std::vector<double> values_;
  Names kept_;

 private:
  Expectation expected_;
  std::vector<std::int64_t> starts_;
  std::vector<double> dense_;
};

/// `line` is the number of the source's next line.
std::unique_ptr<Reader> open_libsvm(ByteSource& source, std::int64_t line, const InputSettings& settings,
                                    const Expectation& expected);

bool is_matrix_market(ByteSource& source);
std::unique_ptr<Reader> open_matrix_market(ByteSource& source, std::int64_t line, const std::string& path,
                                           const InputSettings& settings, const Expectation& expected);

}  // namespace streampca::cli
