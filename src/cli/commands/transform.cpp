#include "commands/row_stage.hpp"
#include "failure.hpp"

namespace streampca::cli {

void transform(const Arguments& arguments) {
  const Destination destination = output_of(arguments);
  const LoadedModel state(arguments.state);
  const Index k = arguments.options.n_components.value_or(state.model.n_components());
  if (k > state.model.n_components()) {
    throw Failure(Exit::usage, "-k is {}, but {} has only {} components", k, arguments.state,
                  state.model.n_components());
  }
  const Model model = state.model.truncated(k);
  Expectation expected = features_of(state);
  expected.accepts_sparse = true;
  run_stage(arguments, destination, expected,
            matrix_stage(component_names(k), [&](const MatrixView& rows, const OutputView& out) {
              model.transform_into(rows, out);
            }));
}

}  // namespace streampca::cli
