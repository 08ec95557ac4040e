#pragma once

#include <memory>
#include <span>

#include <streampca/matrix_view.hpp>

#include "formats/columns.hpp"
#include "formats/input_file.hpp"
#include "formats/npy_header.hpp"

namespace streampca::cli {

/// How far an input has been read, and proof of what was read.
struct Position {
  std::uint64_t offset = 0;
  std::uint64_t digest = 0;
  /// The next line of text, or the next row of an array.
  std::int64_t line = 0;
  /// The last line had no line end, so text added to the file could change it.
  bool mid_line = false;
  /// The decimal mark of text, once a number has shown it.
  char decimal = 0;
};

/// Valid until the reader's next call.
struct Batch {
  MatrixView rows;
  /// The kept cells, row by row.
  std::span<const std::string> kept;
};

/// The rows that it gives depend on the bytes alone, and not on the pieces in which they arrive.
class Reader {
 public:
  explicit Reader(ByteSource& source) : source_(source) {}
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  virtual ~Reader() = default;

  [[nodiscard]] const std::string& name() const { return source_.name(); }
  [[nodiscard]] const Selection& selection() const { return selection_; }

  /// The rows that have arrived, at most `max_rows`; none at the end.
  virtual Batch next(Index max_rows) = 0;

  /// Called when the library refuses the last batch: throws an error with the place in the file, if it can.
  virtual void explain_refusal() const {}

  /// The input ended before its layout was certain, so more rows could change the choice of columns.
  [[nodiscard]] virtual bool layout_may_change() const { return false; }

  [[nodiscard]] Position position() const {
    return {source_.offset(), source_.digest(), line_, mid_line_, decimal_};
  }

  /// Moves on to where an earlier run stopped. False if what lies before that has changed.
  bool skip_to(const Position& position);

 protected:
  ByteSource& source_;
  Selection selection_;
  std::int64_t line_ = 1;
  bool mid_line_ = false;
  char decimal_ = 0;
};

/// Chooses the format by the first bytes. `file`, if given, allows column-major arrays.
std::unique_ptr<Reader> open_reader(ByteSource& source, InputFile* file, const InputSettings& settings,
                                    const Expectation& expected);

/// Null, with nothing consumed, if the text is libsvm's and not a table. `line` is the number of its next
/// line.
std::unique_ptr<Reader> open_text(ByteSource& source, std::int64_t line, const InputSettings& settings,
                                  const Expectation& expected);
std::unique_ptr<Reader> open_binary(ByteSource& source, InputFile* file, const InputSettings& settings,
                                    const Expectation& expected);

/// For bytes that are rows of this format. `names` may be empty.
std::unique_ptr<Reader> open_array(ByteSource& source, const ArrayFormat& format, const Names& names,
                                   const InputSettings& settings, const Expectation& expected);
std::unique_ptr<Reader> open_hdf5(ByteSource& source, const std::string& path, const InputSettings& settings,
                                  const Expectation& expected);

/// Why the library would refuse the value, with the remedy; empty if it would not.
std::string_view complaint_about(double value, bool accepts_gaps);

}  // namespace streampca::cli
