#include "commands/saved_job.hpp"

#include <fmt/ranges.h>

#include <boost/algorithm/hex.hpp>

#include <streampca/option_list.hpp>

#include "failure.hpp"

namespace streampca::cli {
namespace {

std::map<std::string, std::string> describe(const InputSettings& input) {
  const auto joined = [](const Names& names) {
    const std::string text = fmt::format("{}", fmt::join(names, ","));
    return is_utf8(text) ? text : "hex " + boost::algorithm::hex(text);  // JSON holds only UTF-8
  };
  const auto character = [](char c) { return std::string(c != 0 ? 1 : 0, c); };
  const auto choice = [](std::optional<bool> flag) { return flag ? fmt::to_string(*flag) : ""; };
  return {{"--columns", joined(input.columns)},
          {"--ignore", joined(input.ignore)},
          {"--keep", joined(input.keep)},
          {"--na-values", joined(input.na_values)},
          {"--skip-rows", std::to_string(input.skip_rows)},
          {"--header", choice(input.header)},
          {"--comments", choice(input.comments)},
          {"--totals", input.totals == Totals::refuse ? "" : name_of(input.totals)},
          {"--separator", character(input.separator)},
          {"--decimal", character(input.decimal)},
          {"--first-index", input.first_index ? fmt::to_string(*input.first_index) : ""},
          {"--transpose", input.transpose ? "true" : ""},
          {"--dataset", joined({input.dataset})},
          {"--raw", input.raw_type},
          {"--dim", std::to_string(input.dim)},
          {"--skip-bytes", std::to_string(input.skip_bytes)}};
}

void require_same_job(const Arguments& arguments, const Options& saved_options, Job job) {
  const std::string& path = arguments.output;
  if (const std::string difference = describe_difference(saved_options, arguments.options);
      !difference.empty()) {
    throw Failure(Exit::conflict, "{}: the saved and the given options differ in {}", path, difference);
  }
  for (const auto& [flag, given] : describe(arguments.input)) {
    const std::string& saved = job.settings[flag];
    // Without --totals a job stops at its first total, so the flag changes nothing before that.
    if (saved != given && !(flag == "--totals" && saved.empty())) {
      throw Failure(Exit::conflict,
                    "{}: the job began with {} {}, not {}; start again with --force in place of --resume",
                    path, flag, quote(saved), quote(given));
    }
  }
  if (job.positions.size() > arguments.files.size()) {
    throw Failure(Exit::conflict, "{}: the job has read {} inputs, but {} are given", path,
                  job.positions.size(), arguments.files.size());
  }
}

}  // namespace

Expectation expectation_of_fit(const Options& options) {
  // The exact solver takes 4 d^2 bytes, and the truncated one about 100 k d.
  constexpr Index most_exact = Index{1} << 15;
  constexpr Index most_components_times_features = Index{1} << 28;
  const Index k = options.n_components.value_or(most_exact);
  return {.accepts_gaps = options.missing != Missing::reject,
          .accepts_sparse = true,
          .most_sparse_features =
              options.solver == Solver::exact
                  ? most_exact
                  : std::max(most_exact, most_components_times_features / std::max<Index>(k, 1))};
}

StartingPoint start_afresh(const Arguments& arguments) {
  return {.recorded = {describe(arguments.input), {}}, .pca = IncrementalPCA(arguments.options)};
}

StartingPoint start_from_saved_job(const Arguments& arguments) {
  StartingPoint start = start_afresh(arguments);
  const std::string& path = arguments.output;
  Checkpoint saved = load(path);
  StateNotes notes = read_notes(path, saved.metadata);
  if (!notes.job || notes.job->positions.empty()) {
    throw Failure(Exit::conflict, "{} was not written by fit, so it records no position to resume from",
                  path);
  }
  require_same_job(arguments, saved.pca.options(), *notes.job);
  notes.job->settings = start.recorded.settings;
  start.recorded = *notes.job;
  start.metadata = std::move(saved.metadata);
  if (start.recorded.must_refit) {
    return start;
  }
  start.feature_names = notes.feature_names;
  start.first_index = notes.first_index;
  if (std::optional<Rewind> rewind = read_rewind(path, start.metadata)) {
    start.positions = start.recorded.positions;
    start.positions.back() = rewind->position;
    start.pca = std::move(rewind->pca);
  } else if (!start.recorded.positions.back().mid_line) {
    start.positions = start.recorded.positions;
    start.pca = std::move(saved.pca);
  }
  return start;
}

}  // namespace streampca::cli
