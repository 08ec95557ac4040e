#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <cerrno>
#include <utility>

#include <streampca/atomic_file.hpp>

#include "base/message.hpp"

namespace streampca {
namespace {

namespace fs = std::filesystem;

/// `rename` would replace a link itself. The file at the end of the chain need not exist yet.
fs::path follow_links(fs::path path) {
  constexpr int max_links = 40;
  for (int hops = 0; hops < max_links; ++hops) {
    std::error_code not_a_link;
    const fs::path next = fs::read_symlink(path, not_a_link);
    if (not_a_link) {
      return path;
    }
    path = path.parent_path() / next;
  }
  throw IoError("cannot write " + path.string(), ELOOP);
}

/// One short name for each target, so a killed save's leftover is found and removed by the next.
fs::path temporary_for(const fs::path& target) {
  const std::string name = target.filename().string();
  const auto digest = crc32_z(0, reinterpret_cast<const Bytef*>(name.data()), name.size());
  return target.parent_path() / detail::message(".streampca-", digest, ".tmp");
}

/// Waits for the file's lock. Returns 0 or the error.
int lock(int descriptor) {
  while (::flock(descriptor, LOCK_EX) != 0) {
    if (errno != EINTR) {
      return errno;
    }
  }
  return 0;
}

bool still_names(const fs::path& path, int descriptor) {
  struct stat opened{};
  struct stat named{};
  return ::fstat(descriptor, &opened) == 0 && ::lstat(path.c_str(), &named) == 0 &&
         opened.st_ino == named.st_ino;
}

[[noreturn]] void cannot_lock(const fs::path& target, int error) {
  throw IoError("cannot lock " + target.string() + " to write it", error);
}

/// A live writer holds its lock until it has renamed the file, so one that is still there was abandoned.
int remove_if_abandoned(const fs::path& path, const fs::path& target) {
  // NFS locks only what is open for writing. Elsewhere, reading will do for a file with a read-only mode.
  constexpr int flags = O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC;
  int descriptor = ::open(path.c_str(), O_RDWR | flags);
  descriptor = descriptor < 0 && errno == EACCES ? ::open(path.c_str(), O_RDONLY | flags) : descriptor;
  if (descriptor < 0) {
    return errno == ENOENT ? 0 : errno;
  }
  if (const int error = lock(descriptor); error != 0) {
    ::close(descriptor);
    cannot_lock(target, error);
  }
  const int error = still_names(path, descriptor) && ::unlink(path.c_str()) != 0 ? errno : 0;
  ::close(descriptor);
  return error;
}

int sync_folder(const fs::path& file) {
  const int descriptor = ::open((file.parent_path() / ".").c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) {
    return errno == EACCES ? 0 : errno;  // a write-only folder cannot be opened
  }
  const int error = ::fsync(descriptor) != 0 && errno != EINVAL ? errno : 0;
  ::close(descriptor);
  return error;
}

}  // namespace

AtomicFile::AtomicFile(const fs::path& path)
    : target_(follow_links(path)), temporary_(temporary_for(target_)) {
  struct stat previous{};
  if (::stat(target_.c_str(), &previous) != 0) {
    create_temporary(0666);
    return;
  }
  if (!S_ISREG(previous.st_mode)) {
    throw IoError("cannot replace " + target_.string() + ", which is not a regular file",
                  S_ISDIR(previous.st_mode) ? EISDIR : EINVAL);
  }
  create_temporary(0600);
  // Only root may keep another user's ownership, and some file systems have no modes.
  [[maybe_unused]] const bool kept_group =
      ::fchown(descriptor_, previous.st_uid, previous.st_gid) == 0 ||
      ::fchown(descriptor_, static_cast<uid_t>(-1), previous.st_gid) == 0;
  ::fchmod(descriptor_, previous.st_mode & 07777U);
}

AtomicFile::~AtomicFile() {
  if (descriptor_ >= 0) {
    ::unlink(temporary_.c_str());
    ::close(descriptor_);
  }
}

void AtomicFile::create_temporary(unsigned mode) {
  while (descriptor_ < 0) {
    const int descriptor = ::open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (descriptor < 0) {
      if (const int error = errno == EEXIST ? remove_if_abandoned(temporary_, target_) : errno; error != 0) {
        fail(error);
      }
    } else if (const int error = lock(descriptor); error != 0) {
      if (still_names(temporary_, descriptor)) {
        ::unlink(temporary_.c_str());
      }
      ::close(descriptor);
      cannot_lock(target_, error);
    } else if (still_names(temporary_, descriptor)) {
      descriptor_ = descriptor;
    } else {
      ::close(descriptor);
    }
  }
}

void AtomicFile::append(std::string_view bytes) { write_at(size_, bytes); }

void AtomicFile::write_at(std::uint64_t offset, std::string_view bytes) {
  // Writing past the limit would raise SIGXFSZ, which kills the process.
  if (rlimit limit{}; ::getrlimit(RLIMIT_FSIZE, &limit) == 0 && offset + bytes.size() > limit.rlim_cur) {
    fail(EFBIG);
  }
  while (!bytes.empty()) {
    const ssize_t written = ::pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (written >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(written));
      offset += static_cast<std::uint64_t>(written);
    } else if (errno != EINTR) {
      fail(errno);
    }
  }
  size_ = std::max(size_, offset);
}

void AtomicFile::commit() {
  // A failed fsync is never retried: the kernel may already have dropped the pages. Closing a duplicate
  // reports what a network file system defers to close, and keeps the lock until after the rename.
  if (::fsync(descriptor_) != 0 || ::close(::fcntl(descriptor_, F_DUPFD_CLOEXEC, 0)) != 0 ||
      ::rename(temporary_.c_str(), target_.c_str()) != 0) {
    fail(errno);
  }
  ::close(std::exchange(descriptor_, -1));
  if (const int error = sync_folder(target_); error != 0) {
    throw IoError("wrote " + target_.string() + ", but cannot make its folder durable", error);
  }
}

void AtomicFile::fail(int error_number) const {
  throw IoError("cannot write " + target_.string(), error_number);
}

}  // namespace streampca
