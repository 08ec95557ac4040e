#pragma once

#include "formats/byte_source.hpp"

namespace streampca::cli {

/// Throws if the bytes begin a format that the command does not read, and says how Python reads it.
void refuse_foreign_format(ByteSource& source, bool is_pipe);

bool is_hdf5(ByteSource& source);

}  // namespace streampca::cli
