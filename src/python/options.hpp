#pragma once

#include <pybind11/pybind11.h>

#include <span>
#include <vector>

#include <streampca/refine.hpp>
#include <streampca/windowed_pca.hpp>

// Python's keywords to and from the library's options.
namespace streampca::python {

namespace py = pybind11;

/// From the attributes of an IncrementalPCA.
Options read_options(const py::handle& keywords);
RefineOptions read_refine_options(const py::handle& keywords);
WindowOptions read_window_options(const py::handle& keywords);
py::dict to_keywords(const Options& options);

/// The objects that those attributes held at one time. Comparing them is faster than reading the options.
class KeywordValues {
 public:
  KeywordValues() = default;
  explicit KeywordValues(const py::handle& keywords);
  [[nodiscard]] bool are_those_of(const py::handle& keywords) const;

 private:
  std::vector<py::object> values_;
};

/// The place of `value` among the words for a keyword's choices.
std::size_t find_choice(const char* keyword, const py::handle& value, std::span<const char* const> words);

}  // namespace streampca::python
