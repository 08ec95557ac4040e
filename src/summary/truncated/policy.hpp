#pragma once

#include <streampca/options.hpp>

// Every choice of the truncated solver that is not forced. They only decide which directions are kept and
// reported, so none of them can overstate a variance. docs/benchmarks.md shows what each switch earns.
namespace streampca::detail {

struct Policy {
  /// Probe with the rows that the kept directions explain worst: they point at what is new.
  bool row_probes = true;
  /// Probe with random vectors: they find what is spread thinly over many rows.
  bool random_probes = true;
  /// Offer the worst rows as directions of their own: a spike needs no iteration.
  bool outlier_rows = true;
  /// Probe a block again while the directions still move, as after a switch of regime.
  bool repeat_passes = true;
  /// Let the last spare directions age, to make room for one that is weak in every block and strong in total.
  bool age_scouts = true;
  /// Choose again when a strong new direction has come in, allowing for what was dropped along it before.
  bool untilt_newcomers = true;
  /// On reading, rank directions by their energy plus the tracked guess at what they missed.
  bool rank_by_arrears = true;
  /// On reading, also add what the sketch shows clearly that a direction has missed.
  bool rank_by_sketch = true;
};

namespace policy {

/// With fewer spare directions than this the error rises steeply, however small k is.
inline constexpr Index least_spare_rank = 22;

/// Vectors that a pass adds to the kept directions; with them a product is 16 wider than the rank.
inline constexpr Index probes = 16;
inline constexpr Index random_probes = 4;
inline constexpr Index outlier_rows = 2;

/// The first block's directions are found to this residual; closer gains nothing once rows are dropped.
inline constexpr double first_block_tolerance = 1e-4;

/// A sparse block is multiplied until the first k directions are this close.
inline constexpr double sparse_block_tolerance = 0.1;
inline constexpr int max_passes = 6;
/// Passes repeat while a direction gains more than this share of the k-th value from outside the last basis.
inline constexpr double first_movement = 0.1;
/// A second pass means that the stream has begun or changed, and no more such rows may come to finish the
/// job.
inline constexpr double final_movement = 0.01;
/// Once the k-th value is this many times the best reject, trading one noise direction for another is no
/// movement.
inline constexpr double clear_lead = 2;

/// A scout loses this many times what the best reject would have gained over it, so that a riser gets in
/// within a few blocks.
inline constexpr double ageing_rate = 16;
/// A direction with less than this share of the first one's energy may be made of rounding errors alone.
inline constexpr double rounding_energy = 1e-28;
/// Fewer rows say too little about which direction is rising.
inline constexpr Index least_rows_for_ageing = 32;

/// A direction is new if less than this share of it lies in the old ones.
inline constexpr double newcomer_overlap = 0.5;
/// Arrears below this share of the k-th value tilt a newcomer by too little to pay for a second choice.
inline constexpr double least_arrears = 0.01;
/// The second choice leaves every old direction this share of its energy, so that none vanishes from it.
inline constexpr double least_shrink = 0.05;
/// The tracked guess is fitted to the sketch, but is never scaled up by more than this.
inline constexpr double most_arrears_scale = 2;
/// A read ranks the directions anew only if that would take this share from their error.
inline constexpr double least_ranking_gain = 0.005;
/// A read leaves out the probes if what it then drops of the pending rows is below this share of the k-th
/// value.
inline constexpr double unprobed_loss = 0.5;
/// The sketch's evidence counts as far as it stands clear of this many standard errors.
inline constexpr double standard_errors = 3;

}  // namespace policy
}  // namespace streampca::detail
