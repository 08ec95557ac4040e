#include <streampca/errors.hpp>

#include "failure.hpp"
#include "flags.hpp"
#include "signals.hpp"
#include "text.hpp"

int main(int argc, char** argv) {
  using namespace streampca::cli;  // NOLINT(google-build-using-namespace)
  const auto report = [](const std::exception& error, Exit code) {
    tell(std::string("streampca: ") + error.what());
    return static_cast<int>(code);
  };
  try {
    return static_cast<int>(run_command_line(argc, argv) ? Exit::ok : Exit::usage);
  } catch (const Interrupted& stop) {
    die_of(stop.signal);
  } catch (const Failure& error) {
    return report(error, error.code());
  } catch (const streampca::InvalidInput& error) {
    return report(error, Exit::usage);  // the readers have checked the values, so an option is at fault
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
