#pragma once

#include "binding.hpp"
#include "guarded.hpp"
#include "rows.hpp"

// What an estimator and a window share.
namespace streampca::python {

template <class Learner>
void add_rows(Learner& pca, const Rows& rows, const Rows* weights) {
  without_gil([&] {
    weights != nullptr ? pca.partial_fit(rows.view(), weights->view()) : pca.partial_fit(rows.view());
  });
}

/// Adds each (rows, weights, names) that `next` returns, until None. Returns the names that then hold.
template <class Learner>
py::tuple add_each_piece(Learner& pca, py::tuple names, const py::function& next) {
  for (py::object piece; !(piece = call_python(next, py::tuple())).is_none();) {
    const auto [source, weights, given] = piece.cast<std::tuple<py::object, py::object, py::tuple>>();
    require_same_names(names, given);
    names = pca.n_features() == 0 ? given : names;
    add_rows(pca, Rows(source), optional_rows(weights).get());
  }
  check_signals();
  return names;
}

/// Moves all that `other` has learned to `self`.
template <class State>
void take(Guarded<State>& self, Guarded<State>& other) {
  State taken = other.change([](State& state) { return std::exchange(state, State{}); });
  self.change([&](State& state) {
    check_signals();
    std::swap(state, taken);
  });
}

}  // namespace streampca::python
