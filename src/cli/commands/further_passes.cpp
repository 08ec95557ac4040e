#include "commands/further_passes.hpp"

#include <algorithm>
#include <limits>

#include "commands/saved_job.hpp"
#include "failure.hpp"
#include "signals.hpp"

namespace streampca::cli {
namespace {

class PassReader {
 public:
  PassReader(const Arguments& arguments, PassNotes& notes, Pass& pass, Progress& progress,
             const std::function<void()>& checkpoint)
      : arguments_(arguments), notes_(notes), pass_(pass), progress_(progress), checkpoint_(checkpoint) {}

  /// Each input is opened knowing what the first pass knew there, so that it is read alike.
  void read(std::size_t index, const ReadInput& input) {
    InputFile file(arguments_.files[index], input.bytes);
    if (input.first_index) {
      expected_.first_index = input.first_index;
      expected_.n_features = input.n_features;
    }
    const auto reader = open_reader(file.source(), &file, arguments_.input, expected_);
    if (index == notes_.positions.size()) {
      notes_.positions.push_back(reader->position());
    } else if (!reader->skip_to(notes_.positions[index])) {
      changed(*reader);
    }
    add_rows(*reader, file, notes_.positions[index]);
    if (reader->position().digest != input.end.digest) {
      changed(*reader);
    }
    progress_.finish_file(file.bytes_read());
    expected_.names = expected_.names.empty() ? reader->selection().feature_names : expected_.names;
    expected_.n_features = reader->selection().n_features;
  }

 private:
  [[noreturn]] static void changed(const Reader& reader) {
    throw Failure(Exit::conflict,
                  "{} has changed since its first pass; restore it, or start again with --force",
                  reader.name());
  }

  void add_rows(Reader& reader, const InputFile& file, Position& position) {
    const std::int64_t period =
        arguments_.checkpoint_every > 0 ? arguments_.checkpoint_every : std::numeric_limits<Index>::max();
    for (MatrixView rows; (rows = reader.next(period - unsaved_rows_).rows).rows > 0;) {
      try {
        pass_.add(rows);
      } catch (const InvalidInput&) {
        changed(reader);
      }
      position = reader.position();
      progress_.advance(rows.rows, file.bytes_read());
      unsaved_rows_ += rows.rows;
      if (unsaved_rows_ == period) {
        unsaved_rows_ = 0;
        checkpoint_();
      }
      stop_if_signalled();
    }
  }

  const Arguments& arguments_;
  PassNotes& notes_;
  Pass& pass_;
  Progress& progress_;
  const std::function<void()>& checkpoint_;
  Expectation expected_ = expectation_of_fit(arguments_.options);
  std::int64_t unsaved_rows_ = 0;
};

}  // namespace

void run_further_passes(const Arguments& arguments, const std::vector<ReadInput>& inputs, PassNotes& notes,
                        Progress& progress, const std::function<void()>& checkpoint) {
  while (!notes.refinement.done()) {
    if (!notes.pass) {
      checkpoint();
    }
    Pass& pass = notes.pass ? *notes.pass : notes.pass.emplace(notes.refinement.next_pass());
    progress.begin_pass(notes.refinement.passes() + 2);
    try {
      PassReader reader(arguments, notes, pass, progress, checkpoint);
      for (std::size_t i = 0; i < inputs.size(); ++i) {
        reader.read(i, inputs[i]);
      }
      notes.refinement.take(pass);
    } catch (const Failure&) {
      notes.pass.reset();  // it may hold changed rows
      notes.positions.clear();
      checkpoint();
      throw;
    }
    notes.pass.reset();
    notes.positions.clear();
  }
}

std::string convergence_advice(const Arguments& arguments, const IncrementalPCA& pca, bool can_read_again) {
  constexpr double close_enough = RefineOptions{}.tolerance;
  const double error = pca.truncates() ? pca.model().component_errors().maxCoeff() : 0;
  if (error <= std::max(arguments.refining.tolerance, close_enough)) {
    return {};
  }
  const char* remedy =
      can_read_again ? "raise --max-passes" : "give files, which can be read again, in place of a pipe";
  if (pca.options().missing == Missing::impute && pca.n_passes() == 1) {
    remedy = "raise --extra-components, as imputed gaps allow no further pass";
  }
  return fmt::format(
      "the components have not converged: after {} pass(es) a residual is {:.2g}, so variances may be low; "
      "{}, or "
      "use a smaller -k or --solver exact",
      pca.n_passes(), error, remedy);
}

}  // namespace streampca::cli
