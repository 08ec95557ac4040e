#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

struct XXH3_state_s;

namespace streampca::cli {

/// An open file or standard input.
class InputFile {
 public:
  /// "-" is standard input.
  explicit InputFile(const std::string& path);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  /// False if a read would still block after this long.
  [[nodiscard]] bool wait(int milliseconds) const;
  /// Whatever has arrived, at least one byte; 0 at the end.
  std::size_t read(char* out, std::size_t size);
  /// Fewer bytes than asked for only at the end.
  std::size_t read_at(char* out, std::size_t size, std::uint64_t offset);

  /// Known for a regular file.
  [[nodiscard]] std::optional<std::uint64_t> size() const { return size_; }
  [[nodiscard]] std::uint64_t bytes_read() const { return bytes_read_; }

 private:
  std::string path_;
  int descriptor_;
  std::optional<std::uint64_t> size_;
  std::uint64_t bytes_read_ = 0;
};

/// A window on a stream of bytes, gunzipped if need be, with a digest of all that has been consumed.
class ByteSource {
 public:
  using Supplier = std::function<std::size_t(char* out, std::size_t size)>;

  ByteSource(std::string name, Supplier supplier);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] bool compressed() const { return compressed_; }
  [[nodiscard]] std::string_view window() const { return {buffer_.data() + begin_, end_ - begin_}; }
  /// The window holds all that is left.
  [[nodiscard]] bool ended() const { return ended_; }

  /// Waits for more bytes, which moves the window. False at the end.
  bool extend();
  /// Extends until the window holds `size` bytes. False if the stream is shorter.
  bool require(std::size_t size);
  void consume(std::size_t size);
  /// False if the stream is shorter.
  bool skip(std::uint64_t size);
  /// Drops the window and goes on with other bytes.
  void continue_with(Supplier supplier);

  [[nodiscard]] std::uint64_t offset() const { return offset_; }
  [[nodiscard]] std::uint64_t digest() const;

 private:
  std::string name_;
  Supplier supplier_;
  std::vector<char> buffer_;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  bool ended_ = false;
  bool compressed_ = false;
  std::uint64_t offset_ = 0;
  std::shared_ptr<XXH3_state_s> hash_;
};

}  // namespace streampca::cli
