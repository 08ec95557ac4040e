#include <memory>
#include <optional>

#include "binding.hpp"

namespace streampca::python {
namespace {

/// An estimator and its latest snapshot, which is computed on first use after an update.
struct Fit {
  IncrementalPCA pca;
  std::optional<Model> model = std::nullopt;
  bool updating = false;

  const Model& snapshot() { return model ? *model : model.emplace(pca.model()); }

  /// While Python code can run, the update is made on a copy, so a signal handler may still save a whole
  /// state.
  template <class Change>
  void update(bool calls_python, Change change) {
    if (updating) {
      throw InvalidInput("the estimator cannot be changed from within its own update");
    }
    if (calls_python) {
      IncrementalPCA next = pca;
      updating = true;
      const std::unique_ptr<bool, void (*)(bool*)> done(&updating, [](bool* flag) { *flag = false; });
      change(next);
      pca = std::move(next);
    } else {
      change(pca);
    }
    model.reset();
  }
};

using Estimator = Guarded<Fit>;
using Mapping = void (Model::*)(const MatrixView&, const OutputView&) const;

template <class T>
py::array apply_as(const Model& model, Mapping mapping, const Rows& rows, Index width) {
  py::array_t<T> out({rows.view().rows, width});
  const OutputView view = OutputView::row_major(out.mutable_data(), rows.view().rows, width);
  {
    const py::gil_scoped_release release;
    (model.*mapping)(rows.view(), view);
  }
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

void bind_model(py::module_& module) {
  using Array = Model::Array;
  py::class_<Model>(module, "Model")
      .def_property_readonly("n_components", &Model::n_components)
      .def_property_readonly("n_features", &Model::n_features)
      .def_property_readonly("n_samples_seen", &Model::n_samples_seen)
      .def_property_readonly("options", [](const Model& model) { return model.options(); })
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
      .def(
          "save",
          [](const Model& model, const std::filesystem::path& path, const Metadata& notes) {
            save(model, path, notes);
          },
          py::call_guard<py::gil_scoped_release>())
      .def(py::pickle([](const Model& model) { return py::bytes(to_bytes(model)); },
                      [](const py::bytes& bytes) {
                        std::istringstream in(bytes);
                        return load_model(in);
                      }));

  module.def("load_model", [](const std::filesystem::path& path) {
    Metadata metadata;
    const Model model = Guarded(path).with([&](const auto& file) { return load_model(file, &metadata); });
    return py::make_tuple(model, to_dict(metadata));
  });
}

void partial_fit(Estimator& self, py::object source, const py::object& weights, py::object progress) {
  const Rows rows(std::move(source), std::move(progress));
  std::optional<Rows> row_weights;
  if (!weights.is_none()) {
    row_weights.emplace(weights);
  }
  self.with([&](Fit& fit) {
    fit.update(rows.calls_python(), [&](IncrementalPCA& pca) {
      row_weights ? pca.partial_fit(rows.view(), row_weights->view()) : pca.partial_fit(rows.view());
    });
  });
}

void merge(Estimator& self, Estimator& other) {
  // A copy, so that two locks are never held at once.
  const IncrementalPCA shard = other.with([](const Fit& fit) { return fit.pca; });
  self.with([&](Fit& fit) { fit.update(false, [&](IncrementalPCA& pca) { pca.merge(shard); }); });
}

template <class Getter>
auto reader(Getter getter) {
  return [getter](Estimator& self) { return self.with([&](const Fit& fit) { return (fit.pca.*getter)(); }); };
}

std::unique_ptr<Estimator> wrap(IncrementalPCA pca) {
  return std::make_unique<Estimator>(Fit{std::move(pca)});
}

}  // namespace

void bind_estimator(py::module_& module) {
  bind_model(module);
  py::class_<Estimator>(module, "Estimator")
      .def(py::init([](const Options& options) { return wrap(IncrementalPCA(options)); }))
      .def("partial_fit", partial_fit)
      .def("merge", merge)
      .def("model", [](Estimator& self) { return self.with([](Fit& fit) { return fit.snapshot(); }); })
      .def_property_readonly("n_samples_seen", reader(&IncrementalPCA::n_samples_seen))
      .def_property_readonly("n_features", reader(&IncrementalPCA::n_features))
      .def_property_readonly("options", reader(&IncrementalPCA::options))
      .def("save",
           [](Estimator& self, const std::filesystem::path& path, const Metadata& metadata) {
             self.with([&](const Fit& fit) { save(fit.pca, path, metadata); });
           })
      .def(py::pickle(
          [](Estimator& self) {
            return py::bytes(self.with([](const Fit& fit) { return to_bytes(fit.pca); }));
          },
          [](const py::bytes& bytes) {
            std::istringstream in(bytes);
            return wrap(load(in).pca);
          }));

  module.def("load", [](const std::filesystem::path& path) {
    Checkpoint checkpoint = Guarded(path).with([](const auto& file) { return load(file); });
    return py::make_tuple(wrap(std::move(checkpoint.pca)), to_dict(checkpoint.metadata));
  });
}

}  // namespace streampca::python
