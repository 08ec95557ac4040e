#include <pybind11/numpy.h>

#include "binding.hpp"
#include "options.hpp"
#include "rows.hpp"
#include "storage.hpp"

namespace streampca::python {
namespace {

using Mapping = void (Model::*)(const MatrixView&, const OutputView&) const;

template <class T>
py::array apply_as(const Model& model, Mapping mapping, const Rows& rows, Index width) {
  py::array_t<T> out({rows.view().rows, width});
  const OutputView view = OutputView::row_major(out.mutable_data(), rows.view().rows, width);
  without_gil([&] { (model.*mapping)(rows.view(), view); });
  return out;
}

auto mapper(Mapping mapping, Index (Model::*width)() const) {
  return [=](const Model& model, py::object source, bool single) {
    const Rows rows(std::move(source));
    const Index columns = width != nullptr ? (model.*width)() : 1;
    return single ? apply_as<float>(model, mapping, rows, columns)
                  : apply_as<double>(model, mapping, rows, columns);
  };
}

auto array_reader(Model::Array which) {
  return [which](const py::object& self) {
    const std::span<const double> values = self.cast<const Model&>().array(which);
    py::array_t<double> array(std::ssize(values), values.data(), self);
    array.attr("flags").attr("writeable") = false;
    return array;
  };
}

}  // namespace

void bind_model(py::module_& module) {
  using Array = Model::Array;
  py::class_<Model>(module, "Model")
      .def_property_readonly("n_components", &Model::n_components)
      .def_property_readonly("n_features", &Model::n_features)
      .def_property_readonly("n_samples_seen", &Model::n_samples_seen)
      .def_property_readonly("keywords", [](const Model& model) { return to_keywords(model.options()); })
      .def_property_readonly("total_variance", &Model::total_variance)
      .def_property_readonly("noise_variance", &Model::noise_variance)
      .def_property_readonly("is_exact", &Model::is_exact)
      .def_property_readonly("missed_variance", &Model::missed_variance)
      .def_property_readonly("components", array_reader(Array::components))
      .def_property_readonly("singular_values", array_reader(Array::singular_values))
      .def_property_readonly("explained_variance", array_reader(Array::explained_variance))
      .def_property_readonly("explained_variance_ratio", array_reader(Array::explained_variance_ratio))
      .def_property_readonly("mean", array_reader(Array::mean))
      .def_property_readonly("variance", array_reader(Array::variance))
      .def_property_readonly("scale", array_reader(Array::scale))
      .def_property_readonly("component_errors", array_reader(Array::component_errors))
      .def_property_readonly("training_errors", array_reader(Array::training_errors))
      .def("transform", mapper(&Model::transform_into, &Model::n_components))
      .def("inverse_transform", mapper(&Model::inverse_transform_into, &Model::n_features))
      .def("reconstruction_error", mapper(&Model::reconstruction_error_into, nullptr))
      .def("score_samples", mapper(&Model::score_samples_into, nullptr))
      .def("truncated", &Model::truncated)
      .def("aligned_to", &Model::aligned_to)
      .def("save", save_named<Model>)
      .def("__reduce__", reduce)
      .def(py::pickle([](const Model& model) { return to_bytes(model); },
                      [](const py::bytes& bytes) {
                        return from_bytes(bytes, [](std::istream& in) { return load_model(in); });
                      }));

  module.def("load_model", [](const std::filesystem::path& path) {
    Metadata metadata;
    const Model model = without_gil([&] { return load_model(path, &metadata); });
    return py::make_tuple(model, names_in(metadata), to_dict(metadata));
  });
}

}  // namespace streampca::python
