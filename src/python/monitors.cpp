#include <memory>

#include "binding.hpp"

namespace streampca::python {
namespace {

using Frozen = Guarded<Monitor>;
using Adaptive = Guarded<AdaptiveMonitor>;

template <class T>
py::array_t<T> column(const std::vector<Check>& checks, T Check::* field) {
  py::array_t<T> values(std::ssize(checks));
  std::ranges::transform(checks, values.mutable_data(), field);
  return values;
}

py::tuple check(Frozen& self, py::object source) {
  const Rows rows(std::move(source));
  std::vector<Check> checks(static_cast<std::size_t>(rows.view().rows));
  self.with([&](Monitor& monitor) { monitor.check_into(rows.view(), checks); });
  return py::make_tuple(column(checks, &Check::t2), column(checks, &Check::spe),
                        column(checks, &Check::t2_limit), column(checks, &Check::spe_limit),
                        column(checks, &Check::alarm));
}

py::tuple contributions(Frozen& self, py::object source) {
  const Rows rows(std::move(source));
  const Contributions parts =
      self.with([&](const Monitor& monitor) { return monitor.contributions(rows.view()); });
  const auto array = [](const std::vector<double>& values) {
    return py::array(std::ssize(values), values.data());
  };
  return py::make_tuple(array(parts.t2), array(parts.spe), array(parts.combined));
}

py::tuple step(Adaptive& self, py::object source) {
  const Rows rows(std::move(source));
  const Step result = self.with([&](AdaptiveMonitor& monitor) { return monitor.step(rows.view()); });
  return py::make_tuple(result.t2, result.spe, result.t2_limit, result.spe_limit, result.alarm,
                        result.warming_up, result.learned, result.stuck_sensor);
}

template <class T, class Result>
auto reader(Result (T::*getter)() const) {
  return
      [getter](Guarded<T>& self) { return self.with([&](const T& object) { return (object.*getter)(); }); };
}

}  // namespace

void bind_monitors(py::module_& module) {
  py::class_<Frozen>(module, "Monitor")
      .def(py::init([](const Model& model, const MonitorOptions& options) {
        const py::gil_scoped_release release;
        return std::make_unique<Frozen>(Monitor(model, options));
      }))
      .def("check", check)
      .def("contributions", contributions)
      .def("calibrate",
           [](Frozen& self, py::object source) {
             const Rows rows(std::move(source));
             self.with([&](Monitor& monitor) { monitor.calibrate(rows.view()); });
           })
      .def_property_readonly("t2_limit", reader(&Monitor::t2_limit))
      .def_property_readonly("spe_limit", reader(&Monitor::spe_limit))
      .def_property_readonly("model", reader(&Monitor::model));

  py::class_<Adaptive>(module, "AdaptiveMonitor")
      .def(py::init([](const Options& options, Index warmup, Index refresh, Index hold_off,
                       std::optional<Index> stuck_after, const MonitorOptions& limits) {
        return std::make_unique<Adaptive>(
            AdaptiveMonitor(options, {warmup, refresh, hold_off, stuck_after, limits}));
      }))
      .def("step", step)
      .def("relearn", [](Adaptive& self) { self.with([](AdaptiveMonitor& monitor) { monitor.relearn(); }); })
      .def_property_readonly("warming_up", reader(&AdaptiveMonitor::warming_up))
      .def("monitor",
           [](Adaptive& self) { return std::make_unique<Frozen>(reader(&AdaptiveMonitor::monitor)(self)); })
      .def("save",
           [](Adaptive& self, const std::filesystem::path& path, const Metadata& metadata) {
             self.with([&](const AdaptiveMonitor& monitor) { save(monitor, path, metadata); });
           })
      .def(py::pickle([](Adaptive& self) { return py::bytes(self.with(to_bytes<AdaptiveMonitor>)); },
                      [](const py::bytes& bytes) {
                        std::istringstream in(bytes);
                        return std::make_unique<Adaptive>(load_monitor(in).monitor);
                      }));

  module.def("load_monitor", [](const std::filesystem::path& path) {
    MonitorCheckpoint checkpoint = Guarded(path).with([](const auto& file) { return load_monitor(file); });
    return py::make_tuple(std::make_unique<Adaptive>(std::move(checkpoint.monitor)),
                          to_dict(checkpoint.metadata));
  });
}

}  // namespace streampca::python
