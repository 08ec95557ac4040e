#pragma once

#include <streampca/options.hpp>

namespace streampca::detail {

/// Throws InvalidInput for options that are wrong whatever the data.
void validate(const Options& options);

}  // namespace streampca::detail
