#pragma once

#include <exception>

namespace streampca::cli {

struct Interrupted : std::exception {
  explicit Interrupted(int number) : signal(number) {}
  int signal;
};

/// From now on SIGINT and SIGTERM only end a wait for input and make `stop_if_signalled` throw.
void defer_signals();

void stop_if_signalled();

}  // namespace streampca::cli
