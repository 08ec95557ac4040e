#include "formats/lines.hpp"

#include <charconv>
#include <filesystem>

#include "formats/gzip.hpp"
#include "formats/records.hpp"

namespace streampca::cli {

std::optional<Line> peek_line(ByteSource& source, std::size_t from, bool waits) {
  for (std::size_t searched = from;;) {
    std::string_view text = source.window();
    const auto end = static_cast<std::size_t>(std::find_if(text.begin() + searched, text.end(), is_line_end) -
                                              text.begin());
    // After a CR, the next byte shows whether an LF belongs to it.
    if (end + 1 < text.size() || (end < text.size() && text[end] == '\n')) {
      return Line{text.substr(from, end - from), end - from + line_length(text.substr(end))};
    }
    if (end - from > max_line_bytes) {
      throw Failure(Exit::bad_input, "{}: a line is longer than the limit of {} MiB", source.name(),
                    max_line_bytes >> 20U);
    }
    if (!waits) {
      return std::nullopt;
    }
    searched = end;
    if (!source.extend()) {
      text = source.window();
      return text.size() > from ? std::optional(Line{text.substr(from, end - from), text.size() - from})
                                : std::nullopt;
    }
  }
}

bool skip_line_feed(ByteSource& source) {
  if (source.last_consumed() == '\r' && source.starts_with("\n")) {
    source.consume(1);
  }
  return source.require(1);
}

std::int64_t skip_preamble(ByteSource& source, std::int64_t lines) {
  if (source.starts_with(byte_order_mark)) {
    source.consume(byte_order_mark.size());
  }
  std::int64_t skipped = 0;
  while (skip_line_feed(source) && skipped < lines) {
    const std::size_t end = source.window().find_first_of("\r\n");
    source.consume(end == absent ? source.window().size() : end + 1);
    skipped += end == absent ? 0 : 1;
  }
  return skipped;
}

std::optional<std::int64_t> parse_count(std::string_view word) {
  std::int64_t count = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), count);
  return error == std::errc() && end == word.data() + word.size() && count >= 0 ? std::optional(count)
                                                                                : std::nullopt;
}

bool scan_file(const std::string& path, const InputSettings& settings,
               const std::function<void(ByteSource&)>& scan) {
  if (std::error_code missing; path == "-" || !std::filesystem::is_regular_file(path, missing)) {
    return false;
  }
  InputFile file(path);
  unzip_if_gzipped(file.source(), settings);
  skip_preamble(file.source(), settings.skip_rows);
  scan(file.source());
  return true;
}

}  // namespace streampca::cli
