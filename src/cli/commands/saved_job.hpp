#pragma once

#include "commands/commands.hpp"
#include "state_notes.hpp"

namespace streampca::cli {

/// Where a run of `fit` begins.
struct StartingPoint {
  /// The job as the state file records it. Each input must prove to hold what it held then.
  Job recorded;
  /// Where reading goes on in each input; one that has no entry is read from its start.
  std::vector<Position> positions = {};
  /// The rows before those positions.
  IncrementalPCA pca;
  Names feature_names = {};
  std::optional<std::int64_t> first_index = std::nullopt;
  Metadata metadata = {};
};

/// Before any input is known.
Expectation expectation_of_fit(const Options& options);

StartingPoint start_afresh(const Arguments& arguments);

/// Throws if the state file belongs to a job with other flags or more inputs.
StartingPoint start_from_saved_job(const Arguments& arguments);

}  // namespace streampca::cli
