#include <streampca/refine.hpp>

#include "binding.hpp"
#include "rows.hpp"
#include "storage.hpp"

namespace streampca::python {
namespace {

// These two live within one call of the Python layer, which shares neither between threads while it changes.

void add(Pass& pass, py::object source, const py::object& weights) {
  const Rows rows(std::move(source));
  const std::unique_ptr<Rows> row_weights = optional_rows(weights);
  without_gil([&] { row_weights ? pass.add(rows.view(), row_weights->view()) : pass.add(rows.view()); });
}

}  // namespace

void bind_refinement(py::module_& module) {
  py::class_<Pass>(module, "Pass")
      .def("add", add)
      .def("merge", [](Pass& pass, const Pass& other) { without_gil([&] { pass.merge(other); }); })
      .def("copy", [](const Pass& pass) { return pass; })
      .def("__reduce__", reduce)
      .def(py::pickle([](const Pass& pass) { return to_bytes(pass); },
                      [](const py::bytes& bytes) { return from_bytes(bytes, load_pass); }));

  py::class_<Refinement>(module, "Refinement")
      .def_property_readonly("done", &Refinement::done)
      .def_property_readonly("passes", &Refinement::passes)
      .def("next_pass", [](const Refinement& self) { return without_gil([&] { return self.next_pass(); }); })
      .def("take", [](Refinement& self, const Pass& pass) { without_gil([&] { self.take(pass); }); });
}

}  // namespace streampca::python
