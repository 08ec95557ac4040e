#pragma once

#include <pybind11/pybind11.h>

#include <streampca/errors.hpp>

namespace streampca::python {

namespace py = pybind11;

/// Feature names are a tuple of str, which is empty if there are none.
inline void require_same_names(const py::tuple& known, const py::tuple& given) {
  if (!known.empty() && !given.empty() && !known.equal(given)) {
    throw InvalidInput("the feature names differ: " + std::string(py::repr(py::list(given))) +
                       " were given, but the model has " + std::string(py::repr(py::list(known))) +
                       ", in that order");
  }
}

void bind_model(py::module_& module);
void bind_estimator(py::module_& module);
void bind_refinement(py::module_& module);
void bind_monitors(py::module_& module);

}  // namespace streampca::python
