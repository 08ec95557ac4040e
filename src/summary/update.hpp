#pragma once

#include <cstdint>

#include "linalg/matrix.hpp"

namespace streampca::detail {

/// What a solver is told along with new rows. The figures already include those rows.
struct Update {
  /// The diagonal of the scatter matrix, and the divisor of each feature.
  Vector diagonal;
  Vector scale;
  /// The row count: it seeds random choices, so that a run can be repeated.
  std::int64_t count = 0;
  /// The solver is a copy that will be read and thrown away.
  bool last = false;
  Workspace* workspace = nullptr;

  /// The trace of the scaled scatter matrix.
  [[nodiscard]] double total() const { return diagonal.cwiseQuotient(scale).cwiseQuotient(scale).sum(); }
};

}  // namespace streampca::detail
