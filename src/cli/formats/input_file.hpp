#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "formats/byte_source.hpp"

namespace streampca::cli {

/// An open file or standard input. A deferred signal ends any wait for it.
class InputFile {
 public:
  /// "-" is standard input. `source` ends after `limit` bytes, whatever has been added since.
  explicit InputFile(const std::string& path, std::uint64_t limit = UINT64_MAX);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  /// Its bytes in order.
  ByteSource& source() { return source_; }
  /// Fewer bytes than asked for only at the end.
  std::size_t read_at(char* out, std::size_t size, std::uint64_t offset);

  [[nodiscard]] const std::string& path() const { return path_; }
  /// Known for a regular file.
  [[nodiscard]] std::optional<std::uint64_t> size() const { return size_; }
  [[nodiscard]] std::uint64_t bytes_read() const { return bytes_read_; }

 private:
  std::size_t read(char* out, std::size_t size);

  std::string path_;
  ByteSource source_;
  int descriptor_;
  std::uint64_t limit_;
  std::optional<std::uint64_t> size_;
  std::uint64_t bytes_read_ = 0;
};

}  // namespace streampca::cli
