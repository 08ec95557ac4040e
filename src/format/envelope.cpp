#include "format/envelope.hpp"

#include <zlib.h>

#include <algorithm>
#include <array>
#include <boost/archive/binary_iarchive.hpp>
#include <boost/archive/binary_oarchive.hpp>
#include <cerrno>
#include <cstring>
#include <exception>
#include <istream>
#include <sstream>

#include "base/message.hpp"

namespace streampca::detail {
namespace {

constexpr std::array<char, 8> magic{'\x89', 'S', 'P', 'C', 'A', '\r', '\n', '\x1a'};
// Boost's own header ties a file to the Boost version that wrote it.
constexpr unsigned archive_flags = boost::archive::no_header | boost::archive::no_codecvt;
constexpr std::size_t piece_size = std::size_t{1} << 18U;

struct Header {
  std::array<char, 8> magic;
  std::uint32_t version;
  std::uint32_t kind;
  std::uint64_t payload_size;
};
static_assert(sizeof(Header) == 24);

template <class T>
std::string_view bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

std::uint32_t extend_checksum(std::uint32_t checksum, std::string_view bytes) {
  return static_cast<std::uint32_t>(
      crc32_z(checksum, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

/// Gathers fields into cache-sized pieces, and checksums each on its way to the sink.
class ChecksumBuffer : public std::streambuf {
 public:
  explicit ChecksumBuffer(const Sink& sink) : sink_(sink) {}

  void finish() {
    checksum_ = extend_checksum(checksum_, piece_);
    piece_ += bytes_of(checksum_);
    sink_(piece_);
  }

 protected:
  std::streamsize xsputn(const char* data, std::streamsize size) override {
    for (std::string_view rest(data, static_cast<std::size_t>(size)); !rest.empty();) {
      const std::string_view part = rest.substr(0, piece_size - piece_.size());
      piece_ += part;
      rest.remove_prefix(part.size());
      if (piece_.size() == piece_size) {
        checksum_ = extend_checksum(checksum_, piece_);
        sink_(piece_);
        piece_.clear();
      }
    }
    return size;
  }

 private:
  const Sink& sink_;
  std::string piece_;
  std::uint32_t checksum_ = 0;
};

/// Up to `size` bytes. Memory grows only as they arrive, so a damaged length costs nothing.
std::string read_up_to(std::istream& in, std::uint64_t size) {
  std::string bytes;
  while (bytes.size() < size) {
    const std::size_t before = bytes.size();
    const std::size_t wanted = std::min<std::uint64_t>(size - before, piece_size);
    bytes.resize(before + wanted);
    const auto got =
        static_cast<std::size_t>(in.rdbuf()->sgetn(&bytes[before], static_cast<std::streamsize>(wanted)));
    bytes.resize(before + got);
    if (got < wanted) {
      break;
    }
  }
  return bytes;
}

Header read_header(std::istream& in) {
  const std::string bytes = read_up_to(in, sizeof(Header));
  if (bytes.empty()) {
    throw InvalidCheckpoint("the file is empty");
  }
  if (!bytes_of(magic).starts_with(bytes.substr(0, magic.size()))) {
    throw InvalidCheckpoint("not a streampca file, or its signature is damaged");
  }
  if (bytes.size() < sizeof(Header)) {
    throw InvalidCheckpoint("the file is truncated within its header");
  }
  Header header{};
  std::memcpy(&header, bytes.data(), sizeof header);
  if (header.version > format_version) {
    throw InvalidCheckpoint(message("format version ", header.version, " is newer than this release reads (",
                                    format_version, "): upgrade streampca, unless the header is damaged"));
  }
  return header;
}

}  // namespace

void write_envelope(const Sink& sink, Kind kind, const std::function<void(Archive&)>& payload) {
  const Header header{magic, format_version, static_cast<std::uint32_t>(kind), Archive::measure(payload)};
  ChecksumBuffer buffer(sink);
  boost::archive::binary_oarchive output(buffer, archive_flags);
  output.save_binary(&header, sizeof header);
  Archive write([&](void* bytes, std::size_t size) { output.save_binary(bytes, size); });
  payload(write);
  buffer.finish();
}

void read_envelope(std::istream& in, const std::function<void(Kind, Archive&)>& payload) {
  if (!in) {
    throw IoError("cannot read from a failed stream", EIO);
  }
  const Header header = read_header(in);
  std::string body = read_up_to(in, header.payload_size);
  const std::string checksum = read_up_to(in, sizeof(std::uint32_t));
  if (checksum.size() < sizeof(std::uint32_t)) {
    throw InvalidCheckpoint(message("the file is truncated, or its length is damaged: the header promises ",
                                    header.payload_size, " bytes and a checksum"));
  }
  if (checksum != bytes_of(extend_checksum(extend_checksum(0, bytes_of(header)), body))) {
    throw InvalidCheckpoint("the file is damaged: its checksum does not match");
  }
  if (!read_up_to(in, 1).empty()) {
    throw InvalidCheckpoint("the file has trailing bytes after its checksum");
  }

  std::stringbuf buffer(std::move(body), std::ios::in);
  boost::archive::binary_iarchive input(buffer, archive_flags);
  Archive read([&](void* bytes, std::size_t size) { input.load_binary(bytes, size); }, header.version,
               header.payload_size);
  read.check(header.version > 0, "format version 0");
  read.check(header.kind >= 1 && header.kind <= static_cast<unsigned>(Kind::window), "an unknown kind");
  try {
    payload(static_cast<Kind>(header.kind), read);
  } catch (const InvalidInput& error) {
    read.check(false, error.what());
  } catch (const NumericalError& error) {
    read.check(false, error.what());
  }
  read.check(read.exhausted(), "bytes that belong to no field");
}

}  // namespace streampca::detail
