#include "rows.hpp"

#include <pybind11/numpy.h>

#include <algorithm>
#include <bit>

#include <streampca/errors.hpp>

namespace streampca::python {
namespace {

bool is_native(const py::dtype& type) {
  constexpr char foreign_order = std::endian::native == std::endian::little ? '>' : '<';
  return type.byteorder() != foreign_order &&
         std::string_view("df?bhilqBHILQ").find(type.char_()) != std::string_view::npos;
}

ElementType type_of(const py::dtype& type) {
  if (!is_native(type)) {
    throw py::type_error("the array's type must be converted first");
  }
  return element_type(type.kind(), static_cast<std::size_t>(type.itemsize()));
}

}  // namespace

bool is_plain_array(const py::handle& source) {
  static const py::handle ndarray = py::type::of(py::array()).release();
  return py::type::handle_of(source).is(ndarray) &&
         is_native(py::reinterpret_borrow<py::array>(source).dtype());
}

Rows::Rows(py::object source, py::object progress)
    : source_(std::move(source)), progress_(std::move(progress)) {
  if (py::isinstance<py::array>(source_)) {
    const auto array = py::reinterpret_borrow<py::array>(source_);
    if (array.ndim() != 1 && array.ndim() != 2) {
      throw InvalidInput("expected a 1-D or 2-D array");
    }
    const py::ssize_t last = array.ndim() - 1;
    view_ = {array.data(),      type_of(array.dtype()), last == 0 ? 1 : array.shape(0),
             array.shape(last), array.strides(0),       array.strides(last)};
    if (array.dtype().kind() == 'b') {
      booleans_ = static_cast<const std::uint8_t*>(array.data());
      view_.data = this;
      view_.produce = read_booleans;
    }
  } else {
    std::tie(view_.rows, view_.cols) = source_.attr("shape").cast<std::pair<Index, Index>>();
    const auto type = source_.attr("dtype").cast<py::dtype>();
    view_.type = type.kind() == 'f' && type.itemsize() <= 4 ? ElementType::f32 : ElementType::f64;
    view_.data = this;
    view_.produce = fetch;
  }
  view_.before_read = poll;
  view_.observer = this;
}

void Rows::fetch(const void* self, Index first, Index count, double* out) {
  const auto& rows = *static_cast<const Rows*>(self);
  acquire_gil();
  {
    const py::array_t<double, py::array::c_style> block(
        call_python(rows.source_.attr("fetch"), py::make_tuple(first, count)));
    if (block.size() != count * rows.view_.cols) {
      throw InvalidInput("the input changed its shape while it was read");
    }
    std::copy_n(block.data(), block.size(), out);
  }
  release_gil();
}

/// To NumPy any byte but 0 is true, and Pillow writes 255.
void Rows::read_booleans(const void* self, Index first, Index count, double* out) {
  const auto& rows = *static_cast<const Rows*>(self);
  const MatrixView& view = rows.view_;
  for (Index i = 0; i < count; ++i) {
    const std::uint8_t* row = rows.booleans_ + (first + i) * view.row_stride;
    for (Index j = 0; j < view.cols; ++j) {
      out[i * view.cols + j] = row[j * view.col_stride] != 0 ? 1 : 0;
    }
  }
}

void Rows::poll(const void* self, Index first) {
  const auto& rows = *static_cast<const Rows*>(self);
  const bool reports = !rows.progress_.is_none();
  // The last chance to cancel. Only a swap follows, so the GIL is kept.
  const bool last = first == rows.view_.rows;
  if (first == 0) {
    rows.polled_at_ = std::chrono::steady_clock::now();
  }
  // A busy Python thread gives up the GIL only after 5 ms, so it is asked for only where there is a use.
  const bool due = first > 0 && !last && (reports || on_main_thread()) &&
                   std::chrono::steady_clock::now() - rows.polled_at_ >= poll_interval;
  if (!last && !due && !process_is_pausing()) {
    return;
  }
  acquire_gil();
  if (reports) {
    call_python(rows.progress_, py::make_tuple(first));
  }
  check_signals();
  if (!last || rows.is_read_again_) {
    release_gil();
    rows.polled_at_ = std::chrono::steady_clock::now();
  }
}

}  // namespace streampca::python
