#pragma once

#include <streampca/matrix_view.hpp>

#include "interpreter.hpp"

namespace streampca::python {

/// An ndarray and no subclass, of a type that is read in place: it needs no conversion and has no names.
bool is_plain_array(const py::handle& source);

/// A view of a NumPy array, of a `Compressed` sparse matrix, or of an object with `shape` and `fetch(first,
/// count)`. A 1-D array is one row. The library must read it inside `without_gil`. A signal handler that
/// raises cancels the reading call.
class Rows {
 public:
  /// `progress`, unless None, is called with the number of rows read so far.
  explicit Rows(py::object source, py::object progress = py::none());
  Rows(const Rows&) = delete;
  Rows& operator=(const Rows&) = delete;
  ~Rows() = default;

  [[nodiscard]] const MatrixView& view() const { return view_; }
  /// The call goes on computing after their end, so the GIL is not kept there.
  void expect_more_passes() { is_read_again_ = true; }

 private:
  static void fetch(const void* self, Index first, Index count, double* out);
  static void read_booleans(const void* self, Index first, Index count, double* out);
  static void poll(const void* self, Index first);

  py::object source_;
  py::object progress_;
  MatrixView view_;
  bool is_read_again_ = false;
  const std::uint8_t* booleans_ = nullptr;
  mutable std::chrono::steady_clock::time_point polled_at_;
};

/// Null for None.
inline std::unique_ptr<Rows> optional_rows(const py::object& source) {
  return source.is_none() ? nullptr : std::make_unique<Rows>(source);
}

}  // namespace streampca::python
