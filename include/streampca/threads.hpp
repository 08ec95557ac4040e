#pragma once

#include <streampca/export.hpp>

namespace streampca {

/// The most threads that one call works on. It changes the speed, but never a bit of the library's own sums.
STREAMPCA_API int thread_count();

/// For the whole process. 0 is the default: OMP_NUM_THREADS, or else OPENBLAS_NUM_THREADS, or else the cores
/// that the process may use, up to 16.
STREAMPCA_API void set_thread_count(int count);

}  // namespace streampca
