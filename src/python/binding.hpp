#pragma once

#include <pybind11/pybind11.h>

#include <streampca/errors.hpp>
#include <streampca/windowed_pca.hpp>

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

/// Points the library's LAPACK calls at SciPy's. Call it before any other.
void borrow_lapack();

void bind_model(py::module_& module);
void bind_estimator(py::module_& module);
void bind_window(py::module_& module);
py::object wrap_window(WindowedPCA pca, const py::tuple& names);
void bind_refinement(py::module_& module);
void bind_monitors(py::module_& module);

}  // namespace streampca::python
