#pragma once

#include <pybind11/numpy.h>

#include <optional>

#include <streampca/model.hpp>

#include "interpreter.hpp"

namespace streampca::python {

/// A model, kept from its first use until the next update. As in scikit-learn, the caller may change the
/// arrays of its components and mean, so those are copies, which are compared with the model before each use.
class Snapshot {
 public:
  Snapshot() = default;
  explicit Snapshot(std::optional<Model> model) : model_(std::move(model)) {}
  /// It takes the edits so far, but does not share the arrays.
  Snapshot(const Snapshot& other);
  Snapshot(Snapshot&&) noexcept = default;
  Snapshot& operator=(const Snapshot& other) { return *this = Snapshot(other); }
  Snapshot& operator=(Snapshot&&) noexcept = default;
  ~Snapshot() = default;

  [[nodiscard]] bool empty() const { return !model_; }
  /// The calls below need a model.
  template <class Learner>
  Snapshot& of(const std::optional<Learner>& learner) {
    if (!model_) {
      model_ = without_gil([&] { return learner->model(); });
    }
    return *this;
  }

  const Model& model(bool whiten);
  /// As it was last used.
  [[nodiscard]] const Model& last() const { return *model_; }
  /// Empty unless it has been edited.
  std::optional<Model> edited();

  /// `is_mean` chooses between the mean and the components.
  py::object lend(bool is_mean);
  void assign(bool is_mean, const py::array_t<double, py::array::c_style | py::array::forcecast>& values);

 private:
  using Array = py::array_t<double, py::array::c_style>;

  void take_edits();

  std::optional<Model> model_;
  bool is_edited_ = false;
  std::optional<Array> components_;
  std::optional<Array> mean_;
};

/// Gives a class of Guarded states the calls on their snapshot. A state has `snapshot`, `learner`, `names`,
/// `n_samples_seen` and `n_features`.
template <class Class>
void bind_snapshot(Class& type) {
  using Self = typename Class::type;
  const auto of = [](auto& state) -> Snapshot& { return state.snapshot.of(state.learner); };
  type.def("snapshot",
           [of](Self& self, bool whiten) {
             return self.read([&](auto& state) -> py::object {
               return state.n_samples_seen() == 0
                          ? py::object(py::none())
                          : py::object(py::make_tuple(Model(of(state).model(whiten)), state.names));
             });
           })
      .def("lend",
           [of](Self& self, bool is_mean) {
             return self.read([&](auto& state) {
               return state.n_samples_seen() == 0 ? py::object(py::none()) : of(state).lend(is_mean);
             });
           })
      .def("assign",
           [of](Self& self, bool is_mean, const py::object& values) {
             return self.change([&](auto& state) {
               if (state.n_samples_seen() > 0) {
                 of(state).assign(is_mean, values);
               }
               return state.n_samples_seen() > 0;
             });
           })
      .def_property_readonly(
          "edited", [](Self& self) { return self.read([](auto& state) { return state.snapshot.edited(); }); })
      .def_property_readonly(
          "n_samples_seen",
          [](Self& self) { return self.read([](const auto& state) { return state.n_samples_seen(); }); })
      .def_property_readonly(
          "features",
          [](Self& self) {
            return self.read([](const auto& state) { return std::pair(state.n_features(), state.names); });
          })
      .def("rename",
           [](Self& self, const py::tuple& names) { self.change([&](auto& state) { state.names = names; }); })
      .def("__deepcopy__",
           [](Self& self, const py::handle& /*memo*/) { return std::make_unique<Self>(self.copy()); });
}

}  // namespace streampca::python
