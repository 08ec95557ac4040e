#include "commands/row_stage.hpp"

#include <algorithm>
#include <cmath>

#include <streampca/errors.hpp>

#include "failure.hpp"
#include "progress.hpp"
#include "signals.hpp"

namespace streampca::cli {
namespace {

/// Each value lies within six standard deviations of its feature's mean.
bool is_typical(const Model& model, std::span<const double> values) {
  const std::span<const double> mean = model.array(Model::Array::mean);
  const std::span<const double> variance = model.array(Model::Array::variance);
  bool typical = values.size() == mean.size();
  for (std::size_t j = 0; typical && j < values.size(); ++j) {
    typical = std::abs(values[j] - mean[j]) <= 6 * std::sqrt(variance[j]);
  }
  return typical;
}

void answer(const Reader& reader, const Batch& batch, const Stage& stage, TableWriter& table) {
  if (stage.computes_late) {
    reader.explain_refusal();
  }
  try {
    stage.compute(batch.rows);
  } catch (const InvalidInput&) {
    reader.explain_refusal();
    throw;
  }
  const std::size_t n_kept = reader.selection().kept.size();
  for (Index i = 0; i < batch.rows.rows; ++i) {
    for (const std::string& cell : batch.kept.subspan(static_cast<std::size_t>(i) * n_kept, n_kept)) {
      table.text(cell);
    }
    stage.write(batch.rows, i, table);
    table.end_row();
  }
  table.flush();
}

/// Past the rows that the stage has seen.
std::unique_ptr<Reader> open_for(const Stage& stage, std::optional<InputFile>& file, const std::string& path,
                                 const InputSettings& settings, const Expectation& expected) {
  const auto open = [&] {
    file.emplace(path);
    return open_reader(file->source(), &*file, settings, expected);
  };
  std::unique_ptr<Reader> reader = open();
  const std::optional<Position> mark =
      stage.follower != nullptr ? stage.follower->bookmark(*file) : std::nullopt;
  if (mark && !reader->skip_to(*mark)) {
    reader.reset();
    reader = open();
  }
  return reader;
}

void answer_files(const Arguments& arguments, const Destination& destination, Expectation expected,
                  const Stage& stage, std::optional<TableWriter>& out) {
  Progress progress(arguments.files, !arguments.quiet && !destination.is_terminal());
  for (const std::string& path : arguments.files) {
    std::optional<InputFile> file;
    const auto reader = open_for(stage, file, path, arguments.input, expected);
    Names header = reader->selection().kept_names;
    header.insert(header.end(), stage.header.begin(), stage.header.end());
    TableWriter& table = out ? *out : out.emplace(destination, header);
    if (expected.names.empty()) {
      expected.names = reader->selection().feature_names;
    }
    expected.n_features = expected.n_features > 0 ? expected.n_features : reader->selection().n_features;
    const auto report = [&] {
      if (stage.follower != nullptr) {
        stage.follower->passed(*file, *reader);
      }
    };
    report();
    const Index batch_rows = std::max<Index>((Index{1} << 20) / std::ssize(header), 1);
    for (Batch batch; (batch = reader->next(batch_rows)).rows.rows > 0;) {
      answer(*reader, batch, stage, table);
      report();
      progress.advance(batch.rows.rows, file->bytes_read());
      stop_if_signalled();
    }
    progress.finish_file(file->bytes_read());
  }
}

}  // namespace

Stage matrix_stage(Names header, const std::function<void(const MatrixView&, const OutputView&)>& compute) {
  const auto values = std::make_shared<std::vector<double>>();
  const std::size_t width = header.size();
  return {std::move(header),
          [=](const MatrixView& rows) {
            values->resize(static_cast<std::size_t>(rows.rows) * width);
            compute(rows, OutputView::row_major(values->data(), rows.rows, static_cast<Index>(width)));
          },
          [=](const MatrixView& /*rows*/, Index row, TableWriter& out) {
            out.numbers(std::span(*values).subspan(static_cast<std::size_t>(row) * width, width));
          }};
}

Expectation features_of(const Model& model, const StateNotes& notes) {
  return {.names = notes.feature_names,
          .n_features = model.n_features(),
          .accepts_gaps = model.options().missing != Missing::reject,
          .first_index = notes.first_index,
          .answers_rows = true,
          .is_typical = [model](std::span<const double> values) { return is_typical(model, values); }};
}

Destination output_of(const Arguments& arguments) {
  Names inputs = arguments.files;
  inputs.insert(inputs.end(),
                {arguments.state, arguments.calibration, arguments.training, arguments.monitor_state});
  return table_destination(arguments.output, inputs);
}

void run_stage(const Arguments& arguments, const Destination& destination, Expectation expected,
               const Stage& stage) {
  if (TableWriter::is_array(arguments.output) && !arguments.input.keep.empty()) {
    throw Failure(Exit::usage, "--keep copies text, which a .npy file cannot hold; write CSV");
  }
  if (!destination.is_stream()) {
    defer_signals();  // so that the unfinished file is removed
  }
  std::optional<TableWriter> out;
  try {
    answer_files(arguments, destination, std::move(expected), stage, out);
  } catch (const std::exception&) {
    if (out && stage.follower != nullptr && stage.follower->keeps_answers()) {
      out->finish();
    }
    throw;
  }
  if (out) {
    out->finish();
  }
}

}  // namespace streampca::cli
