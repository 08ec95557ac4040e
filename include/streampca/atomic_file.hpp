#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

#include <streampca/export.hpp>

namespace streampca {

/// Replaces a file all at once and durably, keeping its mode and following symbolic links.
/// Until `commit` returns, a crash or an error leaves the previous file. Writers of one path take turns;
/// where the file system cannot lock, the constructor throws.
class STREAMPCA_API AtomicFile {
 public:
  explicit AtomicFile(const std::filesystem::path& path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void append(std::string_view bytes);
  void write_at(std::uint64_t offset, std::string_view bytes);
  void commit();

 private:
  void create_temporary(unsigned mode);
  [[noreturn]] void fail(int error_number) const;

  std::filesystem::path target_;
  std::filesystem::path temporary_;
  int descriptor_ = -1;
  std::uint64_t size_ = 0;
};

}  // namespace streampca
