#pragma once

#include <string>

#include <streampca/export.hpp>

namespace streampca {

STREAMPCA_API std::string version();

/// What does the arithmetic: "Eigen", "BLAS", or OpenBLAS with the kernel it chose for this processor.
STREAMPCA_API std::string backend();

}  // namespace streampca
