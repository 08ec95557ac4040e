#include "formats/npy_header.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>

#include "failure.hpp"
#include "formats/records.hpp"

namespace streampca::cli {
namespace {

constexpr std::size_t max_header_bytes = 65'536;

/// What follows a key of the header's Python dictionary.
std::string_view value_of(std::string_view header, std::string_view key) {
  const std::size_t colon = header.find(':', header.find(key));
  return header.substr(std::min(header.find_first_not_of(": ", colon), header.size()));
}

void read_type(const std::string& file, std::string_view text, ArrayFormat& format) {
  constexpr std::array known{"f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "b1"};
  if (text.size() < 5 || text[4] != text[0] || !std::ranges::contains(known, text.substr(2, 2))) {
    throw Failure(Exit::bad_input, "{}: the array's type is {}; save it as plain floats or integers", file,
                  quote(text.substr(0, text.find(','))));
  }
  format.big_endian = text[1] == '>';
  format.kind = text[2];
  format.element_size = static_cast<std::size_t>(text[3] - '0');
}

void read_shape(const std::string& file, std::string_view text, ArrayFormat& format) {
  constexpr std::int64_t max_rows = std::int64_t{1} << 39;
  Names cells = split_list(text.starts_with('(') ? text.substr(1, text.find(')') - 1) : "");
  std::erase(cells, "");
  if (cells.size() < 2 || (cells.size() > 2 && format.column_major)) {
    throw Failure(Exit::bad_input, "{}: the array has {} dimensions; reshape it to rows by features", file,
                  cells.size());
  }
  format.columns = 1;
  for (const std::string& cell : cells) {
    std::int64_t size = -1;
    std::from_chars(cell.data(), cell.data() + cell.size(), size);
    if (size < 0 || size > max_rows) {
      throw Failure(Exit::bad_input, "{}: the .npy header is damaged: its shape holds {}", file, quote(cell));
    }
    if (format.rows) {
      format.columns = std::min(format.columns * static_cast<std::size_t>(size), max_columns + 1);
    }
    format.rows = format.rows.value_or(size);
  }
}

}  // namespace

ArrayFormat read_npy_header(ByteSource& source) {
  const auto require = [&](std::size_t size) {
    if (!source.require(size)) {
      throw Failure(Exit::bad_input, "{}: the .npy file is truncated within its header", source.name());
    }
  };
  require(12);
  const char version = source.window()[6];
  if (version < 1 || version > 3) {
    throw Failure(Exit::bad_input, "{}: .npy version {} is unknown", source.name(),
                  static_cast<int>(version));
  }
  const std::size_t start = version == 1 ? 10 : 12;
  std::uint32_t length = 0;
  std::memcpy(&length, source.window().data() + 8, start - 8);
  if (length > max_header_bytes) {
    throw Failure(Exit::bad_input, "{}: the .npy header has {} bytes; the limit is {}", source.name(), length,
                  max_header_bytes);
  }
  require(start + length);
  const std::string_view header = source.window().substr(start, length);
  const std::string_view order = value_of(header, "fortran_order");
  if (!order.starts_with("True") && !order.starts_with("False")) {
    throw Failure(Exit::bad_input, "{}: the .npy header is damaged: it gives no fortran_order",
                  source.name());
  }
  ArrayFormat format;
  format.column_major = order.starts_with("True");
  read_type(source.name(), value_of(header, "descr"), format);
  read_shape(source.name(), value_of(header, "shape"), format);
  source.consume(start + length);
  return format;
}

std::string npy_header(std::int64_t rows, Index columns) {
  using namespace std::string_literals;
  const std::string fields =
      fmt::format("{{'descr': '<f8', 'fortran_order': False, 'shape': ({}, {}), }}", rows, columns);
  return "\x93NUMPY\x01\x00\x76\x00"s + fmt::format("{:<117}\n", fields);  // 10 + 0x76 = 128 bytes
}

}  // namespace streampca::cli
