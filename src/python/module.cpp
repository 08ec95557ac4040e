#include <streampca/build_info.hpp>
#include <streampca/threads.hpp>

#include "binding.hpp"
#include "interpreter.hpp"

namespace streampca::python {
namespace {

void bind_errors(py::module_& module) {
  py::register_exception<InvalidInput>(module, "InvalidInput", PyExc_ValueError);
  py::register_exception<InvalidCheckpoint>(module, "InvalidCheckpoint", PyExc_ValueError);
  py::register_exception<NumericalError>(module, "NumericalError", PyExc_ArithmeticError);
  py::register_exception_translator([](std::exception_ptr thrown) {
    try {
      std::rethrow_exception(std::move(thrown));
    } catch (const IoError& error) {
      // With an error number, OSError becomes FileNotFoundError, PermissionError and so on.
      const auto text = py::reinterpret_steal<py::object>(PyUnicode_DecodeFSDefault(error.what()));
      PyErr_SetObject(PyExc_OSError, py::make_tuple(error.code().value(), text).ptr());
    }
  });
}

}  // namespace
}  // namespace streampca::python

PYBIND11_MODULE(_core, module) {
  streampca::python::borrow_lapack();
  streampca::python::watch_process();
  streampca::python::bind_errors(module);
  streampca::python::bind_model(module);
  streampca::python::bind_refinement(module);
  streampca::python::bind_estimator(module);
  streampca::python::bind_window(module);
  streampca::python::bind_monitors(module);
  module.def("version", streampca::version);
  module.def("backend", streampca::backend);
  module.def("kernel_target", streampca::kernel_target);
  module.def("thread_count", streampca::thread_count);
  module.def("set_thread_count", streampca::set_thread_count);
}
