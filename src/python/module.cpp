#include "binding.hpp"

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

void bind_options(py::module_& module) {
  py::enum_<Solver>(module, "Solver")
      .value("automatic", Solver::automatic)
      .value("exact", Solver::exact)
      .value("truncated", Solver::truncated);
  py::enum_<Missing>(module, "Missing")
      .value("reject", Missing::reject)
      .value("skip_row", Missing::skip_row)
      .value("impute", Missing::impute);
  py::enum_<SpeMethod>(module, "SpeMethod")
      .value("three_moment", SpeMethod::three_moment)
      .value("jackson_mudholkar", SpeMethod::jackson_mudholkar);

  py::class_<Options>(module, "Options")
      .def(py::init())
      .def_readwrite("n_components", &Options::n_components)
      .def_readwrite("variance_fraction", &Options::variance_fraction)
      .def_readwrite("center", &Options::center)
      .def_readwrite("standardize", &Options::standardize)
      .def_readwrite("whiten", &Options::whiten)
      .def_readwrite("solver", &Options::solver)
      .def_readwrite("half_life", &Options::half_life)
      .def_readwrite("missing", &Options::missing)
      .def_readwrite("extra_components", &Options::extra_components)
      .def_readwrite("block_rows", &Options::block_rows);
  py::class_<MonitorOptions>(module, "MonitorOptions")
      .def(py::init<double, SpeMethod, Index, std::optional<double>, std::optional<double>>());
  module.def("describe_difference", describe_difference);
}

}  // namespace
}  // namespace streampca::python

PYBIND11_MODULE(_core, module) {
  streampca::python::bind_errors(module);
  streampca::python::bind_options(module);
  streampca::python::bind_estimator(module);
  streampca::python::bind_monitors(module);
  module.def("version", streampca::version);
  module.def("backend", streampca::backend);
}
