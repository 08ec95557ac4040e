#include "state_lock.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include <streampca/errors.hpp>

#include "failure.hpp"

namespace streampca::cli {

StateLock::StateLock(const Destination& state) : path_(state.file().string() + ".lock") {
  state.require_room_for_state();
  while (!try_lock(state.name())) {
  }
}

bool StateLock::try_lock(const std::string& state_name) {
  const auto open = [&](int flags) {
    return ::open(path_.c_str(), flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0666);
  };
  // NFS locks only what is open for writing. Elsewhere, reading will do for a file that another user left.
  int descriptor = open(O_RDWR | O_CREAT | O_EXCL);
  const bool created = descriptor >= 0;
  if (!created && errno == EEXIST) {
    descriptor = open(O_RDWR);
    descriptor = descriptor < 0 && errno == EACCES ? open(O_RDONLY) : descriptor;
    if (descriptor < 0 && errno == ENOENT) {
      return false;
    }
  }
  if (descriptor < 0) {
    throw IoError("cannot write " + state_name, errno);
  }
  if (::flock(descriptor, LOCK_EX | LOCK_NB) != 0) {
    const int error = errno;
    ::close(descriptor);
    if (error == EWOULDBLOCK) {
      throw Failure(Exit::conflict, "{} is in use by another job", state_name);
    }
    if (created) {
      ::unlink(path_.c_str());
    }
    throw IoError("cannot lock " + state_name, error);
  }
  struct stat locked{};
  struct stat named{};
  if (::fstat(descriptor, &locked) != 0 || ::lstat(path_.c_str(), &named) != 0 ||
      locked.st_ino != named.st_ino) {
    ::close(descriptor);
    return false;
  }
  descriptor_ = descriptor;
  return true;
}

StateLock::~StateLock() {
  if (struct stat status{}; ::fstat(descriptor_, &status) == 0 && status.st_size == 0) {  // else not ours
    ::unlink(path_.c_str());
  }
  ::close(descriptor_);
}

}  // namespace streampca::cli
