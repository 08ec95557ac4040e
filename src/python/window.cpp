#include "guarded.hpp"
#include "learning.hpp"
#include "options.hpp"
#include "snapshot.hpp"
#include "storage.hpp"

namespace streampca::python {
namespace {

/// All that a WindowedPCA holds. It has no learner until the first row.
struct WindowFit {
  std::optional<WindowedPCA> learner = std::nullopt;
  py::tuple names = py::tuple();
  Snapshot snapshot = {};

  static WindowFit of(WindowedPCA pca, const py::tuple& names) {
    return pca.n_features() > 0 ? WindowFit{std::move(pca), names} : WindowFit{};
  }

  [[nodiscard]] Index n_features() const { return learner ? learner->n_features() : 0; }
  [[nodiscard]] std::int64_t n_samples_seen() const { return learner ? learner->n_samples_seen() : 0; }

  /// An empty window with the keywords' options. Throws if those are not the learner's.
  [[nodiscard]] std::optional<WindowedPCA> fresh_unless_fitted(const py::handle& keywords) const {
    Options options = read_options(keywords);
    const WindowOptions window = read_window_options(keywords);
    if (!learner) {
      return WindowedPCA(options, window);
    }
    options.whiten = learner->options().whiten;
    if (options != learner->options() || window != learner->window_options()) {
      const std::string difference = describe_difference(learner->options(), options);
      throw InvalidInput("an option changed mid-stream (" +
                         (difference.empty() ? "window or panes" : difference) +
                         "); set it back, or call fit");
    }
    return std::nullopt;
  }
};

using Window = Guarded<WindowFit>;

/// Calls work(pca) on the learner, or on a new one that is then kept. It returns the names.
template <class Work>
void update(Window& self, const py::handle& keywords, Work work) {
  self.change([&](WindowFit& fit) {
    if (std::optional<WindowedPCA> fresh = fit.fresh_unless_fitted(keywords)) {
      const py::tuple names = work(*fresh, fit.names);
      fit = WindowFit::of(std::move(*fresh), names);
    } else {
      work(*fit.learner, fit.names);
      fit.snapshot = {};
    }
  });
}

void add_to_window(Window& self, const py::handle& keywords, py::object source, const py::tuple& names,
                   const py::object& weights) {
  const Rows rows(std::move(source));
  const std::unique_ptr<Rows> row_weights = optional_rows(weights);
  update(self, keywords, [&](WindowedPCA& pca, const py::tuple& known) {
    require_same_names(known, names);
    add_rows(pca, rows, row_weights.get());
    return names;
  });
}

void add_pieces_to_window(Window& self, const py::handle& keywords, const py::function& next) {
  update(self, keywords, [&](WindowedPCA& pca, const py::tuple& known) {
    WindowedPCA aside = pca;
    py::tuple names = add_each_piece(aside, known, next);
    pca = std::move(aside);
    return names;
  });
}

void advance_window(Window& self, const py::handle& keywords) {
  update(self, keywords, [](WindowedPCA& pca, const py::tuple& known) {
    without_gil([&] { pca.advance(); });
    return known;
  });
}

py::object window_state(Window& self) {
  return self.read([](const WindowFit& fit) {
    return py::make_tuple(
        fit.learner ? py::object(to_bytes(without_gil([&] { return fit.learner->without_raw_rows(); })))
                    : py::none(),
        fit.names);
  });
}

std::unique_ptr<Window> window_from_state(const py::object& state) {
  const auto [content, names] = content_and_names(state);
  const auto read = [](std::istream& in) { return load_window(in).pca; };
  return std::make_unique<Window>(content.is_none() ? WindowFit{}
                                                    : WindowFit::of(from_bytes(content, read), names));
}

}  // namespace

py::object wrap_window(WindowedPCA pca, const py::tuple& names) {
  return py::cast(std::make_unique<Window>(WindowFit::of(std::move(pca), names)));
}

void bind_window(py::module_& module) {
  py::class_<Window> type(module, "Window");
  bind_snapshot(type);
  type.def(py::init([] { return std::make_unique<Window>(WindowFit{}); }))
      .def("partial_fit", add_to_window)
      .def("add_pieces", add_pieces_to_window)
      .def("advance", advance_window)
      .def("take", take<WindowFit>)
      .def("save",
           [](Window& self, const py::handle& keywords, const std::filesystem::path& path,
              const Metadata& notes) {
             self.read([&](const WindowFit& fit) {
               const std::optional<WindowedPCA> fresh = fit.fresh_unless_fitted(keywords);
               WindowedPCA pca = fresh ? *fresh : *fit.learner;
               pca.set_whitening(read_options(keywords).whiten);
               save_named(pca, path, notes, fit.names);
             });
           })
      .def("__reduce__", reduce)
      .def(py::pickle(&window_state, &window_from_state));
}

}  // namespace streampca::python
