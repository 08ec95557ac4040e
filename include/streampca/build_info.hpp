#pragma once

#include <string>

#include <streampca/export.hpp>

namespace streampca {

STREAMPCA_API std::string version();

/// What does the decompositions: "Eigen", "LAPACK", or OpenBLAS with the kernel it chose for this processor.
STREAMPCA_API std::string backend();

/// The instruction set of the library's own products on this processor, such as "AVX2".
STREAMPCA_API std::string kernel_target();

}  // namespace streampca
