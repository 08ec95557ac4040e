#include "commands/commands.hpp"
#include "state_lock.hpp"
#include "state_notes.hpp"

namespace streampca::cli {

void export_model(const Arguments& arguments) {
  const Destination destination(arguments.output, {arguments.state});
  const StateLock lock(destination);
  if (!arguments.force) {
    destination.refuse_existing("--force to replace it");
  }
  LoadedModel state(arguments.state);
  write_notes({.feature_names = state.notes.feature_names, .first_index = state.notes.first_index},
              state.metadata);
  save(state.model, arguments.output, state.metadata);
}

}  // namespace streampca::cli
