#include "options.hpp"

#include <pybind11/stl.h>

#include <algorithm>

#include <streampca/errors.hpp>
#include <streampca/option_list.hpp>

namespace streampca::python {
namespace {

[[noreturn]] void refuse(const char* keyword, const py::handle& value, const std::string& rule) {
  throw InvalidInput(std::string(keyword) + " is " + std::string(py::repr(value)) + rule);
}

template <class T>
T from_python(const char* keyword, const py::handle& value) try {
  if constexpr (Choice<T>) {
    return static_cast<T>(find_choice(keyword, value, choice_names(T{})));
  } else {
    return value.cast<T>();
  }
} catch (const py::cast_error&) {
  refuse(keyword, value, ", which is of the wrong type");
}

template <class T>
py::object to_python(const T& value) {
  if constexpr (Choice<T>) {
    return py::str(name_of(value));
  } else {
    return py::cast(value);
  }
}

/// Made once, as every partial_fit reads the options.
const std::vector<py::handle>& interned_names() {
  static const std::vector<py::handle> names = [] {
    std::vector<py::handle> list;
    for_each_option([&](const char* name, auto /*member*/, const char* /*help*/) {
      list.emplace_back(PyUnicode_InternFromString(name));
    });
    return list;
  }();
  return names;
}

/// As in scikit-learn, an n_components that is not an integer is a share of the variance.
bool is_share(std::string_view keyword, const py::handle& value) {
  return keyword == "n_components" && PyNumber_Check(value.ptr()) != 0 && PyIndex_Check(value.ptr()) == 0;
}

void set_share(Options& options, const py::handle& value) {
  const auto share = from_python<double>("n_components", value);
  if (!(share > 0 && share < 1) || options.variance_fraction) {
    refuse("n_components", value, "; it must be an int or, without variance_fraction, a share in (0, 1)");
  }
  options.variance_fraction = share;
}

}  // namespace

std::size_t find_choice(const char* keyword, const py::handle& value, std::span<const char* const> words) {
  for (std::size_t i = 0; i < words.size() && py::isinstance<py::str>(value); ++i) {
    if (PyUnicode_CompareWithASCIIString(value.ptr(), words[i]) == 0) {
      return i;
    }
  }
  std::string list;
  for (const char* word : words) {
    list.append(list.empty() ? "" : ", ").append(word);
  }
  refuse(keyword, value, "; it must be one of " + list);
}

Options read_options(const py::handle& keywords) {
  Options options;
  py::object share;
  auto interned = interned_names().begin();
  for_each_option([&]<class T>(const char* name, T Options::* member, const char* /*help*/) {
    const py::object value = py::getattr(keywords, *interned++);
    if (is_share(name, value)) {
      share = value;
    } else {
      options.*member = from_python<T>(name, value);
    }
  });
  if (share) {
    set_share(options, share);
  }
  return options;
}

RefineOptions read_refine_options(const py::handle& keywords) {
  return {from_python<double>("tolerance", keywords.attr("tolerance")),
          from_python<std::optional<int>>("max_passes", keywords.attr("max_passes"))};
}

WindowOptions read_window_options(const py::handle& keywords) {
  return {from_python<std::optional<std::int64_t>>("window", keywords.attr("window")),
          from_python<Index>("panes", keywords.attr("panes"))};
}

KeywordValues::KeywordValues(const py::handle& keywords) {
  for (const py::handle name : interned_names()) {
    values_.push_back(py::getattr(keywords, name));
  }
}

bool KeywordValues::are_those_of(const py::handle& keywords) const {
  return std::ranges::equal(values_, interned_names(), [&](const py::object& value, const py::handle& name) {
    return value.is(py::getattr(keywords, name));
  });
}

py::dict to_keywords(const Options& options) {
  const double share = options.n_components ? 1 : options.variance_fraction.value_or(1);
  py::dict keywords;
  for_each_option([&](const char* name, auto member, const char* /*help*/) {
    keywords[name] = to_python(options.*member);
  });
  if (share < 1) {
    keywords["variance_fraction"] = py::none();
    keywords["n_components"] = share;
  }
  return keywords;
}

}  // namespace streampca::python
