// The commands that run rows through a model: transform, inverse and monitor.

#include <unistd.h>

#include <algorithm>
#include <functional>
#include <numeric>

#include <streampca/streampca.hpp>

#include "commands.hpp"
#include "failure.hpp"
#include "output.hpp"
#include "progress.hpp"
#include "signals.hpp"
#include "state.hpp"

namespace streampca::cli {
namespace {

/// Turns a batch into results, and then writes them a row at a time.
struct Stage {
  Names header;
  std::function<void(const MatrixView& rows)> compute;
  std::function<void(const MatrixView& rows, Index row, TableWriter& out)> write;
};

Expectation features_of(const LoadedModel& state) {
  return {state.notes.feature_names, state.model.n_features(),
          state.model.options().missing != Missing::reject, true};
}

void run(const Arguments& arguments, Expectation expected, const Stage& stage) {
  refuse_overwriting(arguments.output, arguments.files);
  refuse_overwriting(arguments.output, {arguments.state, arguments.calibration});
  if (TableWriter::is_array(arguments.output) && !arguments.input.keep.empty()) {
    throw Failure(Exit::usage, "--keep copies text, which a .npy file cannot hold; write CSV");
  }
  if (arguments.output != "-") {
    defer_signals();  // so that the unfinished file is removed
  }
  Progress progress(arguments.files,
                    !arguments.quiet && (arguments.output != "-" || ::isatty(STDOUT_FILENO) == 0));
  std::optional<TableWriter> out;
  for (const std::string& path : arguments.files) {
    InputFile file(path);
    const auto reader = open_reader(path, file, arguments.input, expected);
    Names header = reader->selection().kept_names;
    const std::size_t n_kept = header.size();
    header.insert(header.end(), stage.header.begin(), stage.header.end());
    TableWriter& table = out ? *out : out.emplace(arguments.output, header);
    if (expected.names.empty()) {
      expected.names = reader->selection().feature_names;
    }
    const Index batch_rows = std::max<Index>((Index{1} << 20) / std::ssize(header), 1);
    for (Batch batch; (batch = reader->next(batch_rows)).rows.rows > 0;) {
      try {
        stage.compute(batch.rows);
      } catch (const InvalidInput&) {
        reader->explain_refusal();
        throw;
      }
      for (Index i = 0; i < batch.rows.rows; ++i) {
        for (const std::string& cell : batch.kept.subspan(static_cast<std::size_t>(i) * n_kept, n_kept)) {
          table.text(cell);
        }
        stage.write(batch.rows, i, table);
        table.end_row();
      }
      table.flush();
      progress.advance(batch.rows.rows, file.bytes_read());
      stop_if_signalled();
    }
    progress.finish_file(file.bytes_read());
  }
  if (out) {
    out->finish();
  }
}

/// A stage whose results are one matrix.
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

/// Up to three sensors that explain at least half as much as the likeliest.
std::string suspects(const Contributions& contributions, const Names& names) {
  const std::vector<double>& share = contributions.combined;
  std::vector<std::size_t> order(share.size());
  std::iota(order.begin(), order.end(), 0);
  const auto top = order.begin() + std::min<Index>(3, std::ssize(order));
  std::ranges::partial_sort(order, top, std::greater(), [&](std::size_t j) { return share[j]; });
  std::string text = names[order[0]];
  for (auto next = order.begin() + 1; next != top && share[*next] > 0.5 * share[order[0]]; ++next) {
    text += " | " + names[*next];
  }
  return text;
}

MatrixView one_row(MatrixView rows, Index row) {
  rows.data = static_cast<const char*>(rows.data) + row * rows.row_stride;
  rows.rows = 1;
  return rows;
}

void calibrate(Monitor& monitor, const Arguments& arguments, const LoadedModel& state) {
  constexpr Index max_entries = Index{1} << 27;
  InputFile file(arguments.calibration);
  const auto reader = open_reader(arguments.calibration, file, arguments.input, features_of(state));
  std::string bytes;
  MatrixView all;
  for (Batch batch; (batch = reader->next(max_entries)).rows.rows > 0;) {
    reader->explain_refusal();
    bytes.append(static_cast<const char*>(batch.rows.data),
                 static_cast<std::size_t>(batch.rows.rows * batch.rows.row_stride));
    batch.rows.rows += all.rows;
    all = batch.rows;
    if (all.rows * all.cols > max_entries) {
      throw Failure(Exit::bad_input, "{}: --calibrate holds its rows in memory; the limit is {} values",
                    reader->name(), max_entries);
    }
  }
  all.data = bytes.data();
  monitor.calibrate(all);
}

}  // namespace

void transform(const Arguments& arguments) {
  const LoadedModel state(arguments.state);
  const Index k = arguments.options.n_components.value_or(state.model.n_components());
  if (k > state.model.n_components()) {
    throw Failure(Exit::usage, "-k is {}, but {} has only {} components", k, arguments.state,
                  state.model.n_components());
  }
  const Model model = state.model.truncated(k);
  run(arguments, features_of(state),
      matrix_stage(component_names(k),
                   [&](const MatrixView& rows, const OutputView& out) { model.transform_into(rows, out); }));
}

void inverse(const Arguments& arguments) {
  const LoadedModel state(arguments.state);
  Model model = state.model;
  const Index k = model.n_components();
  run(arguments, {component_names(k), k, false, true, true},
      matrix_stage(names_or_positions(state.notes.feature_names, model.n_features()),
                   [&](const MatrixView& scores, const OutputView& out) {
                     model = scores.cols == model.n_components() ? model : state.model.truncated(scores.cols);
                     model.inverse_transform_into(scores, out);
                   }));
}

void monitor(const Arguments& arguments) {
  if (TableWriter::is_array(arguments.output)) {
    throw Failure(Exit::usage, "monitor names sensors, which a .npy file cannot hold; write CSV");
  }
  const LoadedModel state(arguments.state);
  const Names names = names_or_positions(state.notes.feature_names, state.model.n_features());
  Monitor monitor(state.model, arguments.monitor);
  if (!arguments.calibration.empty()) {
    calibrate(monitor, arguments, state);
  }
  std::vector<Check> checks;
  std::int64_t count = 0;
  run(arguments, features_of(state),
      {{"row", "t2", "spe", "t2_limit", "spe_limit", "alarm", "sensors"},
       [&](const MatrixView& rows) {
         checks.resize(static_cast<std::size_t>(rows.rows));
         monitor.check_into(rows, checks);
       },
       [&](const MatrixView& rows, Index row, TableWriter& out) {
         const Check& check = checks[static_cast<std::size_t>(row)];
         out.integer(++count);
         out.numbers(std::array{check.t2, check.spe, check.t2_limit, check.spe_limit});
         out.integer(check.alarm ? 1 : 0);
         out.text(check.alarm ? suspects(monitor.contributions(one_row(rows, row)), names) : "");
       }});
}

}  // namespace streampca::cli
