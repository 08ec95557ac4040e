#include "commands/row_stage.hpp"

namespace streampca::cli {

void inverse(const Arguments& arguments) {
  const Destination destination = output_of(arguments);
  const LoadedModel state(arguments.state);
  Model model = state.model;
  const Index k = model.n_components();
  run_stage(arguments, destination,
            {.names = component_names(k), .n_features = k, .answers_rows = true, .accepts_fewer = true},
            matrix_stage(names_or_positions(state.notes.feature_names, model.n_features()),
                         [&](const MatrixView& scores, const OutputView& out) {
                           model = scores.cols == model.n_components() ? model
                                                                       : state.model.truncated(scores.cols);
                           model.inverse_transform_into(scores, out);
                         }));
}

}  // namespace streampca::cli
