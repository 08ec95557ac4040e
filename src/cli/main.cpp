#include <CLI/CLI.hpp>

#include <streampca/streampca.hpp>

#include "commands.hpp"
#include "failure.hpp"
#include "signals.hpp"

namespace streampca::cli {
namespace {

/// An option whose value is one of a few words.
template <class T>
CLI::Option* add_choice(CLI::App& command, const std::string& flag, T& target,
                        const std::map<std::string, T>& choices, const std::string& help) {
  const auto assign = [&target, choices](const std::string& word) { target = choices.at(word); };
  return command.add_option_function<std::string>(flag, assign, help)->check(CLI::IsMember(choices));
}

void add_input(CLI::App& command, Arguments& arguments) {
  InputSettings& input = arguments.input;
  command.add_option("FILE", arguments.files,
                     "Delimited text, .npy or raw binary, gzipped or not; - or none is standard input");
  command.add_flag("-q,--quiet", arguments.quiet, "Print only errors");
  command.option_defaults()->group("Input");
  const auto add_columns = [&](const char* flag, Names& target, const char* help) {
    command.add_option(flag, target, help)->allow_extra_args(false)->type_name("LIST");
  };
  add_columns("--columns", input.columns, "The features: names, positions from 1 or ranges, as in a,b,5-9");
  add_columns("--ignore", input.ignore, "Columns that are no features");
  add_columns("--keep", input.keep, "Columns, such as times and labels, to copy to the output");
  command.add_option("--skip-rows", input.skip_rows, "Lines to pass over at the top of each file")
      ->check(CLI::NonNegativeNumber);
  command.add_flag_callback(
      "--header", [&] { input.header = true; }, "The first row names the columns (default: detect)");
  command.add_flag_callback("--no-header", [&] { input.header = false; }, "The first row is data");
  add_choice(command, "--separator", input.separator,
             {{",", ','}, {";", ';'}, {"|", '|'}, {":", ':'}, {"tab", '\t'}, {"space", ' '}},
             "Between cells (default: detect)");
  add_choice(command, "--decimal", input.decimal, {{".", '.'}, {",", ','}},
             "The decimal mark (default: detect)");
  CLI::Option* raw =
      command.add_option("--raw", input.raw_type, "Read headerless little-endian binary of this type")
          ->check(CLI::IsMember({"f16", "f32", "f64", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64"}));
  raw->needs(command.add_option("--dim", input.dim, "Values in each raw row")
                 ->check(CLI::PositiveNumber)
                 ->needs(raw));
  command.add_option("--skip-bytes", input.skip_bytes, "Bytes before the first raw row")
      ->check(CLI::NonNegativeNumber)
      ->needs(raw);
  command.option_defaults()->group("Options");
}

void add_model_options(CLI::App& command, Options& options) {
  command.option_defaults()->group("Model");
  command.add_option("-k,--n-components", options.n_components, "Components to report (default: all)");
  command.add_option("--variance-fraction", options.variance_fraction,
                     "Report the fewest components that explain this share");
  command.add_flag("--center,!--no-center", options.center, "Subtract the mean (default), or not");
  command.add_flag("--standardize", options.standardize, "Divide each feature by its standard deviation");
  command.add_flag("--whiten", options.whiten, "Give the scores unit variance");
  add_choice(command, "--solver", options.solver,
             {{"automatic", Solver::automatic}, {"exact", Solver::exact}, {"truncated", Solver::truncated}},
             "Default: exact for up to max(256, 16 k) features");
  command.add_option("--half-life", options.half_life, "A row's weight halves every this many rows");
  add_choice(command, "--missing", options.missing,
             {{"reject", Missing::reject},
              {"skip_row", Missing::skip_row},
              {"skip-row", Missing::skip_row},
              {"impute", Missing::impute}},
             "What to do about a gap (default: reject)");
  command.add_option("--extra-components", options.extra_components,
                     "Spare directions that the truncated solver keeps");
  command.add_option("--block-rows", options.block_rows, "Rows in each merge");
}

void add_monitor_options(CLI::App& command, Arguments& arguments) {
  MonitorOptions& options = arguments.monitor;
  command.add_option("--confidence", options.confidence, "The share of normal rows within each limit")
      ->capture_default_str();
  add_choice(command, "--spe-method", options.spe_method,
             {{"three_moment", SpeMethod::three_moment}, {"jackson_mudholkar", SpeMethod::jackson_mudholkar}},
             "How the SPE limit is computed");
  command.add_option("--consecutive", options.consecutive, "Rows over a limit before an alarm")
      ->capture_default_str();
  command.add_option("--t2-limit", options.t2_limit, "Set the T2 limit by hand");
  command.add_option("--spe-limit", options.spe_limit, "Set the SPE limit by hand");
  command.add_option("--calibrate", arguments.calibration, "Set both limits from this file of normal rows");
}

void define_commands(CLI::App& app, Arguments& arguments) {
  const auto add = [&](const char* name, const char* help, void (*action)(const Arguments&)) -> CLI::App& {
    return *app.add_subcommand(name, help)->callback([&arguments, action] {
      arguments.files = arguments.files.empty() ? Names{"-"} : arguments.files;
      action(arguments);
    });
  };
  const auto reads_state = [&](CLI::App& command) -> CLI::App& {
    command.add_option("STATE", arguments.state, "A state or model file")->required();
    return command;
  };
  const auto writes_state = [&](CLI::App& command) -> CLI::App& {
    command.add_option("-o,--output", arguments.output, "The file to write")->required();
    command.add_flag("--force", arguments.force, "Replace it if it exists");
    return command;
  };
  const auto maps_rows = [&](CLI::App& command) -> CLI::App& {
    reads_state(command).add_option("-o,--output", arguments.output,
                                    "A CSV or .npy file (default: CSV on standard output)");
    add_input(command, arguments);
    return command;
  };

  CLI::App& fitting = writes_state(add("fit", "Fit a model to files or standard input", fit));
  fitting.add_option("--checkpoint-every", arguments.checkpoint_every, "Save after every this many rows")
      ->check(CLI::PositiveNumber);
  fitting
      .add_flag("--resume", arguments.resume, "Go on where the state file stopped, or start if there is none")
      ->excludes("--force");
  add_input(fitting, arguments);
  add_model_options(fitting, arguments.options);

  CLI::App& describing = reads_state(add("info", "Describe a model", info));
  describing.add_flag("--json", arguments.json, "Everything, as JSON");
  describing.add_flag("--scree", arguments.scree, "Variances and reconstruction errors against k, as CSV")
      ->excludes("--json");
  describing.add_flag("--loadings", arguments.loadings, "Each feature's weight in each component, as CSV")
      ->excludes("--json", "--scree");

  maps_rows(add("transform", "Turn rows into scores", transform))
      .add_option("-k,--n-components", arguments.options.n_components, "Use only the first components")
      ->check(CLI::PositiveNumber);
  maps_rows(add("inverse", "Turn scores back into rows", inverse));
  add_monitor_options(maps_rows(add("monitor", "Print each row's T2, SPE and the sensors at fault", monitor)),
                      arguments);
  writes_state(add("merge", "Join the states of separate shards", merge))
      .add_option("STATE", arguments.files, "State files, in the order of their rows")
      ->required();
  writes_state(
      reads_state(add("export", "Write the frozen model alone: small, with no raw rows", export_model)));
}

int report(const std::exception& error, Exit code) {
  std::fprintf(stderr, "streampca: %s\n", error.what());
  return static_cast<int>(code);
}

int run(int argc, char** argv) {
  Arguments arguments;
  CLI::App app("Principal component analysis of files and pipes of any length.", "streampca");
  app.set_version_flag("--version", "streampca " + version() + " on " + backend());
  app.require_subcommand(1);
  app.footer(
      "Example:\n  streampca fit data.csv -k 3 -o data.pca && streampca info data.pca\n\n"
      "Exit codes: 2 usage, 3 bad input, 4 bad state file, 5 read or write error,\n"
      "6 conflict with an existing state, 128 + N stopped by signal N.");
  define_commands(app, arguments);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : static_cast<int>(Exit::usage);
  }
  return 0;
}

}  // namespace
}  // namespace streampca::cli

int main(int argc, char** argv) {
  using namespace streampca::cli;  // NOLINT(google-build-using-namespace)
  try {
    return run(argc, argv);
  } catch (const Interrupted& stop) {
    return 128 + stop.signal;
  } catch (const Failure& error) {
    return report(error, error.code());
  } catch (const streampca::InvalidInput&
               error) {  // the readers have checked the values, so an option is at fault
    return report(error, Exit::usage);
  } catch (const streampca::InvalidCheckpoint& error) {
    return report(error, Exit::bad_state);
  } catch (const streampca::IoError& error) {
    return report(error, Exit::io);
  } catch (const std::system_error& error) {
    return report(error, Exit::io);
  } catch (const std::exception& error) {
    return report(error, Exit::internal);
  }
}
