#include <algorithm>
#include <numeric>

#include "commands/row_stage.hpp"
#include "failure.hpp"

namespace streampca::cli {
namespace {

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
  const auto reader = open_reader(file.source(), &file, arguments.input, features_of(state));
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

void monitor(const Arguments& arguments) {
  if (TableWriter::is_array(arguments.output)) {
    throw Failure(Exit::usage, "monitor names sensors, which a .npy file cannot hold; write CSV");
  }
  const Destination destination = output_of(arguments);
  const LoadedModel state(arguments.state);
  const Names names = names_or_positions(state.notes.feature_names, state.model.n_features());
  Monitor monitor(state.model, arguments.monitor);
  if (!arguments.calibration.empty()) {
    calibrate(monitor, arguments, state);
  }
  std::vector<Check> checks;
  std::int64_t count = 0;
  run_stage(arguments, destination, features_of(state),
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
