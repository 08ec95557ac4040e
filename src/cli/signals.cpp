#include "signals.hpp"

#include <atomic>
#include <csignal>
#include <cstdlib>

namespace streampca::cli {
namespace {

std::atomic<int> received = 0;

}  // namespace

void defer_signals() {
  struct sigaction action{};
  action.sa_handler = [](int number) { received = number; };
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
}

void stop_if_signalled() {
  if (received != 0) {
    throw Interrupted(received);
  }
}

void die_of(int signal) {
  std::signal(signal, SIG_DFL);
  std::raise(signal);
  std::_Exit(128 + signal);  // a container's first process cannot be killed so
}

}  // namespace streampca::cli
