#include "input/reader.hpp"

#include <cmath>

#include "input/cells.hpp"

namespace streampca::cli {

bool Reader::resume(const Position& position) {
  if (position.offset < source_.offset() || !source_.skip(position.offset - source_.offset()) ||
      source_.digest() != position.digest) {
    return false;
  }
  line_ = position.line;
  mid_line_ = position.mid_line;
  return !mid_line_ || !source_.require(1) || line_end_length(source_.window()) > 0;
}

std::unique_ptr<Reader> open_reader(ByteSource source, InputFile* file, const InputSettings& settings,
                                    const Expectation& expected) {
  if (!settings.raw_type.empty() || (source.require(1) && source.window()[0] == '\x93' && source.require(6) &&
                                     source.window().starts_with("\x93NUMPY"))) {
    return open_binary(std::move(source), file, settings, expected);
  }
  return open_text(std::move(source), settings, expected);
}

std::unique_ptr<Reader> open_reader(const std::string& path, InputFile& file, const InputSettings& settings,
                                    const Expectation& expected) {
  ByteSource source(path == "-" ? "standard input" : path,
                    [&file](char* out, std::size_t size) { return file.read(out, size); });
  Expectation adapted = expected;
  adapted.live = expected.live && !file.size();
  adapted.stalled = [&file] { return !file.wait(500); };
  return open_reader(std::move(source), &file, settings, adapted);
}

std::string_view complaint_about(double value, bool accepts_gaps) {
  if (std::isnan(value)) {
    return accepts_gaps ? ""
                        : "is a gap; fit with --missing skip_row or --missing impute, or --ignore the column";
  }
  return std::abs(value) > max_magnitude
             ? "is out of range; values must be finite and at most 1e100 in magnitude"
             : "";
}

}  // namespace streampca::cli
