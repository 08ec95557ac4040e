#include "flags.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>

#include <streampca/option_list.hpp>
#include <streampca/streampca.hpp>

#include "commands/commands.hpp"
#include "formats/numbers.hpp"

namespace streampca::cli {
namespace {

/// CLI11 would take an empty value, as from an unset shell variable, for none.
std::string refuse_empty(const std::string& value) { return value.empty() ? "the value is empty" : ""; }

/// CLI11 would read 010 as 8.
template <class T>
std::optional<T> parse_decimal(std::string_view text) {
  if constexpr (std::is_floating_point_v<T>) {
    return parse_plain(text, '.');
  } else {
    text.remove_prefix(text.starts_with('+') ? 1 : 0);
    T value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    return error == std::errc() && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
  }
}

std::string with_hyphens(std::string word) {
  std::ranges::replace(word, '_', '-');
  return word;
}

/// An option whose value is one of a few words.
template <class Target, class T = Target>
CLI::Option* add_choice(CLI::App& command, const std::string& flag, Target& target,
                        const std::map<std::string, T>& choices, const std::string& help) {
  const auto assign = [&target, choices](const std::string& word) { target = choices.at(word); };
  return command.add_option_function<std::string>(flag, assign, help)->check(CLI::IsMember(choices));
}

/// An option for a number, a switch, a choice, or an optional one of these.
template <class Target>
CLI::Option* add_value(CLI::App& command, const std::string& flag, Target& target, const std::string& help) {
  using T = typename decltype(std::optional(target))::value_type;
  if constexpr (std::is_same_v<T, bool>) {
    return command.add_flag(target ? flag + ",!--no-" + flag.substr(2) : flag, target, help);
  } else if constexpr (Choice<T>) {
    std::map<std::string, T> choices;
    for (std::size_t i = 0; i < choice_names(T()).size(); ++i) {
      const auto choice = static_cast<T>(i);
      choices[name_of(choice)] = choices[with_hyphens(name_of(choice))] = choice;
    }
    return add_choice(command, flag, target, choices, help);
  } else {
    const auto assign = [&target, flag](const std::string& text) {
      const std::optional<T> value = parse_decimal<T>(text);
      if (!value) {
        throw CLI::ValidationError(
            flag, quote(text) + (std::is_integral_v<T> ? " is not a whole number" : " is not a number"));
      }
      target = T{*value};
    };
    return command.add_option_function<std::string>(flag, assign, help)
        ->type_name(std::is_integral_v<T> ? "INT" : "FLOAT");
  }
}

CLI::Validator at_least(std::int64_t least) {
  const std::string rule = "at least " + std::to_string(least);
  return {[=](const std::string& text) {
            return parse_decimal<std::int64_t>(text).value_or(least) < least ? "must be " + rule : "";
          },
          ""};
}

void add_text_flags(CLI::App& command, InputSettings& input) {
  command.add_flag_callback(
      "--header", [&] { input.header = true; }, "The first row names the columns (default: detect)");
  command.add_flag_callback("--no-header", [&] { input.header = false; }, "The first row is data");
  command.add_flag_callback(
      "--comments", [&] { input.comments = true; }, "Every line that starts with # is a comment");
  command.add_flag_callback("--no-comments", [&] { input.comments = false; }, "No line is");
  add_value(command, "--totals", input.totals,
            "What to do with a row labelled Total or Sum (default: refuse)");
  add_choice(command, "--separator", input.separator,
             {{",", ','}, {";", ';'}, {"|", '|'}, {":", ':'}, {"tab", '\t'}, {"space", ' '}},
             "Between cells (default: detect)");
  add_choice(command, "--decimal", input.decimal, {{".", '.'}, {",", ','}},
             "The decimal mark (default: detect)");
}

void add_raw_flags(CLI::App& command, InputSettings& input) {
  CLI::Option* raw =
      command.add_option("--raw", input.raw_type, "Read headerless little-endian binary of this type")
          ->check(CLI::IsMember({"f16", "f32", "f64", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64"}));
  raw->needs(
      add_value(command, "--dim", input.dim, "Features in each raw or libsvm row")->check(at_least(1)));
  add_value(command, "--skip-bytes", input.skip_bytes, "Bytes before the first raw row")
      ->check(at_least(0))
      ->needs(raw);
  command.add_flag("--no-gzip", input.never_gzip, "The raw data is not gzipped, though it may begin so")
      ->needs(raw);
}

void add_input(CLI::App& command, Arguments& arguments) {
  InputSettings& input = arguments.input;
  command.add_option("FILE", arguments.files,
                     "Delimited text, libsvm, Matrix Market, .npy or raw binary, gzipped or not, or HDF5; - "
                     "or none is standard input");
  command.add_flag("-q,--quiet", arguments.quiet, "Print only errors");
  add_value(command, "--threads", arguments.threads, "At most this many threads (default: all cores)")
      ->check(at_least(1));
  command.option_defaults()->group("Input");
  const auto add_list = [&](const char* flag, Names& target, const char* help) {
    return command.add_option(flag, target, help)->allow_extra_args(false)->type_name("LIST");
  };
  add_list("--columns", input.columns, "The features: names, positions from 1 or ranges, as in a,b,5-9")
      ->check(refuse_empty);
  add_list("--ignore", input.ignore, "Columns that are no features")->check(refuse_empty);
  add_list("--keep", input.keep, "Columns, such as times and labels, to copy to the output")
      ->check(refuse_empty);
  add_list("--na-values", input.na_values, "Further words and numbers that mark a gap, as in -9999,bad");
  add_value(command, "--skip-rows", input.skip_rows, "Lines to pass over at the top of each file")
      ->check(at_least(0));
  add_text_flags(command, input);
  add_raw_flags(command, input);
  add_choice(command, "--first-index", input.first_index,
             std::map<std::string, std::int64_t>{{"0", 0}, {"1", 1}},
             "Of the features in libsvm text (default: detect)");
  command
      .add_option("--dataset", input.dataset,
                  "The matrix in an HDF5 file (default: the only one, or AnnData's X)")
      ->check(refuse_empty);
  command.add_flag("--transpose", input.transpose,
                   "A Matrix Market file has a column for each sample, as from 10x");
  command.option_defaults()->group("Options");
}

void add_monitor_options(CLI::App& command, Arguments& arguments) {
  MonitorOptions& options = arguments.monitoring.monitor;
  add_value(command, "--confidence", options.confidence, "The share of normal rows within each limit")
      ->default_str(fmt::to_string(options.confidence));
  add_choice(command, "--spe-method", options.spe_method,
             {{"three_moment", SpeMethod::three_moment}, {"jackson_mudholkar", SpeMethod::jackson_mudholkar}},
             "How the SPE limit is computed");
  add_value(command, "--consecutive", options.consecutive, "Rows over a limit before an alarm")
      ->default_str(fmt::to_string(options.consecutive));
  add_value(command, "--t2-limit", options.t2_limit, "Set the T2 limit by hand");
  add_value(command, "--spe-limit", options.spe_limit, "Set the SPE limit by hand");
  command.add_option("--calibrate", arguments.calibration, "Set the limits from this file of normal rows")
      ->check(refuse_empty);
}

void add_monitor_sources(CLI::App& command, Arguments& arguments) {
  command.get_option("STATE")->required(false)->description(
      "A monitor or model, unless --train or --adaptive makes one");
  command.add_option("--train", arguments.training, "Train on this file of consecutive normal rows")
      ->check(refuse_empty);
  CLI::Option* adaptive = command.add_flag("--adaptive", arguments.adapts, "Go on learning, after a warm-up")
                              ->excludes("--calibrate");
  command
      .add_option("--state", arguments.monitor_state,
                  "Save the monitor here; an adaptive one resumes from here")
      ->check(refuse_empty);
  command.add_flag("--force", arguments.force, "Replace that file, and do not resume")->needs("--state");
  command.option_defaults()->group("With --adaptive");
  AdaptiveOptions& options = arguments.monitoring;
  const auto add = [&](const char* flag, auto& target, const char* help) {
    return add_value(command, flag, target, help)->needs(adaptive);
  };
  add("--warmup", options.warmup, "Rows before the first is scored (default: 500)")->excludes("--train");
  add("--half-life", arguments.options.half_life, "A row's weight halves every this many rows");
  add("--refresh", options.refresh, "Learned rows between renewals of the model (default: 200)");
  add("--hold-off", options.hold_off, "Quiet rows after a fault before learning goes on (default: 10)");
  add("--stuck-after", options.stuck_after, "Alarm when a sensor repeats one value this many times");
  add("--missing", arguments.gaps_in_monitor, "What to do about a gap (default: impute)");
  add("-k,--n-components", arguments.options.n_components, "Components for T2 and SPE (default: for 90%)");
  add("--checkpoint-every", arguments.checkpoint_every, "Save after this many rows (default: 1000)")
      ->check(at_least(1))
      ->needs("--state");
}

CLI::App& add_command(CLI::App& app, Arguments& arguments, const char* name, const char* help,
                      void (*action)(const Arguments&)) {
  return *app.add_subcommand(name, help)->callback([&arguments, action] {
    if ((arguments.adapts || !arguments.training.empty()) && !arguments.state.empty()) {  // no STATE is due
      arguments.files.insert(arguments.files.begin(), std::exchange(arguments.state, {}));
    }
    arguments.files = arguments.files.empty() ? Names{"-"} : arguments.files;
    arguments.input.scans->files = arguments.files;
    set_thread_count(arguments.threads);
    action(arguments);
  });
}

void add_state_input(CLI::App& command, Arguments& arguments) {
  command.add_option("STATE", arguments.state, "A state or model file")->required();
}

void add_state_output(CLI::App& command, Arguments& arguments) {
  command.add_option("-o,--output", arguments.output, "The file to write")->required()->check(refuse_empty);
  command.add_flag("--force", arguments.force, "Replace it if it exists");
}

void add_fit(CLI::App& app, Arguments& arguments) {
  CLI::App& command = add_command(app, arguments, "fit", "Fit a model to files or standard input", fit);
  add_state_output(command, arguments);
  add_value(command, "--checkpoint-every", arguments.checkpoint_every, "Save after every this many rows")
      ->check(at_least(1));
  command
      .add_flag("--resume", arguments.resume, "Go on where the state file stopped, or start if there is none")
      ->excludes("--force");
  add_input(command, arguments);
  command.option_defaults()->group("Model");
  for_each_option([&](const std::string& name, auto member, const char* help) {
    add_value(command, (name == "n_components" ? "-k,--" : "--") + with_hyphens(name),
              arguments.options.*member, help);
  });
  add_value(command, "--tolerance", arguments.refining.tolerance,
            "Read files again until a truncated model's residuals are below this")
      ->default_str(fmt::to_string(arguments.refining.tolerance))
      ->check(CLI::Range(0.0, 1e300));
  add_value(command, "--max-passes", arguments.refining.max_passes,
            "Read them at most this often (default: 9)")
      ->check(at_least(1));
}

void add_info(CLI::App& app, Arguments& arguments) {
  CLI::App& command = add_command(app, arguments, "info", "Describe a model", info);
  add_state_input(command, arguments);
  command.add_flag("--json", arguments.json, "Everything, as JSON");
  command.add_flag("--scree", arguments.scree, "Variances and reconstruction errors against k, as CSV")
      ->excludes("--json");
  command.add_flag("--loadings", arguments.loadings, "Each feature's weight in each component, as CSV")
      ->excludes("--json", "--scree");
}

void add_row_commands(CLI::App& app, Arguments& arguments) {
  const auto add = [&](const char* name, const char* help, void (*action)(const Arguments&)) -> CLI::App& {
    CLI::App& command = add_command(app, arguments, name, help, action);
    add_state_input(command, arguments);
    command
        .add_option("-o,--output", arguments.output, "A CSV or .npy file (default: CSV on standard output)")
        ->check(refuse_empty);
    add_input(command, arguments);
    return command;
  };
  add_value(add("transform", "Turn rows into scores", transform), "-k,--n-components",
            arguments.options.n_components, "Use only the first components")
      ->check(at_least(1));
  add("inverse", "Turn scores back into rows", inverse);
  CLI::App& monitoring = add("monitor", "Print each row's alarm and the sensors at fault", monitor);
  add_monitor_options(monitoring, arguments);
  add_monitor_sources(monitoring, arguments);
}

void add_state_commands(CLI::App& app, Arguments& arguments) {
  CLI::App& merging = add_command(app, arguments, "merge", "Join the states of separate shards", merge);
  add_state_output(merging, arguments);
  merging.add_option("STATE", arguments.files, "State files, in the order of their rows")->required();
  CLI::App& exporting =
      add_command(app, arguments, "export", "Write the frozen model alone, which is small", export_model);
  add_state_input(exporting, arguments);
  add_state_output(exporting, arguments);
}

}  // namespace

bool run_command_line(int argc, char** argv) {
  Arguments arguments;
  CLI::App app("Principal component analysis of files and pipes of any length.", "streampca");
  app.set_version_flag("--version",
                       "streampca " + version() + " on " + kernel_target() + " and " + backend());
  app.require_subcommand(1);
  app.footer(
      "Example:\n  streampca fit data.csv -k 3 -o data.pca && streampca info data.pca\n\n"
      "Exit codes: 2 usage, 3 bad input, 4 bad state file, 5 read or write error,\n"
      "6 conflict with an existing state. A signal ends it, once fit has saved.");
  add_fit(app, arguments);
  add_info(app, arguments);
  add_row_commands(app, arguments);
  add_state_commands(app, arguments);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0;
  }
  return true;
}

}  // namespace streampca::cli
