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

/// Ends the process as the signal would have, which is how a shell's loop knows to stop too.
[[noreturn]] void die_of(int signal);

}  // namespace streampca::cli
