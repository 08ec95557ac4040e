#pragma once

#include <optional>

#include "formats/byte_source.hpp"
#include "formats/settings.hpp"

namespace streampca::cli {

/// The shape and element type of a binary array.
struct ArrayFormat {
  /// 'f', 'i', 'u' or 'b' for booleans, and the size in bytes.
  char kind = 'f';
  std::size_t element_size = 8;
  bool big_endian = false;
  bool column_major = false;
  /// Unknown for raw data.
  std::optional<std::int64_t> rows;
  std::size_t columns = 0;
};

/// Consumes the header. Dimensions after the first are flattened into features.
ArrayFormat read_npy_header(ByteSource& source);

/// The header for rows of doubles. Its length does not depend on the shape, so it can be written last.
std::string npy_header(std::int64_t rows, Index columns);

}  // namespace streampca::cli
