#include <algorithm>

#include <streampca/errors.hpp>

#include "commands/monitoring.hpp"
#include "failure.hpp"
#include "signals.hpp"
#include "state_lock.hpp"

namespace streampca::cli {
namespace {

struct NamedMonitor {
  Monitor monitor;
  StateNotes notes;
  /// Its alarms are the textbook's, for which the table has no further columns.
  bool is_of_a_model = false;
};

NamedMonitor trained(const Arguments& arguments) {
  const HeldRows normal(arguments.training, arguments.input, tolerating_words({.accepts_gaps = true}));
  try {
    return {Monitor::trained_on(normal.view(), arguments.monitoring.monitor), {normal.names}};
  } catch (const InvalidInput& error) {
    const bool is_option = !std::string_view(error.what()).starts_with("trained_on");
    throw Failure(is_option ? Exit::usage : Exit::bad_input, "{}: {}", arguments.training, error.what());
  }
}

NamedMonitor loaded(const Arguments& arguments) {
  if (arguments.state.empty()) {
    throw Failure(Exit::usage, "monitor needs a STATE, --train or --adaptive");
  }
  const LoadedModel state(arguments.state);
  const MonitorOptions& given = arguments.monitoring.monitor;
  if (state.monitor && given != MonitorOptions{} && given != state.monitor->options()) {
    throw Failure(Exit::usage, "{} holds a monitor, whose limits are set; train again to change them",
                  arguments.state);
  }
  return {state.monitor ? *state.monitor : Monitor(state.model, given),
          {.feature_names = state.notes.feature_names, .first_index = state.notes.first_index},
          !state.monitor};
}

void keep(const Arguments& arguments, const NamedMonitor& named) {
  Names inputs = arguments.files;
  inputs.insert(inputs.end(), {arguments.state, arguments.training, arguments.calibration});
  const Destination destination(arguments.monitor_state, inputs);
  const StateLock lock(destination);
  if (!arguments.force) {
    destination.refuse_existing("--force to replace it");
  }
  Metadata metadata;
  write_notes(named.notes, metadata);
  save(named.monitor, arguments.monitor_state, metadata);
}

}  // namespace

HeldRows::HeldRows(const std::string& path, const InputSettings& settings, const Expectation& expected) {
  constexpr Index max_entries = Index{1} << 27;
  InputFile file(path);
  const auto reader = open_reader(file.source(), &file, settings, expected);
  names = reader->selection().feature_names;
  for (Batch batch; (batch = reader->next(max_entries)).rows.rows > 0;) {
    reader->explain_refusal();
    bytes_.append(static_cast<const char*>(batch.rows.data),
                  static_cast<std::size_t>(batch.rows.rows * batch.rows.row_stride));
    batch.rows.rows += shape_.rows;
    shape_ = batch.rows;
    if (shape_.rows * shape_.cols > max_entries) {
      throw Failure(Exit::bad_input,
                    "{}: --train and --calibrate hold their rows in memory; the limit is {} values",
                    reader->name(), max_entries);
    }
  }
}

MatrixView HeldRows::view() const {
  MatrixView all = shape_;
  all.data = bytes_.data();
  return all;
}

MatrixView one_row(MatrixView rows, Index row) {
  rows.data = static_cast<const char*>(rows.data) + row * rows.row_stride;
  rows.rows = 1;
  return rows;
}

void run_monitor(const Arguments& arguments, const Destination& destination, const Expectation& expected,
                 const Stage& stage, const AlarmTable& table, const std::function<void()>& at_end) {
  const auto end = [&](bool sums_up) {
    at_end();
    if (sums_up && !arguments.quiet) {
      table.tell_summary();
    }
  };
  defer_signals();
  try {
    run_stage(arguments, destination, tolerating_words(expected), stage);
  } catch (const Interrupted&) {
    end(true);
    throw;
  } catch (const std::exception&) {
    end(false);
    throw;
  }
  end(true);
}

void monitor(const Arguments& arguments) {
  if (TableWriter::is_array(arguments.output)) {
    throw Failure(Exit::usage, "monitor names sensors, which a .npy file cannot hold; write CSV");
  }
  const Destination destination = output_of(arguments);
  if (!arguments.monitor_state.empty() && std::filesystem::weakly_canonical(arguments.monitor_state) ==
                                              std::filesystem::weakly_canonical(arguments.output)) {
    throw Failure(Exit::conflict, "{} cannot be both the state and the table", arguments.output);
  }
  if (arguments.adapts) {
    monitor_adaptively(arguments, destination);
    return;
  }
  NamedMonitor named = arguments.training.empty() ? loaded(arguments) : trained(arguments);
  Monitor& monitor = named.monitor;
  const Expectation expected = features_of(monitor.model(), named.notes);
  if (!arguments.calibration.empty()) {
    monitor.calibrate(HeldRows(arguments.calibration, arguments.input, tolerating_words(expected)).view());
  }
  if (!arguments.monitor_state.empty()) {
    keep(arguments, named);
  }
  AlarmTable table;
  table.names = named.notes.feature_names;
  Stage stage{.header = AlarmTable::header(), .computes_late = !named.is_of_a_model};
  std::vector<Check> checks;
  // A trained monitor's contributions are those of its last row, so it is moved on as the rows are written.
  stage.compute = [&](const MatrixView& rows) {
    checks.resize(static_cast<std::size_t>(rows.rows));
    if (named.is_of_a_model) {
      monitor.check_into(rows, checks);
    }
  };
  stage.write = [&](const MatrixView& rows, Index row, TableWriter& out) {
    Check& check = checks[static_cast<std::size_t>(row)];
    if (!named.is_of_a_model) {
      monitor.check_into(one_row(rows, row), {&check, 1});
    }
    table.write(check, &monitor, one_row(rows, row), std::nullopt, out);
    if (!named.is_of_a_model) {
      AlarmTable::write_index(check, out);
    }
  };
  if (!named.is_of_a_model) {
    stage.header.insert(stage.header.end(), {"index", "missing"});
  }
  run_monitor(arguments, destination, expected, stage, table, [] {});
}

}  // namespace streampca::cli
