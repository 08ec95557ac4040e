#pragma once

#include <pybind11/stl.h>
#include <pybind11/stl/filesystem.h>

#include <sstream>

#include <streampca/checkpoint.hpp>

#include "interpreter.hpp"

// What files and pickles share.
namespace streampca::python {

template <class T>
py::bytes to_bytes(const T& object) {
  return without_gil([&] {
    std::ostringstream out;
    save(object, out);
    return std::move(out).str();
  });
}

template <class Load>
auto from_bytes(const py::bytes& bytes, Load load) {
  std::istringstream in(bytes);
  return without_gil([&] { return load(in); });
}

template <class T>
void save_named(const T& object, const std::filesystem::path& path, Metadata notes, const py::tuple& names) {
  std::vector<std::string> texts;
  for (const py::handle name : names) {
    texts.emplace_back(py::str(name));
  }
  set_feature_names(notes, texts);
  without_gil([&] { save(object, path, notes); });
}

inline py::tuple names_in(const Metadata& metadata) { return py::cast(feature_names(metadata)); }

/// As bytes, since C++ callers may store any.
inline py::dict to_dict(const Metadata& metadata) {
  py::dict result;
  for (const auto& [key, value] : metadata) {
    result[py::bytes(key)] = py::bytes(value);
  }
  return result;
}

/// A pickle's state is (content, names). In 0.1.0 it was the content alone.
inline std::pair<py::object, py::tuple> content_and_names(const py::object& state) {
  return py::isinstance<py::tuple>(state) ? state.cast<std::pair<py::object, py::tuple>>()
                                          : std::pair(state, py::tuple());
}

/// A `__reduce__` for every protocol. Without one, protocols 0 and 1 abort in pybind11's base class.
inline py::tuple reduce(const py::object& self) {
  return py::make_tuple(py::module_::import("copyreg").attr("__newobj__"), py::make_tuple(py::type::of(self)),
                        self.attr("__getstate__")());
}

}  // namespace streampca::python
