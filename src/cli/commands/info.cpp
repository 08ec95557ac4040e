#include <algorithm>
#include <cerrno>
#include <cmath>
#include <nlohmann/json.hpp>

#include <streampca/option_list.hpp>
#include <streampca/streampca.hpp>

#include "commands/commands.hpp"
#include "failure.hpp"
#include "formats/table_writer.hpp"
#include "state_notes.hpp"

namespace streampca::cli {
namespace {

using Array = Model::Array;

std::span<const double> component(const Model& model, Index i) {
  const auto d = static_cast<std::size_t>(model.n_features());
  return model.array(Array::components).subspan(static_cast<std::size_t>(i) * d, d);
}

template <class T>
nlohmann::ordered_json to_json(const T& value) {
  if constexpr (Choice<T>) {
    return name_of(value);
  } else if constexpr (requires { value.has_value(); }) {
    return value ? to_json(*value) : nlohmann::ordered_json();
  } else {
    return value;
  }
}

void print_json(const LoadedModel& state) {
  const Model& model = state.model;
  const Names& names = state.notes.feature_names;
  nlohmann::ordered_json out{
      {"n_samples_seen", model.n_samples_seen()},
      {"n_features", model.n_features()},
      {"n_components", model.n_components()},
      {"feature_names", names.empty() ? nlohmann::ordered_json() : nlohmann::ordered_json(names)},
      {"is_exact", model.is_exact()},
      {"total_variance", model.total_variance()},
      {"noise_variance", model.noise_variance()},
      {"missed_variance", model.missed_variance()}};
  for_each_option([&](const char* name, auto member, const char* /*help*/) {
    out["options"][name] = to_json(model.options().*member);
  });
  for (const auto& [key, which] : {std::pair{"singular_values", Array::singular_values},
                                   {"explained_variance", Array::explained_variance},
                                   {"explained_variance_ratio", Array::explained_variance_ratio},
                                   {"component_errors", Array::component_errors},
                                   {"mean", Array::mean},
                                   {"variance", Array::variance},
                                   {"scale", Array::scale}}) {
    out[key] = model.array(which);
  }
  for (Index i = 0; i < model.n_components(); ++i) {
    out["components"].push_back(component(model, i));
  }
  fmt::print("{}\n", escape_controls(out.dump()));
}

void print_scree(const Model& model, const Destination& destination) {
  TableWriter out(destination, {"k", "variance", "ratio", "cumulative", "reconstruction_error"});
  const Eigen::VectorXd variances = model.explained_variance();
  const Eigen::VectorXd ratios = model.explained_variance_ratio();
  double cumulative = 0;
  for (Index i = 0; i < model.n_components(); ++i) {
    cumulative += ratios(i);
    out.integer(i + 1);
    out.numbers(std::array{variances(i), ratios(i), std::min(cumulative, 1.0),
                           model.array(Array::training_errors)[static_cast<std::size_t>(i)]});
    out.end_row();
  }
  out.finish();
}

void print_loadings(const LoadedModel& state, const Destination& destination) {
  const Model& model = state.model;
  Names header = component_names(model.n_components());
  header.emplace(header.begin(), "feature");
  TableWriter out(destination, header);
  const Eigen::MatrixXd components = model.components();
  const Names names = names_or_positions(state.notes.feature_names, model.n_features());
  for (Index j = 0; j < model.n_features(); ++j) {
    out.text(escape_controls(names[static_cast<std::size_t>(j)]));
    out.numbers({components.col(j).data(), static_cast<std::size_t>(model.n_components())});
    out.end_row();
  }
  out.finish();
}

void print_summary(const LoadedModel& state) {
  constexpr Index most_rows = 50;
  constexpr double bar_width = 36;
  const Model& model = state.model;
  const Eigen::VectorXd variances = model.explained_variance();
  const Eigen::VectorXd ratios = model.explained_variance_ratio();
  const Eigen::VectorXd errors = model.component_errors();
  fmt::print("{} rows, {} features, {} components that explain {:.2f}% of the variance\n",
             model.n_samples_seen(), model.n_features(), model.n_components(), 100 * ratios.sum());
  if (!state.notes.feature_names.empty()) {
    fmt::print("features: {}\n", list(state.notes.feature_names));
  }
  if (model.is_exact()) {
    fmt::print("exact: nothing was truncated or imputed\n");
  } else {
    fmt::print("approximate: the largest variance missed along any direction is about {:.3g}\n",
               model.missed_variance());
  }
  fmt::print("\n{:>4} {:>12} {:>7} {:>10}{}\n", "k", "variance", "share", "cumulative",
             model.is_exact() ? "" : "    error");
  for (Index i = 0; i < std::min(model.n_components(), most_rows); ++i) {
    const auto length = static_cast<std::size_t>(
        ratios(0) > 0 ? std::lround(bar_width * std::min(ratios(i) / ratios(0), 1.0)) : 0);
    fmt::print("{:4} {:12.6g} {:6.2f}% {:9.2f}%{} {}\n", i + 1, variances(i), 100 * ratios(i),
               100 * ratios.head(i + 1).sum(), model.is_exact() ? "" : fmt::format(" {:8.1e}", errors(i)),
               std::string(length, '#'));
  }
  if (model.n_components() > most_rows) {
    fmt::print("and {} more: see --scree\n", model.n_components() - most_rows);
  }
}

}  // namespace

void info(const Arguments& arguments) {
  const Destination destination = table_destination("-", {arguments.state});
  const LoadedModel state(arguments.state);
  if (arguments.json) {
    print_json(state);
  } else if (arguments.scree) {
    print_scree(state.model, destination);
  } else if (arguments.loadings) {
    print_loadings(state, destination);
  } else {
    print_summary(state);
  }
  if (std::fflush(stdout) != 0) {
    throw IoError("cannot write standard output", errno);
  }
}

}  // namespace streampca::cli
