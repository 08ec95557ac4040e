#pragma once

#include <functional>

#include "commands/commands.hpp"
#include "formats/table_writer.hpp"
#include "state_notes.hpp"

// What transform, inverse and monitor share: one row of output for each row of input.
namespace streampca::cli {

/// Turns a batch into results, and then writes them a row at a time.
struct Stage {
  Names header;
  std::function<void(const MatrixView& rows)> compute;
  std::function<void(const MatrixView& rows, Index row, TableWriter& out)> write;
};

/// A stage whose results are one matrix.
Stage matrix_stage(Names header, const std::function<void(const MatrixView&, const OutputView&)>& compute);

Expectation features_of(const LoadedModel& state);

/// Throws if the output may not be written.
Destination output_of(const Arguments& arguments);

void run_stage(const Arguments& arguments, const Destination& destination, Expectation expected,
               const Stage& stage);

}  // namespace streampca::cli
