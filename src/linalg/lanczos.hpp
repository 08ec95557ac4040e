#pragma once

#include <optional>

#include "linalg/backend.hpp"

namespace streampca::detail {

/// The `count` largest eigenpairs of a positive semidefinite matrix, with a proof that none was skipped.
/// Empty where a dense method is the better choice: many pairs, slow convergence or repeated eigenvalues.
std::optional<Spectrum> lanczos_eigenpairs(const ConstMatrixRef& lower, Index count);

}  // namespace streampca::detail
