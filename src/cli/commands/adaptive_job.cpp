#include <xxhash.h>

#include <filesystem>

#include "commands/monitoring.hpp"
#include "failure.hpp"
#include "state_lock.hpp"

namespace streampca::cli {
namespace {

/// The monitor, its place in the input and the table of answers move together.
class AdaptiveJob final : public Follower {
 public:
  AdaptiveJob(const Arguments& arguments, const Destination& destination)
      : arguments_(arguments), destination_(destination), state_(arguments.monitor_state) {
    if (!state_.empty()) {
      Names inputs = arguments.files;
      inputs.push_back(arguments.training);
      lock_.emplace(Destination(state_, inputs));
    }
    !state_.empty() && !arguments.force && std::filesystem::exists(state_) ? resume() : start();
  }

  void run() {
    Stage stage{AlarmTable::header(), [](const MatrixView& /*rows*/) {},
                [&](const MatrixView& rows, Index row, TableWriter& out) { answer(one_row(rows, row), out); },
                true, this};
    stage.header.insert(stage.header.end(), {"index", "missing", "drift", "status"});
    const Expectation expected{.names = table_.names,
                               .n_features = live_.n_features(),
                               .accepts_gaps = live_.options().missing != Missing::reject,
                               .answers_rows = true};
    run_monitor(arguments_, destination_, expected, stage, table_, [&] { save_state(); });
  }

  [[nodiscard]] std::optional<Position> bookmark(const InputFile& file) const override {
    const auto found = has_place(file) ? marks_.files.find(key_of(file)) : marks_.files.end();
    return found == marks_.files.end() ? std::nullopt : std::optional(found->second);
  }

  void passed(const InputFile& file, const Reader& reader) override {
    if (live_.n_features() == 0) {
      table_.names = reader.selection().feature_names;
    }
    marks_.rows = table_.rows();
    if (has_place(file)) {
      marks_.files[key_of(file)] = reader.position();
    }
    // A file of answers appears only at the end, and the state must not get ahead of it.
    const std::int64_t period = arguments_.checkpoint_every > 0 ? arguments_.checkpoint_every : 1000;
    if (destination_.is_stream() && marks_.rows - saved_rows_ >= period) {
      save_state();
    }
  }

  [[nodiscard]] bool keeps_answers() const override {
    return !state_.empty() && is_in_step() && marks_.rows > saved_rows_;
  }

 private:
  static bool has_place(const InputFile& file) { return file.size() && file.path() != "-"; }

  static std::string key_of(const InputFile& file) {
    const std::string path = std::filesystem::weakly_canonical(file.path());
    return fmt::format("{:016x}", XXH3_64bits(path.data(), path.size()));
  }

  [[nodiscard]] bool is_in_step() const { return marks_.rows == table_.rows(); }

  [[nodiscard]] Options given_options() const {
    Options options = arguments_.options;
    options.standardize = options.n_components.has_value();
    options.missing = arguments_.gaps_in_monitor.value_or(Missing::impute);
    return options;
  }

  void start() {
    AdaptiveOptions adaptive = arguments_.monitoring;
    if (arguments_.training.empty()) {
      live_ = AdaptiveMonitor(given_options(), adaptive);
      return;
    }
    const HeldRows normal(arguments_.training, arguments_.input,
                          tolerating_words({.accepts_gaps = given_options().missing != Missing::reject}));
    const MatrixView rows = normal.view();
    // Rows that cannot be learned do not count toward the warm-up.
    IncrementalPCA counter({.n_components = 1, .missing = given_options().missing});
    counter.partial_fit(rows);
    adaptive.warmup = counter.n_samples_seen();
    live_ = AdaptiveMonitor(given_options(), adaptive);
    table_.names = normal.names;
    for (Index i = 0; i < rows.rows; ++i) {
      live_.step(one_row(rows, i));
    }
  }

  /// Flags may be left out, but must not contradict the state.
  void resume() {
    MonitorCheckpoint saved = load_monitor(state_);
    live_ = std::move(saved.monitor);
    metadata_ = std::move(saved.metadata);
    AdaptiveOptions given = arguments_.monitoring;
    given.warmup = given.warmup == AdaptiveOptions{}.warmup ? live_.adaptive_options().warmup : given.warmup;
    const bool has_flags = arguments_.monitoring != AdaptiveOptions{} || arguments_.options != Options{} ||
                           arguments_.gaps_in_monitor;
    if (has_flags && (given != live_.adaptive_options() || given_options() != live_.options())) {
      throw Failure(Exit::conflict,
                    "{}: the monitor began with other flags; give those or none, or start again with --force",
                    state_);
    }
    marks_ = read_bookmarks(state_, metadata_);
    saved_rows_ = marks_.rows;
    table_ = AlarmTable(marks_.rows);
    table_.names = read_notes(state_, metadata_).feature_names;
    if (!table_.names.empty() && std::ssize(table_.names) != live_.n_features()) {
      throw Failure(Exit::bad_state, "{}: it has {} names for {} sensors", state_, table_.names.size(),
                    live_.n_features());
    }
  }

  void answer(const MatrixView& row, TableWriter& out) {
    const Step step = live_.step(row);
    table_.write(step, step.alarm ? &live_.monitor() : nullptr, row, step.stuck_sensor, out);
    AlarmTable::write_index(step, out);
    out.numbers({&step.drift, 1});
    out.text(step.warming_up ? "warming up"
                             : (step.stalled ? "stalled" : (step.learned ? "learning" : "paused")));
    if (step.stalled && !std::exchange(has_stalled_, true) && !arguments_.quiet) {
      tell(fmt::format("row {}: learning has stalled; if the change is meant, start a new warm-up",
                       table_.rows()));
    }
    has_stalled_ = step.stalled;
  }

  void save_state() {
    if (state_.empty() || !is_in_step() || live_.n_features() == 0) {
      return;
    }
    set_feature_names(metadata_, table_.names);
    write_bookmarks(marks_, metadata_);
    save(live_, state_, metadata_);
    saved_rows_ = marks_.rows;
  }

  const Arguments& arguments_;
  const Destination& destination_;
  const std::string& state_;
  std::optional<StateLock> lock_;
  AdaptiveMonitor live_;
  Metadata metadata_;
  Bookmarks marks_;
  AlarmTable table_;
  std::int64_t saved_rows_ = 0;
  bool has_stalled_ = false;
};

}  // namespace

void monitor_adaptively(const Arguments& arguments, const Destination& destination) {
  AdaptiveJob(arguments, destination).run();
}

}  // namespace streampca::cli
