#pragma once

#include "destination.hpp"

namespace streampca::cli {

/// The sole right to write a state file, for as long as this lives or the process does.
class StateLock {
 public:
  /// Throws if the destination cannot hold a state, is in use, or cannot be locked.
  explicit StateLock(const Destination& state);
  StateLock(const StateLock&) = delete;
  StateLock& operator=(const StateLock&) = delete;
  ~StateLock();

 private:
  /// False if the file's last owner removed it meanwhile.
  bool try_lock(const std::string& state_name);

  /// A file beside the state, because saving replaces the state itself.
  std::filesystem::path path_;
  int descriptor_ = -1;
};

}  // namespace streampca::cli
