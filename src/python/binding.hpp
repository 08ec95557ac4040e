#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>
#include <pybind11/stl/filesystem.h>

#include <mutex>
#include <sstream>

#include <streampca/streampca.hpp>

namespace streampca::python {

namespace py = pybind11;

/// A view of a NumPy array, or of an object with `shape` and `fetch(first, count)`. A 1-D array is one row.
class Rows {
 public:
  /// `progress`, unless None, is called with the number of rows read so far.
  explicit Rows(py::object source, py::object progress = py::none());
  Rows(const Rows&) = delete;
  Rows& operator=(const Rows&) = delete;
  ~Rows() = default;

  [[nodiscard]] const MatrixView& view() const { return view_; }
  /// Reading will run Python code, signal handlers included.
  [[nodiscard]] bool calls_python() const { return view_.produce != nullptr || view_.before_read != nullptr; }

 private:
  static void fetch(const void* self, Index first, Index count, double* out);
  static void poll(const void* self, Index first);

  py::object source_;
  py::object progress_;
  MatrixView view_;
  mutable Index polled_at_ = 0;
};

/// An object that one thread at a time works on, without the GIL. The lock is never awaited with the GIL
/// held.
template <class T>
class Guarded {
 public:
  explicit Guarded(T value) : value_(std::move(value)) {}

  template <class Work>
  auto with(Work work) {
    const py::gil_scoped_release release;
    const std::scoped_lock lock(mutex_);
    return work(value_);
  }

 private:
  std::recursive_mutex mutex_;  // a signal handler may read the object in the middle of a call
  T value_;
};

template <class T>
std::string to_bytes(const T& object) {
  std::ostringstream out;
  save(object, out);
  return std::move(out).str();
}

/// As bytes, since C++ callers may store any.
inline py::dict to_dict(const Metadata& metadata) {
  py::dict result;
  for (const auto& [key, value] : metadata) {
    result[py::bytes(key)] = py::bytes(value);
  }
  return result;
}

void bind_estimator(py::module_& module);
void bind_monitors(py::module_& module);

}  // namespace streampca::python
