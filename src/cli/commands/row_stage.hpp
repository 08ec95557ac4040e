#pragma once

#include <functional>

#include "commands/commands.hpp"
#include "formats/table_writer.hpp"
#include "state_notes.hpp"

// What transform, inverse and monitor share: one row of output for each row of input.
namespace streampca::cli {

/// For a stage that must not see a row twice.
class Follower {
 public:
  virtual ~Follower() = default;

  /// Where an earlier run stopped in this file. It is read from there, if it has not changed before that.
  [[nodiscard]] virtual std::optional<Position> bookmark(const InputFile& file) const = 0;
  /// The rows up to the reader's position have been answered.
  virtual void passed(const InputFile& file, const Reader& reader) = 0;
  /// Whether a file of answers is to be finished although the run has failed.
  [[nodiscard]] virtual bool keeps_answers() const = 0;
};

/// Turns a batch into results, and then writes them a row at a time.
struct Stage {
  Names header;
  std::function<void(const MatrixView& rows)> compute = nullptr;
  std::function<void(const MatrixView& rows, Index row, TableWriter& out)> write = nullptr;
  /// The library first sees a row in `write`, so the batch must be checked before.
  bool computes_late = false;
  Follower* follower = nullptr;
};

/// A stage whose results are one matrix.
Stage matrix_stage(Names header, const std::function<void(const MatrixView&, const OutputView&)>& compute);

Expectation features_of(const Model& model, const StateNotes& notes);
inline Expectation features_of(const LoadedModel& state) { return features_of(state.model, state.notes); }

/// Throws if the output may not be written.
Destination output_of(const Arguments& arguments);

void run_stage(const Arguments& arguments, const Destination& destination, Expectation expected,
               const Stage& stage);

}  // namespace streampca::cli
