#include <fmt/ranges.h>

#include <streampca/streampca.hpp>

#include "commands.hpp"
#include "failure.hpp"
#include "output.hpp"
#include "progress.hpp"
#include "signals.hpp"
#include "state.hpp"

namespace streampca::cli {
namespace {

std::map<std::string, std::string> describe(const InputSettings& input) {
  const auto joined = [](const Names& names) { return fmt::format("{}", fmt::join(names, ",")); };
  const auto character = [](char c) { return std::string(c != 0 ? 1 : 0, c); };
  return {{"--columns", joined(input.columns)},
          {"--ignore", joined(input.ignore)},
          {"--keep", joined(input.keep)},
          {"--skip-rows", std::to_string(input.skip_rows)},
          {"--header", input.header ? fmt::to_string(*input.header) : ""},
          {"--separator", character(input.separator)},
          {"--decimal", character(input.decimal)},
          {"--raw", input.raw_type},
          {"--dim", std::to_string(input.dim)},
          {"--skip-bytes", std::to_string(input.skip_bytes)}};
}

/// The estimator and the recorded position always move together, so each row counts exactly once.
class FitJob {
 public:
  explicit FitJob(const Arguments& arguments)
      : arguments_(arguments),
        pca_(arguments.options),
        job_{describe(arguments.input), {}, false},
        progress_(arguments.files, !arguments.quiet) {
    if (arguments.resume && std::filesystem::exists(arguments.output)) {
      restore();
    }
  }

  void run() {
    if (job_.finished && std::ranges::none_of(arguments_.files, [](const std::string& file) {
          return std::filesystem::is_regular_file(file);
        })) {
      say("{} is finished, with {} rows", arguments_.output, pca_.n_samples_seen());
      return;
    }
    try {
      for (std::size_t i = 0; i < arguments_.files.size(); ++i) {
        read_file(i);
      }
    } catch (const Interrupted&) {
      keep_progress();
      throw;
    } catch (const std::exception&) {
      if (arguments_.resume || arguments_.checkpoint_every > 0) {
        keep_progress();
      }
      throw;
    }
    if (pca_.n_samples_seen() == 0) {
      throw Failure(Exit::bad_input, "there are no rows to fit{}",
                    rows_read_ > 0 ? ": every row has a gap" : "");
    }
    if (!job_.finished) {
      checkpoint(true);
    }
    if (const std::int64_t skipped = rows_read_ - (pca_.n_samples_seen() - rows_at_start_); skipped > 0) {
      say("skipped {} rows with gaps", skipped);
    }
    say("{} is finished, with {} rows of {} features", arguments_.output, pca_.n_samples_seen(),
        pca_.n_features());
  }

 private:
  template <class... Parts>
  void say(fmt::format_string<Parts...> format, Parts&&... parts) {
    progress_.clear();
    if (!arguments_.quiet) {
      std::fputs((fmt::format(format, std::forward<Parts>(parts)...) + "\n").c_str(), stderr);
    }
  }

  void restore() {
    const std::string& path = arguments_.output;
    Checkpoint saved = load(path);
    const StateNotes notes = read_notes(path, saved.metadata);
    if (!notes.job) {
      throw Failure(Exit::conflict, "{} was not written by fit, so it records no position to resume from",
                    path);
    }
    if (const std::string difference = describe_difference(saved.pca.options(), pca_.options());
        !difference.empty()) {
      throw Failure(Exit::conflict, "{}: the saved and the given options differ in {}", path, difference);
    }
    for (const auto& [flag, value] : notes.job->settings) {
      if (job_.settings[flag] != value) {
        throw Failure(Exit::conflict, "{}: the job began with {} {}, not {}", path, flag, quote(value),
                      quote(job_.settings[flag]));
      }
    }
    if (notes.job->positions.size() > arguments_.files.size()) {
      throw Failure(Exit::conflict, "{}: the job has read {} inputs, but {} are given", path,
                    notes.job->positions.size(), arguments_.files.size());
    }
    pca_ = std::move(saved.pca);
    metadata_ = std::move(saved.metadata);
    names_ = notes.feature_names;
    job_ = *notes.job;
    rows_at_start_ = pca_.n_samples_seen();
  }

  void read_file(std::size_t index) {
    InputFile file(arguments_.files[index]);
    const auto reader =
        open_reader(arguments_.files[index], file, arguments_.input,
                    {names_, pca_.n_features(), arguments_.options.missing != Missing::reject});
    if (index == job_.positions.size()) {
      job_.positions.push_back(reader->position());
    } else if (!reader->resume(job_.positions[index])) {
      changed(*reader);
    }
    if (names_.empty()) {
      names_ = reader->selection().feature_names;  // so that every later file is matched by name
    }
    if (reader->selection().notes != last_notes_ && !job_.finished) {
      last_notes_ = reader->selection().notes;
      for (const std::string& note : last_notes_) {
        say("{}: {}", reader->name(), note);
      }
    }
    for (Batch batch; (batch = reader->next(rows_until_checkpoint())).rows.rows > 0;) {
      if (index + 1 < job_.positions.size()) {  // rows were added to an input that the job had left
        changed(*reader);
      }
      learn(*reader, batch.rows, index);
      progress_.advance(batch.rows.rows, file.bytes_read());
      stop_if_signalled();
    }
    progress_.finish_file(file.bytes_read());
  }

  void learn(const Reader& reader, const MatrixView& rows, std::size_t index) {
    try {
      pca_.partial_fit(rows);
    } catch (const InvalidInput&) {
      reader.explain_refusal();
      throw;
    }
    job_.positions[index] = reader.position();
    job_.finished = false;
    rows_read_ += rows.rows;
    unsaved_rows_ += rows.rows;
    if (rows_until_checkpoint() == 0) {
      checkpoint(false);
    }
  }

  [[noreturn]] void changed(const Reader& reader) const {
    throw Failure(
        Exit::conflict,
        "{} has changed before the position recorded in {}; restore it, or start again with --force",
        reader.name(), arguments_.output);
  }

  [[nodiscard]] Index rows_until_checkpoint() const {
    return arguments_.checkpoint_every > 0 ? arguments_.checkpoint_every - unsaved_rows_
                                           : std::numeric_limits<Index>::max();
  }

  void checkpoint(bool finished) {
    job_.finished = finished;
    Names sources;
    for (const Position& position : job_.positions) {
      sources.push_back(fmt::format("{:016x}", position.digest));
    }
    write_notes({names_, sources, job_}, metadata_);
    unsaved_rows_ = 0;
    save(pca_, arguments_.output, metadata_);
  }

  void keep_progress() {
    if (unsaved_rows_ > 0) {
      checkpoint(false);
      say("saved {} rows in {}; go on with --resume", pca_.n_samples_seen(), arguments_.output);
    }
  }

  const Arguments& arguments_;
  IncrementalPCA pca_;
  Job job_;
  Names names_;
  Metadata metadata_;
  Progress progress_;
  Names last_notes_;
  std::int64_t rows_at_start_ = 0;
  std::int64_t rows_read_ = 0;
  std::int64_t unsaved_rows_ = 0;
};

}  // namespace

void fit(const Arguments& arguments) {
  defer_signals();
  refuse_overwriting(arguments.output, arguments.files);
  const StateLock lock(arguments.output, arguments.resume || arguments.force,
                       "--resume to go on with it, or --force to replace it");
  FitJob(arguments).run();
}

}  // namespace streampca::cli
