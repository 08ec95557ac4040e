#pragma once

#include "formats/byte_source.hpp"
#include "formats/settings.hpp"

namespace streampca::cli {

/// If the source is gzipped, makes it give the plain bytes, and says so.
bool unzip_if_gzipped(ByteSource& source, const InputSettings& settings);

}  // namespace streampca::cli
