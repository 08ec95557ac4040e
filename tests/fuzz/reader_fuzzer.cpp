// The command's readers. Seed it with text, .npy or gzip files: the first bytes choose the reader.

#include <algorithm>
#include <cstdlib>

#include "failure.hpp"
#include "formats/reader.hpp"

namespace {

namespace cli = streampca::cli;

/// All that is read, or the refusal, when a pipe delivers the bytes in pieces of this size.
std::string transcript(std::string_view bytes, std::size_t piece) {
  // The length picks the settings.
  cli::InputSettings settings;
  settings.keep = bytes.size() % 5 == 0 ? cli::Names{"1"} : cli::Names{};
  settings.na_values = bytes.size() % 7 == 0 ? cli::Names{"2,x"} : cli::Names{};
  settings.dim = bytes.size() % 17 == 0 ? 9 : 0;
  settings.skip_rows = bytes.size() % 11 == 0 ? 1 : 0;
  const cli::Expectation expected{
      .accepts_gaps = true, .most_sparse_features = 99, .answers_rows = bytes.size() % 3 == 0};
  cli::ByteSource source("fuzz", [&](char* out, std::size_t room) {
    const std::size_t count = bytes.copy(out, std::min(room, piece));
    bytes.remove_prefix(count);
    return count;
  });
  std::string values;
  std::string labels;
  try {
    const auto reader = cli::open_reader(source, nullptr, settings, expected);
    for (cli::Batch batch; (batch = reader->next(50)).rows.rows > 0;) {
      reader->explain_refusal();
      if (batch.rows.cols != reader->selection().n_features ||
          std::ssize(batch.kept) != batch.rows.rows * std::ssize(settings.keep)) {
        std::abort();
      }
      values.append(static_cast<const char*>(batch.rows.data),
                    static_cast<std::size_t>(batch.rows.rows * batch.rows.row_stride));
      for (const std::string& label : batch.kept) {
        labels += label + '\n';
      }
    }
    return fmt::format("{}{}{}", values, labels, reader->position().digest);
  } catch (const cli::Failure& failure) {
    return failure.what();
  }
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  if (transcript(bytes, size) != transcript(bytes, size % 13 + 1)) {
    std::abort();
  }
  return 0;
}
