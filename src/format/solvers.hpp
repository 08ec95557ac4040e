#pragma once

#include "format/archive.hpp"
#include "summary/summary.hpp"

// What is loaded must agree with `totals`, which come from the moments.
namespace streampca::detail {

void serialize(Archive& archive, ExactState& state, const Totals& totals);
void serialize(Archive& archive, TruncatedState& state, const Totals& totals, Index rank);
void serialize(Archive& archive, ProductState& state, const Totals& totals);
/// Its features must be set.
void serialize(Archive& archive, Loss& loss, const Totals& totals);
void serialize(Archive& archive, Features& features, Index total);

}  // namespace streampca::detail
