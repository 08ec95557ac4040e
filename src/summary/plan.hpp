#pragma once

#include <functional>
#include <streampca/matrix_view.hpp>

#include "rows/pending_rows.hpp"
#include "summary/truncated/policy.hpp"

namespace streampca::detail {

inline constexpr Index max_block_rows = Index{1} << 20;

/// Directions worth keeping for k components: the spare ones cut the truncation error about 100-fold.
Index working_rank(const Options& options, Index n_components, Index n_features);

struct OnlyBlock {
  /// The residual that its directions must reach.
  double tolerance = 0;
  /// Is called after each product with the rows, and may cancel by throwing.
  std::function<void()> after_pass;
};

/// What the options come to once the first batch is known. Checkpoints store it, so a job resumes as it
/// began.
struct Plan {
  Options options;
  Index n_features = 0;
  Index block_rows = 0;
  /// The truncated solver's rank; 0 for the exact solver.
  Index rank = 0;
  /// The first batch was floats, and so has only their digits.
  bool float_input = false;
  /// Not saved: only the benchmark that weighs the heuristics changes it.
  Policy policy = {};
  /// Not saved: set while a block that holds all the rows is absorbed.
  std::optional<OnlyBlock> only_block = std::nullopt;

  [[nodiscard]] Index n_components() const { return options.n_components.value_or(n_features); }
  [[nodiscard]] BlockRules block_rules() const;
  /// Whether the rows are thin on average.
  [[nodiscard]] bool is_thin(const SparseRows& rows) const {
    return rows.entries() < rows.rows * block_rules().thin_entries;
  }
  [[nodiscard]] bool single_precision() const {
    return options.precision == Precision::single ||
           (options.precision == Precision::automatic && float_input);
  }
};

Plan make_plan(const Options& options, Index n_features, ElementType first_type);

}  // namespace streampca::detail
