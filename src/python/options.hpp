#pragma once

#include <pybind11/pybind11.h>

#include <span>

#include <streampca/options.hpp>

// Python's keywords to and from the library's options.
namespace streampca::python {

namespace py = pybind11;

/// From the attributes of an IncrementalPCA.
Options read_options(const py::handle& keywords);
py::dict to_keywords(Options options);

/// The place of `value` among the words for a keyword's choices.
std::size_t find_choice(const char* keyword, const py::handle& value, std::span<const char* const> words);

}  // namespace streampca::python
