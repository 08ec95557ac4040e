#include "interpreter.hpp"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <thread>
#include <utility>

namespace streampca::python {
namespace {

std::atomic<int> computing_threads = 0;
std::atomic<int> pauses = 0;
std::uint64_t generation = 0;
unsigned long main_thread = 0;
thread_local PyThreadState* released_state = nullptr;

/// Once Python exits, it ends a daemon thread that asks for the GIL with pthread_exit. Unwinding from there
/// would abort in the first destructor that needs Python, so the thread sleeps until the process is gone.
class SleepIfEnded {
 public:
  void survived() { ended_ = false; }
  ~SleepIfEnded() {
    if (ended_) {
      for (;;) {
        pause();
      }
    }
  }

 private:
  bool ended_ = true;
};

/// OpenBLAS stops its threads at a fork and frees its buffers at the exit, even in the middle of a product.
void pause_computing() {
  constexpr std::chrono::seconds patience(30);  // a thread may be stuck on a file
  const auto deadline = std::chrono::steady_clock::now() + patience;
  ++pauses;
  while (computing_threads > 0 && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

void resume_in_parent() { --pauses; }

void resume_in_child() {
  computing_threads = 0;
  pauses = 0;
  ++generation;
  main_thread = PyThread_get_thread_ident();
}

}  // namespace

void watch_process() {
  main_thread = py::module_::import("threading").attr("main_thread")().attr("ident").cast<unsigned long>();
  pthread_atfork(pause_computing, resume_in_parent, resume_in_child);
  Py_AtExit(pause_computing);
}

std::uint64_t process_generation() { return generation; }
bool on_main_thread() { return PyThread_get_thread_ident() == main_thread; }
bool process_is_pausing() { return pauses > 0; }

void release_gil() {
  ++computing_threads;
  released_state = PyEval_SaveThread();
}

void acquire_gil() {
  if (released_state != nullptr) {
    --computing_threads;
    SleepIfEnded thread;
    PyEval_RestoreThread(std::exchange(released_state, nullptr));
    thread.survived();
  }
}

void check_signals() {
  if (PyErr_CheckSignals() != 0) {
    throw py::error_already_set();
  }
}

py::object call_python(const py::handle& function, const py::tuple& arguments) {
  SleepIfEnded thread;
  PyObject* result = PyObject_CallObject(function.ptr(), arguments.ptr());
  thread.survived();
  if (result == nullptr) {
    throw py::error_already_set();
  }
  return py::reinterpret_steal<py::object>(result);
}

}  // namespace streampca::python
