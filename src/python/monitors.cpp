#include <pybind11/numpy.h>

#include <memory>

#include "binding.hpp"
#include "guarded.hpp"
#include "options.hpp"
#include "rows.hpp"
#include "storage.hpp"

namespace streampca::python {
namespace {

template <class T>
struct Named {
  T monitor;
  py::tuple names;
};

using Frozen = Guarded<Named<Monitor>>;
using Adaptive = Guarded<Named<AdaptiveMonitor>>;

template <class T>
auto wrap(T monitor, const py::tuple& names) {
  return std::make_unique<Guarded<Named<T>>>(Named<T>{std::move(monitor), names});
}

/// A named tuple, made without running Python code, in which a signal handler could raise.
template <class... Values>
py::object named_tuple(const py::type& type, const Values&... values) {
  auto tuple = py::reinterpret_steal<py::tuple>(
      PyType_GenericAlloc(reinterpret_cast<PyTypeObject*>(type.ptr()), sizeof...(values)));
  if (!tuple) {
    throw py::error_already_set();
  }
  Index place = 0;
  const auto put = [&]<class T>(const T& value) {
    if constexpr (std::is_same_v<T, py::object>) {
      PyTuple_SET_ITEM(tuple.ptr(), place++, value.inc_ref().ptr());
    } else {
      PyTuple_SET_ITEM(tuple.ptr(), place++, py::cast(value).release().ptr());
    }
  };
  (put(values), ...);
  return tuple;
}

/// A monitor's input as rows, and its names.
std::pair<py::object, py::tuple> readings_of(const py::object& input) {
  if (is_plain_array(input)) {
    return {input, py::tuple()};
  }
  return call_python(py::module_::import("streampca._input").attr("as_readings"), py::make_tuple(input))
      .cast<std::pair<py::object, py::tuple>>();
}

template <class Get>
py::object column(const std::vector<Check>& checks, Get get) {
  using T = std::remove_cvref_t<std::invoke_result_t<Get, const Check&>>;
  py::array_t<T> values({std::ssize(checks)}, {sizeof(T)});
  std::ranges::transform(checks, values.mutable_data(), get);
  return values;
}

std::unique_ptr<Frozen> trained_on(const py::object& input, const MonitorOptions& options) {
  const auto [source, names] = readings_of(input);
  const Rows rows(source);
  return wrap(without_gil([&] { return Monitor::trained_on(rows.view(), options); }), names);
}

py::object check(Frozen& self, const py::object& input, const py::type& result_type) {
  const auto [source, names] = readings_of(input);
  const Rows rows(source);
  std::vector<Check> checks(static_cast<std::size_t>(rows.view().rows));
  self.change([&](Named<Monitor>& state) {
    require_same_names(state.names, names);
    without_gil([&] { state.monitor.check_into(rows.view(), checks); });
  });
  return named_tuple(result_type, column(checks, &Check::t2), column(checks, &Check::spe),
                     column(checks, &Check::t2_limit), column(checks, &Check::spe_limit),
                     column(checks, &Check::alarm), column(checks, &Check::index),
                     column(checks, &Check::n_missing),
                     column(checks, [](const Check& one) { return one.suspect.value_or(-1); }));
}

void calibrate(Frozen& self, const py::object& input) {
  const auto [source, names] = readings_of(input);
  const Rows rows(source);
  self.change([&](Named<Monitor>& state) {
    require_same_names(state.names, names);
    without_gil([&] { state.monitor.calibrate(rows.view()); });
  });
}

py::tuple contributions(Frozen& self, const py::object& input) {
  const auto [source, names] = readings_of(input);
  const Rows rows(source);
  const Contributions parts = self.read([&](const Named<Monitor>& state) {
    require_same_names(state.names, names);
    return without_gil([&] { return state.monitor.contributions(rows.view()); });
  });
  const auto array = [](const std::vector<double>& values) {
    return py::array(std::ssize(values), values.data());
  };
  return py::make_tuple(array(parts.t2), array(parts.spe), array(parts.combined));
}

py::object step(Adaptive& self, const py::object& input, const py::type& result_type) {
  const auto [source, names] = readings_of(input);
  const Rows rows(source);
  const Step result = self.change([&](Named<AdaptiveMonitor>& state) {
    require_same_names(state.names, names);
    const Step found = without_gil([&] { return state.monitor.step(rows.view()); });
    if (state.names.empty()) {
      state.names = names;
    }
    return found;
  });
  return named_tuple(result_type, result.t2, result.spe, result.t2_limit, result.spe_limit, result.alarm,
                     result.warming_up, result.learned, result.stuck_sensor, result.index, result.n_missing,
                     result.suspect, result.drift, result.stalled);
}

void relearn(Adaptive& self, bool keep_scoring) {
  self.change([&](Named<AdaptiveMonitor>& state) {
    without_gil(
        [&] { state.monitor.relearn(keep_scoring ? Meanwhile::keep_scoring : Meanwhile::stay_quiet); });
    if (state.monitor.n_features() == 0) {
      state.names = py::tuple();
    }
  });
}

template <class T>
py::object monitor_state(Guarded<Named<T>>& self) {
  return self.read([](const Named<T>& state) {
    return py::make_tuple(to_bytes(without_gil([&] { return state.monitor.without_raw_rows(); })),
                          state.names);
  });
}

template <class T>
auto monitor_from_state(const py::object& state) {
  const auto [content, names] = content_and_names(state);
  return wrap(from_bytes(content, [](std::istream& in) { return std::get<T>(load_any(in).object); }), names);
}

/// (monitor, metadata), for either kind.
py::tuple load_either(const std::filesystem::path& path) {
  AnyCheckpoint found = without_gil([&] { return load_any(path); });
  const auto result = [&](auto monitor) {
    return py::make_tuple(wrap(std::move(monitor), names_in(found.metadata)), to_dict(found.metadata));
  };
  if (auto* frozen = std::get_if<Monitor>(&found.object)) {
    return result(std::move(*frozen));
  }
  if (auto* adaptive = std::get_if<AdaptiveMonitor>(&found.object)) {
    return result(std::move(*adaptive));
  }
  throw InvalidCheckpoint(path.string() + ": the file holds no monitor (open it with load or load_model)");
}

template <class T, class Result>
auto reader(Result (T::*getter)() const) {
  return [getter](Guarded<Named<T>>& self) {
    return self.read([&](const Named<T>& state) { return (state.monitor.*getter)(); });
  };
}

/// A class with what both kinds of monitor have.
template <class T>
auto monitor_class(py::module_& module, const char* name) {
  using Self = Guarded<Named<T>>;
  py::class_<Self> type(module, name);
  type.def_property(
          "names", [](Self& self) { return self.read([](const Named<T>& state) { return state.names; }); },
          [](Self& self, const py::tuple& names) {
            self.change([&](Named<T>& state) { state.names = names; });
          })
      .def("__deepcopy__",
           [](Self& self, const py::handle& /*memo*/) { return std::make_unique<Self>(self.copy()); })
      .def("save",
           [](Self& self, const std::filesystem::path& path, const Metadata& notes) {
             self.read([&](const Named<T>& state) { save_named(state.monitor, path, notes, state.names); });
           })
      .def("__reduce__", reduce)
      .def(py::pickle(&monitor_state<T>, &monitor_from_state<T>));
  return type;
}

MonitorOptions monitor_options(double confidence, const py::handle& spe_method, Index consecutive,
                               std::optional<double> t2_limit, std::optional<double> spe_limit) {
  constexpr std::array methods{"three_moment", "jackson_mudholkar"};
  const auto method = static_cast<SpeMethod>(find_choice("spe_method", spe_method, methods));
  return {confidence, method, consecutive, t2_limit, spe_limit};
}

void bind_frozen(py::module_& module) {
  monitor_class<Monitor>(module, "Monitor")
      .def(py::init([](const Model& model, const py::tuple& names, const MonitorOptions& options) {
        return wrap(without_gil([&] { return Monitor(model, options); }), names);
      }))
      .def_static("trained_on", trained_on)
      .def("check", check)
      .def("contributions", contributions)
      .def("calibrate", calibrate)
      .def_property_readonly("t2_limit", reader(&Monitor::t2_limit))
      .def_property_readonly("spe_limit", reader(&Monitor::spe_limit))
      .def_property_readonly("model", reader(&Monitor::model));
}

void bind_adaptive(py::module_& module) {
  monitor_class<AdaptiveMonitor>(module, "AdaptiveMonitor")
      .def(py::init([](const py::handle& keywords, Index warmup, Index refresh, Index hold_off,
                       std::optional<Index> stuck_after, const MonitorOptions& limits) {
        return wrap(AdaptiveMonitor(read_options(keywords), {warmup, refresh, hold_off, stuck_after, limits}),
                    py::tuple());
      }))
      .def("step", step)
      .def("relearn", relearn)
      .def_property_readonly("warming_up", reader(&AdaptiveMonitor::warming_up))
      .def("monitor",
           [](Adaptive& self) {
             return self.read([](const auto& state) { return wrap(state.monitor.monitor(), state.names); });
           })
      .def_property_readonly("drift", reader(&AdaptiveMonitor::drift));

  module.def("load_monitor", load_either);
}

}  // namespace

void bind_monitors(py::module_& module) {
  py::class_<MonitorOptions>(module, "MonitorOptions").def(py::init(&monitor_options));
  bind_frozen(module);
  bind_adaptive(module);
}

}  // namespace streampca::python
