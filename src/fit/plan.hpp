#pragma once

#include <streampca/options.hpp>

namespace streampca::detail {

inline constexpr Index max_block_rows = Index{1} << 20;

/// Throws InvalidInput for options that are wrong whatever the data.
void validate(const Options& options);

/// Directions worth keeping for k components: the spare ones cut the truncation error about 100-fold.
Index working_rank(const Options& options, Index n_components, Index n_features);

/// What the options come to once d is known. Checkpoints store it, so a job resumes as it began.
struct Plan {
  Index n_features = 0;
  Index block_rows = 0;
  /// The truncated solver's rank; 0 for the exact solver.
  Index rank = 0;
};

Plan make_plan(const Options& options, Index n_features);

}  // namespace streampca::detail
