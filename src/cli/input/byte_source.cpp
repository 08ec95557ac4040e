#include "input/byte_source.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>
#include <zlib.h>
#ifdef STREAMPCA_XXHASH_DISPATCH
#include <xxh_x86dispatch.h>  // the same digests, by the widest vectors that the processor has
#endif

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <utility>

#include <streampca/errors.hpp>

#include "failure.hpp"
#include "signals.hpp"

namespace streampca::cli {
namespace {

/// Small enough to stay in cache between the read, the digest and the parser.
constexpr std::size_t read_size = std::size_t{1} << 17U;

/// Unlike gzread, this hands over each piece as it arrives, which a live pipe needs.
class Gunzip {
 public:
  Gunzip(std::string name, ByteSource::Supplier compressed, std::string_view start)
      : name_(std::move(name)), compressed_(std::move(compressed)), input_(start) {
    constexpr int gzip_only = 16 + MAX_WBITS;
    if (inflateInit2(&stream_, gzip_only) != Z_OK) {
      throw std::bad_alloc();
    }
    offer(input_.size());
  }
  Gunzip(const Gunzip&) = delete;
  Gunzip& operator=(const Gunzip&) = delete;
  ~Gunzip() { inflateEnd(&stream_); }

  std::size_t read(char* out, std::size_t size) {
    stream_.next_out = reinterpret_cast<Bytef*>(out);
    stream_.avail_out = static_cast<uInt>(size);
    while (true) {
      const int status = inflate(&stream_, Z_NO_FLUSH);
      if (status == Z_STREAM_END) {  // another member may follow
        inflateReset(&stream_);
      } else if (status != Z_OK && status != Z_BUF_ERROR) {
        throw Failure(Exit::bad_input, "{}: the gzip data is damaged; fetch or compress the file again",
                      name_);
      }
      if (stream_.avail_out < size) {
        return size - stream_.avail_out;
      }
      if (stream_.avail_in == 0 && !refill()) {
        return 0;
      }
    }
  }

 private:
  void offer(std::size_t size) {
    stream_.next_in = reinterpret_cast<Bytef*>(input_.data());
    stream_.avail_in = static_cast<uInt>(size);
  }

  bool refill() {
    input_.resize(read_size);
    offer(compressed_(input_.data(), input_.size()));
    if (stream_.avail_in == 0 && stream_.total_in > 0) {
      throw Failure(Exit::bad_input, "{}: the gzip data is truncated; fetch or compress the file again",
                    name_);
    }
    return stream_.avail_in > 0;
  }

  std::string name_;
  ByteSource::Supplier compressed_;
  std::string input_;
  z_stream stream_{};
};

}  // namespace

InputFile::InputFile(const std::string& path)
    : path_(path),
      descriptor_(path == "-" ? ::dup(STDIN_FILENO) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
  if (descriptor_ < 0) {
    throw IoError("cannot open " + path, errno);
  }
  if (struct stat status{}; ::fstat(descriptor_, &status) == 0 && S_ISREG(status.st_mode)) {
    size_ = status.st_size;
  }
}

InputFile::~InputFile() { ::close(descriptor_); }

bool InputFile::wait(int milliseconds) const {
  pollfd waiting{descriptor_, POLLIN, 0};
  return size_ || ::poll(&waiting, 1, milliseconds) > 0;
}

std::size_t InputFile::read(char* out, std::size_t size) {
  constexpr int wake_after_ms = 100;  // a signal may go to another thread, and not end the wait
  do {
    stop_if_signalled();
  } while (!wait(wake_after_ms));
  const ssize_t got = ::read(descriptor_, out, size);
  if (got < 0) {
    throw IoError("cannot read " + path_, errno);
  }
  stop_if_signalled();  // Ctrl-C also kills a pipe's writer, whose last line may then be cut short
  bytes_read_ += static_cast<std::uint64_t>(got);
  return static_cast<std::size_t>(got);
}

std::size_t InputFile::read_at(char* out, std::size_t size, std::uint64_t offset) {
  stop_if_signalled();
  const ssize_t got = ::pread(descriptor_, out, size, static_cast<off_t>(offset));
  if (got < 0) {
    throw IoError("cannot read " + path_, errno);
  }
  bytes_read_ += static_cast<std::uint64_t>(got);
  return static_cast<std::size_t>(got);
}

ByteSource::ByteSource(std::string name, Supplier supplier)
    : name_(std::move(name)), supplier_(std::move(supplier)), hash_(XXH3_createState(), XXH3_freeState) {
  XXH3_64bits_reset(hash_.get());
  if (require(1) && window()[0] == '\x1f' && require(3) && window().starts_with("\x1f\x8b\x08")) {
    compressed_ = true;
    continue_with([gunzip = std::make_shared<Gunzip>(name_, supplier_, window())](
                      char* out, std::size_t size) { return gunzip->read(out, size); });
  }
}

bool ByteSource::extend() {
  if (ended_) {
    return false;
  }
  if (begin_ > 0) {
    std::memmove(buffer_.data(), buffer_.data() + begin_, end_ - begin_);
    end_ -= std::exchange(begin_, 0);
  }
  const std::size_t wanted = std::max(read_size, end_ / 2);
  buffer_.resize(std::max(buffer_.size(), end_ + wanted));
  const std::size_t got = supplier_(buffer_.data() + end_, wanted);
  end_ += got;
  ended_ = got == 0;
  return !ended_;
}

bool ByteSource::require(std::size_t size) {
  while (window().size() < size && extend()) {
  }
  return window().size() >= size;
}

void ByteSource::consume(std::size_t size) {
  XXH3_64bits_update(hash_.get(), buffer_.data() + begin_, size);
  begin_ += size;
  offset_ += size;
}

bool ByteSource::skip(std::uint64_t size) {
  while (size > 0 && require(1)) {
    const std::size_t part = std::min<std::uint64_t>(size, window().size());
    consume(part);
    size -= part;
  }
  return size == 0;
}

void ByteSource::continue_with(Supplier supplier) {
  supplier_ = std::move(supplier);
  begin_ = end_ = 0;
  ended_ = false;
}

std::uint64_t ByteSource::digest() const { return XXH3_64bits_digest(hash_.get()); }

}  // namespace streampca::cli
