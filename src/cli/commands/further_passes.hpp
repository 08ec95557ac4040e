#pragma once

#include <functional>

#include "commands/commands.hpp"
#include "progress.hpp"
#include "state_notes.hpp"

namespace streampca::cli {

/// An input as the first pass left it.
struct ReadInput {
  Position end;
  /// Of the file itself, which may grow meanwhile.
  std::uint64_t bytes = 0;
  /// For libsvm text, which must not be measured again if it has grown.
  std::optional<std::int64_t> first_index;
  Index n_features = 0;
};

/// Reads the files again until `notes.refinement` is done. Whenever that stops or calls `checkpoint`, the
/// notes hold each row that was read exactly once.
void run_further_passes(const Arguments& arguments, const std::vector<ReadInput>& inputs, PassNotes& notes,
                        Progress& progress, const std::function<void()>& checkpoint);

/// Why the model should not be trusted yet, and what to do; empty if it has converged.
std::string convergence_advice(const Arguments& arguments, const IncrementalPCA& pca, bool can_read_again);

}  // namespace streampca::cli
