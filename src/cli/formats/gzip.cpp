#include "formats/gzip.hpp"

#include <zlib.h>

#include <algorithm>

#include "failure.hpp"

namespace streampca::cli {
namespace {

class Inflater {
 public:
  struct Step {
    int status;
    std::size_t taken;
    std::size_t given;

    [[nodiscard]] bool failed() const {
      return status != Z_OK && status != Z_BUF_ERROR && status != Z_STREAM_END;
    }
  };

  Inflater() {
    constexpr int gzip_only = 16 + MAX_WBITS;
    if (inflateInit2(&stream_, gzip_only) != Z_OK) {
      throw std::bad_alloc();
    }
  }
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater() { inflateEnd(&stream_); }

  Step step(std::string_view input, char* out, std::size_t size) {
    stream_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(input.data()));
    stream_.avail_in = static_cast<uInt>(input.size());
    stream_.next_out = reinterpret_cast<Bytef*>(out);
    stream_.avail_out = static_cast<uInt>(size);
    const int status = inflate(&stream_, Z_NO_FLUSH);
    const Step done{status, input.size() - stream_.avail_in, size - stream_.avail_out};
    if (status == Z_STREAM_END) {  // another member may follow
      inflateReset(&stream_);
    }
    return done;
  }

  [[nodiscard]] bool between_members() const { return stream_.total_in == 0; }

 private:
  z_stream stream_{};
};

/// Unlike gzread, this hands over each piece as it arrives, which a live pipe needs.
class Gunzip {
 public:
  Gunzip(ByteSource compressed, bool may_be_raw)
      : compressed_(std::move(compressed)), may_be_raw_(may_be_raw) {}

  std::size_t read(char* out, std::size_t size) {
    while (true) {
      if (inflater_.between_members()) {  // tapes and block devices pad with zeros
        const std::string_view input = compressed_.window();
        compressed_.consume(std::min(input.find_first_not_of('\0'), input.size()));
      }
      const Inflater::Step step = inflater_.step(compressed_.window(), out, size);
      compressed_.consume(step.taken);
      if (step.given > 0) {  // a failure shows again in the next call
        return step.given;
      }
      if (step.failed()) {
        refuse("damaged");
      }
      if (!compressed_.require(1)) {
        if (!inflater_.between_members()) {
          refuse("truncated");
        }
        return 0;
      }
    }
  }

 private:
  [[noreturn]] void refuse(std::string_view fault) const {
    throw Failure(Exit::bad_input, "{}: the gzip data is {}; fetch or compress the file again{}",
                  compressed_.name(), fault,
                  may_be_raw_ ? ", or give --no-gzip if it is not compressed" : "");
  }

  ByteSource compressed_;
  bool may_be_raw_;
  Inflater inflater_;
};

/// Raw numbers may begin with gzip's signature, but hardly with a whole header and a byte that inflates.
bool inflates(ByteSource& source) {
  constexpr std::size_t fixed_header = 10;
  constexpr std::size_t longest_header = std::size_t{1} << 17U;
  if (!source.require(fixed_header)) {
    return false;
  }
  const auto level = static_cast<unsigned char>(source.window()[8]);
  const auto system = static_cast<unsigned char>(source.window()[9]);
  if ((level != 0 && level != 2 && level != 4) || (system > 19 && system != 255)) {
    return false;
  }
  Inflater inflater;
  char first = 0;
  for (std::size_t taken = 0; taken < longest_header && source.require(taken + 1);) {
    const Inflater::Step step =
        inflater.step(source.window().substr(taken, longest_header - taken), &first, 1);
    if (step.given > 0 || step.status != Z_OK) {
      return step.given > 0 || step.status == Z_STREAM_END;
    }
    taken += step.taken;
  }
  return false;
}

}  // namespace

bool unzip_if_gzipped(ByteSource& source, const InputSettings& settings) {
  const bool may_be_raw = !settings.raw_type.empty() && !source.name().ends_with(".gz");
  if (settings.never_gzip || !source.starts_with("\x1f\x8b\x08") || (may_be_raw && !inflates(source))) {
    return false;
  }
  source.continue_with([gunzip = std::make_shared<Gunzip>(source.detach(), may_be_raw)](
                           char* out, std::size_t size) { return gunzip->read(out, size); });
  return true;
}

}  // namespace streampca::cli
