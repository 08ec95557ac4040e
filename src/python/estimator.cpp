#include <pybind11/numpy.h>
#include <memory>
#include <optional>

#include "binding.hpp"
#include "guarded.hpp"
#include "learning.hpp"
#include "options.hpp"
#include "rows.hpp"
#include "snapshot.hpp"
#include "storage.hpp"

namespace streampca::python {
namespace {

/// All that an IncrementalPCA has learned. With neither a learner nor a model it is unfitted.
struct Fit {
  std::optional<IncrementalPCA> learner = std::nullopt;
  /// Without a learner it is frozen.
  Snapshot snapshot = {};
  py::tuple names = py::tuple();
  /// Keywords that are known to match the learner's options.
  KeywordValues accepted = {};
  /// No two states of any fits share one. The GIL guards the count.
  std::uint64_t version = new_version();

  static std::uint64_t new_version() {
    static std::uint64_t count = 0;
    return ++count;
  }
  void note_change() {
    snapshot = {};
    version = new_version();
  }

  /// Until rows have fixed the width, the options may still change.
  static Fit of(IncrementalPCA pca, const py::tuple& names) {
    return pca.n_features() > 0 ? Fit{std::move(pca), {}, names} : Fit{};
  }

  [[nodiscard]] bool frozen() const { return !snapshot.empty() && !learner; }
  [[nodiscard]] Index n_features() const {
    return frozen() ? snapshot.last().n_features() : (learner ? learner->n_features() : 0);
  }
  [[nodiscard]] std::int64_t n_samples_seen() const {
    return frozen() ? snapshot.last().n_samples_seen() : (learner ? learner->n_samples_seen() : 0);
  }

  /// Whitening only scales the scores, so it alone may differ from the options that the stream began with.
  void require_learning(Options options) const {
    if (frozen()) {
      throw InvalidInput("this model is frozen and cannot learn; resume from a full checkpoint");
    }
    options.whiten = learner && learner->options().whiten;
    if (learner && learner->options() != options) {
      throw InvalidInput("an option changed mid-stream (" + describe_difference(learner->options(), options) +
                         "); set it back, or call fit");
    }
  }

  [[nodiscard]] IncrementalPCA copy_of_learner(const Options& options) const {
    require_learning(options);
    IncrementalPCA copy = without_gil([&] { return learner ? *learner : IncrementalPCA(options); });
    copy.set_whitening(options.whiten);
    return copy;
  }
};

using Estimator = Guarded<Fit>;

std::unique_ptr<Estimator> wrap(Fit fit) { return std::make_unique<Estimator>(std::move(fit)); }

void partial_fit(Estimator& self, const py::handle& keywords, py::object source, const py::tuple& names,
                 const py::object& weights) {
  const Options options = read_options(keywords);
  const Rows rows(std::move(source));
  const std::unique_ptr<Rows> row_weights = optional_rows(weights);
  self.change([&](Fit& fit) {
    fit.require_learning(options);
    require_same_names(fit.names, names);
    if (fit.learner) {
      add_rows(*fit.learner, rows, row_weights.get());
      fit.note_change();
    } else {
      IncrementalPCA first(options);
      add_rows(first, rows, row_weights.get());
      fit = Fit::of(std::move(first), names);
    }
  });
}

/// The usual batch of a stream, in one call. False, with nothing done, if it needs converting or any other
/// care.
bool try_array(Estimator& self, const py::handle& keywords, const py::object& source) {
  if (!is_plain_array(source) || py::reinterpret_borrow<py::array>(source).ndim() != 2) {
    return false;
  }
  const Rows rows(source);
  return self.change([&](Fit& fit) {
    if (!fit.learner || !fit.names.empty() || fit.learner->n_features() != rows.view().cols) {
      return false;
    }
    if (!fit.accepted.are_those_of(keywords)) {
      KeywordValues values(keywords);
      fit.require_learning(read_options(keywords));
      fit.accepted = std::move(values);
    }
    add_rows(*fit.learner, rows, nullptr);
    fit.note_change();
    return true;
  });
}

void add_pieces(Estimator& self, const py::handle& keywords, const py::function& next) {
  const Options options = read_options(keywords);
  self.change([&](Fit& fit) {
    IncrementalPCA pca = fit.copy_of_learner(options);
    const py::tuple names = add_each_piece(pca, fit.names, next);
    fit = Fit::of(std::move(pca), names);
  });
}

std::unique_ptr<Estimator> fit_all(const py::handle& keywords, py::object source, const py::tuple& names,
                                   const py::object& weights, py::object progress) {
  const Options options = read_options(keywords);
  const RefineOptions refining = read_refine_options(keywords);
  Rows rows(std::move(source), std::move(progress));
  rows.expect_more_passes();
  const std::unique_ptr<Rows> row_weights = optional_rows(weights);
  const MatrixView* weights_view = row_weights ? &row_weights->view() : nullptr;
  return wrap(Fit::of(
      without_gil([&] { return streampca::fit_all(options, rows.view(), weights_view, refining); }), names));
}

/// The refinement, and the version of the fit that it is of.
std::pair<Refinement, std::uint64_t> begin_refinement(Estimator& self, const py::handle& keywords,
                                                      int passes_spent) {
  const Options options = read_options(keywords);
  RefineOptions refining = read_refine_options(keywords);
  if (refining.max_passes > passes_spent) {
    *refining.max_passes -= passes_spent;
  }
  return self.read([&](const Fit& fit) {
    fit.require_learning(options);
    if (!fit.learner) {
      throw InvalidInput("refine: no rows have been accepted yet; call partial_fit first");
    }
    return std::pair(without_gil([&] { return Refinement(*fit.learner, refining); }), fit.version);
  });
}

void end_refinement(Estimator& self, const Refinement& refinement, std::uint64_t version) {
  if (refinement.passes() == 0) {
    return;
  }
  IncrementalPCA refined = without_gil([&] { return refinement.result(); });
  self.change([&](Fit& fit) {
    if (fit.version != version) {
      throw InvalidInput("refine: the estimator changed during the passes");
    }
    check_signals();
    fit = Fit::of(std::move(refined), fit.names);
  });
}

void merge(Estimator& self, const py::handle& keywords, Estimator& other, const py::handle& other_keywords) {
  const Options options = read_options(keywords);
  const Options other_options = read_options(other_keywords);
  // A copy, so that two locks are never held at once.
  const std::pair<IncrementalPCA, py::tuple> shard =
      other.read([&](const Fit& fit) { return std::pair(fit.copy_of_learner(other_options), fit.names); });
  self.change([&](Fit& fit) {
    require_same_names(fit.names, shard.second);
    IncrementalPCA merged = fit.copy_of_learner(options);
    without_gil([&] { merged.merge(shard.first); });
    check_signals();
    fit = Fit::of(std::move(merged), fit.names.empty() ? shard.second : fit.names);
  });
}

void decay(Estimator& self, const py::handle& keywords, double factor) {
  const Options options = read_options(keywords);
  self.change([&](Fit& fit) {
    fit.require_learning(options);
    fit.learner ? fit.learner->decay(factor) : IncrementalPCA(options).decay(factor);
    fit.note_change();
  });
}

using Doubles = py::array_t<double, py::array::c_style | py::array::forcecast>;

std::unique_ptr<Estimator> continue_fit(const py::handle& keywords, std::int64_t n_samples,
                                        const Doubles& mean, const Doubles& variance,
                                        const Doubles& components, const Doubles& singular_values,
                                        const py::tuple& names) {
  const Options options = read_options(keywords);
  const auto span = [](const Doubles& values) {
    return std::span(values.data(), static_cast<std::size_t>(values.size()));
  };
  const ForeignFit fit{n_samples, span(mean), span(variance), span(components), span(singular_values)};
  return wrap(Fit::of(without_gil([&] { return IncrementalPCA(options, fit); }), names));
}

void save_file(Estimator& self, const py::handle& keywords, const std::filesystem::path& path,
               const Metadata& notes) {
  const Options options = read_options(keywords);
  self.read([&](Fit& fit) {
    if (fit.frozen()) {
      save_named(fit.snapshot.model(options.whiten), path, notes, fit.names);
    } else if (fit.learner && fit.learner->options() == options) {
      save_named(*fit.learner, path, notes, fit.names);
    } else {
      save_named(fit.copy_of_learner(options), path, notes, fit.names);
    }
  });
}

/// (content, names), where the content is a checkpoint's bytes, a frozen Model or None.
py::object get_state(Estimator& self, bool raw_rows) {
  return self.read([&](Fit& fit) {
    py::object content = py::none();
    if (fit.frozen()) {
      content = py::cast(Model(fit.snapshot.edited().value_or(fit.snapshot.last())));
    } else if (fit.learner && raw_rows) {
      content = to_bytes(*fit.learner);
    } else if (fit.learner) {
      content = to_bytes(without_gil([&] { return fit.learner->without_raw_rows(); }));
    }
    return py::make_tuple(content, fit.names);
  });
}

std::unique_ptr<Estimator> from_content(const py::object& content, const py::tuple& names) {
  if (py::isinstance<py::bytes>(content)) {
    return wrap(Fit::of(from_bytes(content, [](std::istream& in) { return load(in).pca; }), names));
  }
  return wrap({std::nullopt, Snapshot(content.cast<std::optional<Model>>()), names});
}

template <class Getter>
auto reader(Getter getter) {
  return [getter](Estimator& self) { return self.read(getter); };
}

}  // namespace

void bind_estimator(py::module_& module) {
  py::class_<Estimator> type(module, "Estimator");
  bind_snapshot(type);
  type.def(py::init(&from_content), py::arg("content") = py::none(), py::arg("names") = py::tuple())
      .def("partial_fit", partial_fit)
      .def("try_array", try_array)
      .def("add_pieces", add_pieces)
      .def("merge", merge)
      .def("decay", decay)
      .def("begin_refinement", begin_refinement)
      .def("end_refinement", end_refinement)
      .def("take", take<Fit>)
      .def_property_readonly("truncates",
                             reader([](const Fit& fit) { return fit.learner && fit.learner->truncates(); }))
      .def_property_readonly("n_passes", reader([](const Fit& fit) {
                               return fit.learner ? std::optional(fit.learner->n_passes()) : std::nullopt;
                             }))
      .def("save", save_file)
      .def("state_with_raw_rows", [](Estimator& self) { return get_state(self, true); })
      .def("__reduce__", reduce)
      .def(py::pickle(
          [](Estimator& self) { return get_state(self, false); },
          [](const py::object& state) { return std::apply(from_content, content_and_names(state)); }));

  module.def("fit_all", fit_all);
  module.def("continue_fit", continue_fit);
  module.def("load", [](const std::filesystem::path& path) {
    AnyCheckpoint found = without_gil([&] { return load_any(path); });
    const py::tuple names = names_in(found.metadata);
    if (auto* window = std::get_if<WindowedPCA>(&found.object)) {
      const py::dict keywords = to_keywords(window->options());
      keywords["window"] = window->window_options().rows;
      keywords["panes"] = window->window_options().panes;
      return py::tuple(
          py::make_tuple(wrap_window(std::move(*window), names), keywords, to_dict(found.metadata)));
    }
    auto* pca = std::get_if<IncrementalPCA>(&found.object);
    if (pca == nullptr) {
      const bool is_model = std::holds_alternative<Model>(found.object);
      throw InvalidCheckpoint(
          path.string() + ": the file holds " +
          (is_model ? "a frozen model (open it with load_model)" : "a monitor (open it with load_monitor)"));
    }
    const py::dict keywords = to_keywords(pca->options());
    return py::tuple(
        py::make_tuple(wrap(Fit::of(std::move(*pca), names)), keywords, to_dict(found.metadata)));
  });
}

}  // namespace streampca::python
