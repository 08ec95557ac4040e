#pragma once

namespace streampca::cli {

/// Parses the command line and runs the command that it names. False if the line is wrong, which it reports.
bool run_command_line(int argc, char** argv);

}  // namespace streampca::cli
