#pragma once

#include <chrono>
#include <cstdint>

#include "text.hpp"

namespace streampca::cli {

/// A line with the rate and the time left, on standard error if that is a terminal.
class Progress {
 public:
  Progress(const Names& files, bool wanted);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { clear(); }

  /// Counts new rows. `bytes` is how much of the current file has been read.
  void advance(std::int64_t rows, std::uint64_t bytes);
  void finish_file(std::uint64_t bytes) { finished_bytes_ += bytes; }
  /// Starts again, for a further pass over the files.
  void begin_pass(int number);
  void clear();

 private:
  using Clock = std::chrono::steady_clock;

  bool enabled_;
  bool visible_ = false;
  /// 0 where a size is unknown.
  std::uint64_t total_bytes_ = 0;
  std::uint64_t finished_bytes_ = 0;
  /// Measured from the first new rows, so a resumed job's rate leaves out what it skipped.
  std::uint64_t bytes_at_start_ = 0;
  std::int64_t rows_ = 0;
  int pass_ = 1;
  Clock::time_point started_;
  Clock::time_point shown_;
};

}  // namespace streampca::cli
