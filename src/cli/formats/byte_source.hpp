#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

struct XXH3_state_s;

namespace streampca::cli {

/// A window on a stream of bytes, with a digest of all that has been consumed.
class ByteSource {
 public:
  /// Gives at least one byte, or 0 at the end.
  using Supplier = std::function<std::size_t(char* out, std::size_t size)>;

  ByteSource(std::string name, Supplier supplier);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::string_view window() const { return {buffer_.data() + begin_, end_ - begin_}; }

  /// Waits for more bytes, which moves the window. False at the end.
  bool extend();
  /// Extends until the window holds `size` bytes. False if the stream is shorter.
  bool require(std::size_t size);
  /// Waits no longer than it takes to know.
  bool starts_with(std::string_view prefix);
  void consume(std::size_t size);
  /// False if the stream is shorter.
  bool skip(std::uint64_t size);

  /// Hands over all that is not consumed, so that a decoder can be put in between with `continue_with`.
  ByteSource detach();
  /// Drops the window and goes on with other bytes.
  void continue_with(Supplier supplier);

  [[nodiscard]] std::uint64_t offset() const { return offset_; }
  [[nodiscard]] std::uint64_t digest() const;
  [[nodiscard]] char last_consumed() const { return last_consumed_; }

  /// Claims that the first `offset` bytes have this digest. It is checked when they have been consumed.
  void claim(std::uint64_t offset, std::uint64_t digest);
  [[nodiscard]] bool claim_is_open() const { return offset_ < claimed_offset_; }
  /// Skips ahead if the claim is still open.
  bool prove_claim();

 private:
  void advance(std::size_t size);

  std::string name_;
  Supplier supplier_;
  std::vector<char> buffer_;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  bool ended_ = false;
  char last_consumed_ = 0;
  std::uint64_t offset_ = 0;
  std::shared_ptr<XXH3_state_s> hash_;
  std::uint64_t claimed_offset_ = 0;
  std::uint64_t claimed_digest_ = 0;
  bool claim_holds_ = true;
};

}  // namespace streampca::cli
