#pragma once

#include <pybind11/pybind11.h>

#include <chrono>
#include <cstdint>

// Computing outside Python's global lock, in a process that may be interrupted, fork or exit meanwhile.
namespace streampca::python {

namespace py = pybind11;

/// How long Ctrl-C may go unnoticed, if the work comes in pieces that are shorter.
inline constexpr std::chrono::milliseconds poll_interval(20);

/// Makes a fork and the exit wait for computing threads. Call it once.
void watch_process();
/// Changes in the child at each fork.
std::uint64_t process_generation();
/// Python runs signal handlers on its main thread only.
bool on_main_thread();
/// A fork or the exit waits until every computing thread has asked for the GIL.
bool process_is_pausing();

void release_gil();
/// Does nothing if the GIL is held already.
void acquire_gil();

template <class Work>
auto without_gil(Work work) {
  struct Released {
    Released() { release_gil(); }
    ~Released() { acquire_gil(); }
  } const released;
  return work();
}

/// Runs pending signal handlers, and throws what they raise.
void check_signals();

/// function(arguments), in a way that lets the interpreter exit meanwhile.
py::object call_python(const py::handle& function, const py::tuple& arguments);

}  // namespace streampca::python
