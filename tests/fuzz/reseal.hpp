#pragma once

#include <zlib.h>

#include <cstdint>
#include <cstring>
#include <string>

/// Gives a checkpoint of at least 28 bytes the length and checksum that fit its contents.
inline std::string reseal(std::string bytes) {
  const std::uint64_t payload_size = bytes.size() - 28;
  std::memcpy(&bytes[16], &payload_size, sizeof payload_size);
  const auto checksum =
      static_cast<std::uint32_t>(crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size() - 4));
  std::memcpy(&bytes[bytes.size() - 4], &checksum, sizeof checksum);
  return bytes;
}
