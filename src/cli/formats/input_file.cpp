#include "formats/input_file.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include <streampca/errors.hpp>

#include "signals.hpp"

namespace streampca::cli {

InputFile::InputFile(const std::string& path, std::uint64_t limit)
    : path_(path),
      source_(path == "-" ? "standard input" : path,
              [this](char* out, std::size_t size) { return read(out, size); }),
      // Without O_NONBLOCK a FIFO would wait here for its writer, and not in `read`, which heeds signals.
      descriptor_(path == "-" ? ::dup(STDIN_FILENO)
                              : ::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)),
      limit_(limit) {
  if (descriptor_ < 0) {
    throw IoError("cannot open " + path, errno);
  }
  if (struct stat status{}; ::fstat(descriptor_, &status) == 0 && S_ISREG(status.st_mode)) {
    size_ = status.st_size;
  }
}

InputFile::~InputFile() { ::close(descriptor_); }

/// Whatever has arrived, at least one byte; 0 at the end.
std::size_t InputFile::read(char* out, std::size_t size) {
  constexpr int wake_after_ms = 100;  // a signal may go to another thread, and not end the wait
  size = std::min<std::uint64_t>(size, limit_ - std::min(limit_, bytes_read_));
  while (true) {
    stop_if_signalled();
    if (pollfd waiting{descriptor_, POLLIN, 0}; !size_ && ::poll(&waiting, 1, wake_after_ms) <= 0) {
      continue;
    }
    if (const ssize_t got = ::read(descriptor_, out, size); got >= 0) {
      stop_if_signalled();  // Ctrl-C also kills a pipe's writer, whose last line may then be cut short
      bytes_read_ += static_cast<std::uint64_t>(got);
      return static_cast<std::size_t>(got);
    }
    if (errno != EINTR && errno != EAGAIN) {
      throw IoError("cannot read " + source_.name(), errno);
    }
  }
}

std::size_t InputFile::read_at(char* out, std::size_t size, std::uint64_t offset) {
  stop_if_signalled();
  const ssize_t got = ::pread(descriptor_, out, size, static_cast<off_t>(offset));
  if (got < 0) {
    throw IoError("cannot read " + source_.name(), errno);
  }
  bytes_read_ += static_cast<std::uint64_t>(got);
  return static_cast<std::size_t>(got);
}

}  // namespace streampca::cli
