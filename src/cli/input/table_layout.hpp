#pragma once

#include "input/columns.hpp"
#include "input/dialect.hpp"

namespace streampca::cli {

/// Where a table's data starts, and what its columns hold.
struct TableLayout {
  std::vector<Column> columns;
  /// The index in the sample of the header, if there is one, and of the first row of data.
  std::optional<std::size_t> header;
  std::size_t first_data = 0;
};

/// Throws where the sample holds no data, or leaves the header in doubt.
TableLayout find_layout(const std::string& file, const Sample& sample, const InputSettings& settings);

}  // namespace streampca::cli
