#include <streampca/streampca.hpp>

#include "commands/further_passes.hpp"
#include "commands/saved_job.hpp"
#include "failure.hpp"
#include "progress.hpp"
#include "signals.hpp"
#include "state_lock.hpp"

namespace streampca::cli {
namespace {

std::string describe(const RefineOptions& options) {
  const bool usual = options.tolerance == RefineOptions{}.tolerance && !options.max_passes;
  return usual ? "" : fmt::format("{} {}", options.tolerance, options.max_passes.value_or(0));
}

/// The estimator and the recorded position always move together, so each row counts exactly once.
class FitJob {
 public:
  FitJob(const Arguments& arguments, StartingPoint start)
      : arguments_(arguments),
        recorded_(std::move(start.recorded)),
        job_{.settings = recorded_.settings,
             .positions = std::move(start.positions),
             .refining = describe(arguments.refining)},
        pca_(std::move(start.pca)),
        names_(std::move(start.feature_names)),
        first_index_(start.first_index),
        metadata_(std::move(start.metadata)),
        progress_(arguments.files, !arguments.quiet),
        inputs_to_skip_in_(job_.positions.size()),
        rows_at_start_(pca_.n_samples_seen()),
        owns_file_(arguments.resume || !std::filesystem::exists(arguments.output)) {}

  void run() {
    try {
      for (std::size_t i = 0; i < arguments_.files.size(); ++i) {
        read_input(i);
      }
    } catch (const Interrupted&) {
      keep_progress();
      throw;
    } catch (const std::exception&) {
      if (wants_checkpoints()) {
        keep_progress();
      }
      throw;
    }
    finish();
  }

 private:
  template <class... Parts>
  void say(fmt::format_string<Parts...> format, Parts&&... parts) {
    progress_.clear();
    if (!arguments_.quiet) {
      tell(fmt::format(format, std::forward<Parts>(parts)...));
    }
  }

  [[nodiscard]] bool wants_checkpoints() const {
    return arguments_.resume || arguments_.checkpoint_every > 0;
  }

  void read_input(std::size_t index) {
    InputFile file(arguments_.files[index]);
    if (index < recorded_.positions.size()) {
      file.source().claim(recorded_.positions[index].offset, recorded_.positions[index].digest);
    }
    try {
      read_rows(*open(file, index), file, index);
    } catch (const Failure& failure) {
      if (failure.code() == Exit::bad_input) {  // a change may be what made it bad
        prove(file, index);
      }
      throw;
    }
    progress_.finish_file(file.bytes_read());
    inputs_.push_back({job_.positions[index], file.bytes_read(), first_index_, pca_.n_features()});
    can_read_again_ = can_read_again_ && file.size() && arguments_.files[index] != "-";
  }

  std::unique_ptr<Reader> open(InputFile& file, std::size_t index) {
    Expectation expected = expectation_of_fit(arguments_.options);
    expected.names = names_;
    expected.n_features = pca_.n_features();
    expected.first_index = first_index_;
    auto reader = open_reader(file.source(), &file, arguments_.input, expected);
    if (index == job_.positions.size()) {
      job_.positions.push_back(reader->position());
      job_.must_refit = index == 0 && names_.empty() && reader->layout_may_change();
      rewind_.reset();
    } else if (!reader->skip_to(job_.positions[index])) {
      changed(file);
    }
    if (names_.empty()) {
      names_ = reader->selection().feature_names;  // so that every later file is matched by name
    }
    first_index_ = first_index_ ? first_index_ : reader->selection().first_index;
    if (reader->selection().notes != last_notes_ && !recorded_.finished) {
      last_notes_ = reader->selection().notes;
      for (const std::string& note : last_notes_) {
        say("{}: {}", reader->name(), note);
      }
    }
    return reader;
  }

  void read_rows(Reader& reader, InputFile& file, std::size_t index) {
    const bool was_left = index + 1 < inputs_to_skip_in_;
    for (bool more = true; more;) {
      const MatrixView rows = reader.next(rows_until_checkpoint()).rows;
      more = rows.rows > 0;
      if (!more || !file.source().claim_is_open()) {
        prove(file, index);
      }
      if (was_left) {
        if (more) {
          changed(file);
        }
        return;
      }
      learn(reader, rows, index);
      progress_.advance(rows.rows, file.bytes_read());
      if (more) {
        stop_if_signalled();
      }
    }
  }

  void learn(const Reader& reader, const MatrixView& rows, std::size_t index) {
    const Position position = reader.position();
    if (position.mid_line && !rewind_) {
      rewind_ = {job_.positions[index], pca_};
    }
    try {
      if (rows.rows > 0) {
        pca_.partial_fit(rows);
      }
    } catch (const InvalidInput&) {
      reader.explain_refusal();
      throw;
    }
    job_.positions[index] = position;
    rows_read_ += rows.rows;
    unsaved_rows_ += rows.rows;
    if (rows_until_checkpoint() == 0) {
      unsaved_rows_ = 0;
      if (is_past_record()) {
        checkpoint(false);
      }
    }
  }

  void prove(InputFile& file, std::size_t index) {
    if (!file.source().prove_claim()) {
      changed(file);
    }
    proved_inputs_ = std::max(proved_inputs_, index + 1);
  }

  [[noreturn]] void changed(InputFile& file) const {
    throw Failure(
        Exit::conflict,
        "{} has changed before the position recorded in {}; restore it, or start again with --force",
        file.source().name(), arguments_.output);
  }

  [[nodiscard]] Index rows_until_checkpoint() const {
    return arguments_.checkpoint_every > 0 ? static_cast<Index>(arguments_.checkpoint_every - unsaved_rows_)
                                           : std::numeric_limits<Index>::max();
  }

  /// Until then the state file holds as much as this run does, or more.
  [[nodiscard]] bool is_past_record() const {
    const std::size_t count = recorded_.positions.size();
    return count == 0 ||
           (proved_inputs_ >= count && (job_.positions.size() > count ||
                                        job_.positions.back().offset > recorded_.positions.back().offset));
  }

  void checkpoint(bool finished, const PassNotes* passes = nullptr) {
    const bool for_resuming = !finished || wants_checkpoints();
    StateNotes notes{names_, {}, job_, first_index_};
    notes.job->finished = finished;
    notes.job->must_refit |= !for_resuming;
    for (const Position& position : job_.positions) {
      notes.sources.push_back(fmt::format("{:016x}", position.digest));
    }
    write_notes(notes, metadata_, rewind_ && !notes.job->must_refit ? &*rewind_ : nullptr, passes);
    unsaved_rows_ = 0;
    if (for_resuming) {
      save(pca_, arguments_.output, metadata_);
    } else {
      save(pca_.without_raw_rows(), arguments_.output, metadata_);
    }
    owns_file_ = true;
  }

  void keep_progress() {
    if (unsaved_rows_ > 0 && !owns_file_) {
      say("{} is left as it was, since the fit that would replace it did not finish", arguments_.output);
    } else if (unsaved_rows_ > 0 && is_past_record()) {
      checkpoint(false);
      say("saved {} rows in {}; go on with --resume", pca_.n_samples_seen(), arguments_.output);
    }
  }

  [[nodiscard]] PassNotes passes_so_far() const {
    const bool same_job = !is_past_record() && recorded_.refining == job_.refining;
    if (std::optional<PassNotes> saved =
            same_job ? read_passes(arguments_.output, metadata_) : std::nullopt) {
      return std::move(*saved);
    }
    RefineOptions further = arguments_.refining;
    if (further.max_passes) {
      --*further.max_passes;
    }
    return {Refinement(pca_, further)};
  }

  void refine() {
    PassNotes passes = passes_so_far();
    try {
      run_further_passes(arguments_, inputs_, passes, progress_, [&] {
        if (wants_checkpoints()) {
          checkpoint(false, &passes);
        }
      });
    } catch (const Interrupted&) {
      if (owns_file_) {
        checkpoint(false, &passes);
        say("saved pass {} in {}; go on with --resume", passes.refinement.passes() + 2, arguments_.output);
      }
      throw;
    }
    if (passes.refinement.passes() > 0) {
      rewind_ = rewind_.value_or(Rewind{job_.positions.back(), pca_});
      pca_ = passes.refinement.result();
    }
  }

  void finish() {
    if (pca_.n_samples_seen() == 0) {
      throw Failure(Exit::bad_input, "there are no rows to fit{}",
                    rows_read_ > 0 ? ": every row has a gap" : "");
    }
    if (!recorded_.finished || is_past_record() || recorded_.refining != job_.refining) {
      if (can_read_again_ && arguments_.refining.max_passes != 1) {
        refine();
      }
      checkpoint(true);
      if (const std::string advice = convergence_advice(arguments_, pca_, can_read_again_); !advice.empty()) {
        say("{}", advice);
      }
    }
    if (const std::int64_t skipped = rows_read_ - (pca_.n_samples_seen() - rows_at_start_); skipped > 0) {
      say("skipped {} rows with gaps", skipped);
    }
    say("{} is finished, with {} rows of {} features", arguments_.output, pca_.n_samples_seen(),
        pca_.n_features());
  }

  const Arguments& arguments_;
  const Job recorded_;
  Job job_;
  IncrementalPCA pca_;
  std::optional<Rewind> rewind_;
  Names names_;
  std::optional<std::int64_t> first_index_;
  Metadata metadata_;
  Progress progress_;
  Names last_notes_;
  std::vector<ReadInput> inputs_;
  bool can_read_again_ = true;
  std::size_t inputs_to_skip_in_;
  std::size_t proved_inputs_ = 0;
  std::int64_t rows_at_start_;
  std::int64_t rows_read_ = 0;
  std::int64_t unsaved_rows_ = 0;
  /// False while the output still holds what --force is to replace.
  bool owns_file_;
};

}  // namespace

void fit(const Arguments& arguments) {
  defer_signals();
  const Destination destination(arguments.output, arguments.files);
  const StateLock lock(destination);
  if (!arguments.resume && !arguments.force) {
    destination.refuse_existing("--resume to go on with it, or --force to replace it");
  }
  const bool resumes = arguments.resume && std::filesystem::exists(arguments.output);
  FitJob(arguments, resumes ? start_from_saved_job(arguments) : start_afresh(arguments)).run();
}

}  // namespace streampca::cli
