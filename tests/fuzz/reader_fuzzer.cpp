// The command's readers. Seed it with text, .npy or gzip files: the first bytes choose the reader.

#include <algorithm>
#include <cstdlib>

#include "failure.hpp"
#include "input/reader.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  namespace cli = streampca::cli;
  // The length picks the settings and the size of the pieces in which a pipe would deliver the bytes.
  std::string_view rest(reinterpret_cast<const char*>(data), size);
  const std::size_t piece = size % 2 == 0 ? size : size / 7 + 1;
  const auto supply = [&](char* out, std::size_t room) {
    const std::size_t count = rest.copy(out, std::min(room, piece));
    rest.remove_prefix(count);
    return count;
  };
  cli::InputSettings settings;
  settings.keep = size % 5 == 0 ? cli::Names{"1"} : cli::Names{};
  settings.skip_rows = size % 11 == 0 ? 1 : 0;
  try {
    const auto reader =
        cli::open_reader(cli::ByteSource("fuzz", supply), nullptr, settings, {{}, 0, true, size % 3 == 0});
    for (cli::Batch batch; (batch = reader->next(50)).rows.rows > 0;) {
      reader->explain_refusal();
      if (batch.rows.cols != std::ssize(reader->selection().features) ||
          std::ssize(batch.kept) != batch.rows.rows * std::ssize(settings.keep)) {
        std::abort();
      }
    }
  } catch (const cli::Failure&) {
    return 0;
  }
  return 0;
}
