#pragma once

#include "summary/truncated/loss.hpp"
#include "summary/truncated/stack.hpp"

// A direction that is admitted late lacks the energy that was dropped along it before: its arrears, V E V^T.
// The solver allows for them when it chooses directions, but never adds them to a reported variance.
namespace streampca::detail {

/// In the stack, a kept direction carries its past and every other direction none, although what was dropped
/// lies almost evenly in all of them. That tilts a strong newcomer towards the spare directions. If one has
/// entered the first k, this chooses the directions again with the even part taken off the past.
void untilt_newcomers(MergedStack& merged, const Stack& stack, const Loss& loss, const Matrix& arrears,
                      Index k);

/// The guess at V E V^T for new directions with this overlap with the old. What lies outside the old ones has
/// missed `average`, the mean of what was dropped there.
Matrix carried_arrears(Matrix arrears, const Matrix& overlap, double average);

/// The guess fitted to the sketch, from Omega V^T and Omega E V^T.
Matrix fitted_arrears(const Matrix& arrears, const Matrix& tested, const Matrix& sketched,
                      const Policy& switches);

}  // namespace streampca::detail
