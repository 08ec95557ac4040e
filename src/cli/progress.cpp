#include "progress.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>

namespace streampca::cli {

Progress::Progress(const Names& files, bool wanted) : enabled_(wanted && ::isatty(STDERR_FILENO) == 1) {
  for (const std::string& file : files) {
    std::error_code unknown;
    total_bytes_ += std::filesystem::file_size(file, unknown);
    if (unknown) {
      total_bytes_ = 0;
      break;
    }
  }
}

void Progress::advance(std::int64_t rows, std::uint64_t bytes) {
  if (!enabled_) {
    return;
  }
  const Clock::time_point now = Clock::now();
  const std::uint64_t done = finished_bytes_ + bytes;
  if (rows_ == 0) {
    started_ = shown_ = now;
    bytes_at_start_ = done;
  }
  rows_ += rows;
  if (now - shown_ < std::chrono::milliseconds(200)) {
    return;
  }
  shown_ = now;
  visible_ = true;
  const double seconds = std::chrono::duration<double>(now - started_).count();
  std::string line = pass_ > 1 ? fmt::format("pass {}: ", pass_) : "";
  line += fmt::format("{} rows, {:.0f} rows/s", rows_, static_cast<double>(rows_) / seconds);
  if (total_bytes_ >= done && done > bytes_at_start_) {
    const auto left = static_cast<std::int64_t>(seconds * static_cast<double>(total_bytes_ - done) /
                                                static_cast<double>(done - bytes_at_start_));
    line += fmt::format(", {}%, {}:{:02}:{:02} left", 100 * done / total_bytes_, left / 3600, left / 60 % 60,
                        left % 60);
  }
  std::fputs(("\r" + line + "\x1b[K").c_str(), stderr);
}

void Progress::begin_pass(int number) {
  pass_ = number;
  finished_bytes_ = 0;
  rows_ = 0;
}

void Progress::clear() {
  if (visible_) {
    std::fputs("\r\x1b[K", stderr);
    visible_ = false;
  }
}

}  // namespace streampca::cli
