#include "rows.hpp"

#include <pybind11/numpy.h>

#include <algorithm>
#include <bit>

#include <streampca/errors.hpp>

namespace streampca::python {
namespace {

bool is_native(const py::dtype& type) {
  constexpr char foreign_order = std::endian::native == std::endian::little ? '>' : '<';
  return type.byteorder() != foreign_order && std::string_view("df?bhilqBHILQ").contains(type.char_());
}

ElementType type_of(const py::dtype& type) {
  if (!is_native(type)) {
    throw py::type_error("the array's type must be converted first");
  }
  return element_type(type.kind(), static_cast<std::size_t>(type.itemsize()));
}

/// From the fields of a `Compressed`.
MatrixView sparse_view(const py::tuple& fields) {
  const auto [rows, cols] = fields[0].cast<std::pair<Index, Index>>();
  const auto by_columns = fields[1].cast<bool>();
  const auto array = [&](std::size_t place) {
    const auto values = py::reinterpret_borrow<py::array>(fields[place]);
    if (!py::isinstance<py::array>(values) || values.ndim() != 1 ||
        (values.flags() & py::array::c_style) == 0) {
      throw InvalidInput("the arrays of a sparse matrix must be one-dimensional");
    }
    return values;
  };
  const py::array starts = array(2);
  const py::array places = array(3);
  const py::array values = array(4);
  if (starts.size() != (by_columns ? cols : rows) + 1) {
    throw InvalidInput("the sparse matrix's indptr does not match its shape");
  }
  return {.data = values.data(),
          .type = type_of(values.dtype()),
          .rows = rows,
          .cols = cols,
          .sparse = {starts.data(), places.data(), type_of(starts.dtype()), type_of(places.dtype()),
                     std::min(places.size(), values.size()), by_columns}};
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
  } else if (py::isinstance<py::tuple>(source_)) {
    view_ = sparse_view(source_);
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
  if (first == 0 && rows.view_.rows > 1) {  // a lone row has no second piece to time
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
