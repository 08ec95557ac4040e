#include <algorithm>

#include "binding.hpp"

namespace streampca::python {
namespace {

ElementType type_of(const py::dtype& type) {
  const bool native = type.byteorder() == '=' || type.byteorder() == '|';
  if (native && std::string_view("df?bhilqBHILQ").find(type.char_()) != std::string_view::npos) {
    return element_type(type.kind(), static_cast<std::size_t>(type.itemsize()));
  }
  throw py::type_error("the array's type must be converted first");
}

}  // namespace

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
  } else {
    std::tie(view_.rows, view_.cols) = source_.attr("shape").cast<std::pair<Index, Index>>();
    view_.data = this;
    view_.produce = fetch;
  }
  constexpr Index long_input = Index{1} << 24;
  if (!progress_.is_none() || view_.rows * view_.cols > long_input) {
    view_.before_read = poll;
    view_.observer = this;
  }
}

void Rows::fetch(const void* self, Index first, Index count, double* out) {
  const py::gil_scoped_acquire gil;
  const auto& rows = *static_cast<const Rows*>(self);
  const py::array_t<double, py::array::c_style | py::array::forcecast> block(
      rows.source_.attr("fetch")(first, count));
  if (block.size() != count * rows.view_.cols) {
    throw InvalidInput("the input changed its shape while it was read");
  }
  std::copy_n(block.data(), block.size(), out);
}

void Rows::poll(const void* self, Index first) {
  constexpr Index entries_between_polls = Index{1} << 20;
  const auto& rows = *static_cast<const Rows*>(self);
  if ((first - rows.polled_at_) * rows.view_.cols < entries_between_polls) {
    return;
  }
  rows.polled_at_ = first;
  const py::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) {
    throw py::error_already_set();
  }
  if (!rows.progress_.is_none()) {
    rows.progress_(first);
  }
}

}  // namespace streampca::python
