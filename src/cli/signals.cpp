#include "signals.hpp"

#include <atomic>
#include <csignal>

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

}  // namespace streampca::cli
