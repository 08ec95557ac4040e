#include <streampca/build_info.hpp>

#include "kernels/multiply.hpp"
#include "linalg/backend.hpp"

namespace streampca {

std::string version() { return STREAMPCA_VERSION; }
std::string backend() { return detail::backend_name(); }
std::string kernel_target() { return kernels::target_name(); }

}  // namespace streampca
