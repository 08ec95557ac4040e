#pragma once

#include "fit/past.hpp"

// `Missing::impute`: which model fills a block's gaps, and what is learned from the guesses.
namespace streampca::detail {

/// Fills the block from the rows before it, ages those, and adds it. A feature that the block knows better
/// than they do has its past rewritten first.
void absorb_with_gaps(Past& past, const RawRows& rows, const Vector& weights, double own_pairs);

/// Before a merge: each side infers the features that only the other has seen.
void exchange_unseen_features(Summary& a, Summary& b);

}  // namespace streampca::detail
