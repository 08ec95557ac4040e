#include "summary/plan.hpp"

#include <algorithm>

#include "base/message.hpp"

namespace streampca::detail {
namespace {

bool truncates(const Options& options, Index n_features) {
  if (!options.n_components || options.solver != Solver::automatic) {
    return options.solver == Solver::truncated;
  }
  return options.extra_components || options.block_rows ||
         n_features > std::max<Index>(4096, 16 * *options.n_components);
}

Index default_block_rows(const Plan& plan) {
  const Index d = plan.n_features;
  if (plan.rank == 0 && d <= 256) {
    // Narrow estimators come by the thousand, so their pending rows stay near 80 kB.
    return d <= 80 ? 64 * std::min<Index>(160 / d, 8) : 512;
  }
  if (plan.rank == 0 && d > 2048 && !(plan.single_precision() && plan.float_input)) {
    return 512;  // the triangles take most of the memory, and longer blocks would save no time
  }
  // At most this many entries, but with enough rows to outweigh the work on the kept directions.
  constexpr Index entries = Index{1} << 24;
  return std::clamp(3 * plan.rank, std::clamp<Index>(entries / d, 64, 1024), max_block_rows);
}

}  // namespace

Index working_rank(const Options& options, Index n_components, Index n_features) {
  const Index extra = options.extra_components.value_or(std::max(n_components, policy::least_spare_rank));
  return n_components + std::min(extra, n_features - n_components);
}

BlockRules Plan::block_rules() const {
  const Index d = n_features;
  // Dense products are faster above these densities, and on narrow rows. Gaps are only filled in dense rows.
  const bool never_thin = options.missing == Missing::impute || d < 100;
  const Index thin = never_thin ? 0 : d / (rank > 0 ? 4 : 16) - 4;
  // Enough entries to outweigh a block's work on the triangle or on the kept directions.
  const Index entries = rank > 0 ? std::clamp<Index>(2 * std::min<Index>(rank, 1 << 22) * d, 1 << 20, 1 << 22)
                                 : std::clamp<Index>(std::min<Index>(d, 1 << 12) * d / 4, 1 << 13, 1 << 22);
  return {d, block_rows, thin, options.block_rows ? block_rows : std::min<Index>(entries, 1 << 18), entries};
}

Plan make_plan(const Options& options, Index n_features, ElementType first_type) {
  Plan plan{.options = options, .n_features = n_features, .float_input = first_type == ElementType::f32};
  const Index k = plan.n_components();
  require(n_features >= 1, "partial_fit: the batch has no columns");
  require(k <= n_features, "n_components is ", k, ", but the data has only ", n_features,
          " features; it must not exceed them");
  plan.rank = truncates(options, n_features) ? working_rank(options, k, n_features) : 0;
  plan.block_rows = options.block_rows.value_or(default_block_rows(plan));
  return plan;
}

}  // namespace streampca::detail
