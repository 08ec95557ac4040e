#pragma once

#include <vector>

#include "input/cells.hpp"
#include "input/settings.hpp"

namespace streampca::cli {

/// A record near the start of a file, and where it begins.
struct SampleRow {
  Names cells;
  std::size_t offset = 0;
  std::int64_t line = 0;
};

/// The first records of a file that are not blank, split as the file seems to mean.
struct Sample {
  char separator = ',';
  NumberStyle style;
  std::vector<SampleRow> rows;
  /// It is as long as a sample gets.
  bool full = false;
};

/// Chooses the separator under which most of the text reads as numbers, and then the decimal mark.
Sample take_sample(const std::string& file, std::string_view text, bool ended, std::int64_t first_line,
                   const InputSettings& settings);

}  // namespace streampca::cli
