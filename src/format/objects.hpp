#pragma once

#include <streampca/adaptive_monitor.hpp>
#include <streampca/incremental_pca.hpp>

#include <streampca/refine.hpp>
#include <streampca/windowed_pca.hpp>

#include "format/archive.hpp"

// Each object's plain state, field by field; docs/checkpoints.md lists them. Saving only reads the object.
namespace streampca::detail {

/// No sum of weighted squares of accepted input comes near this; a checkpoint that does is refused.
inline constexpr double max_energy = 1e260;

void serialize(Archive& archive, IncrementalPCA& pca);
void serialize(Archive& archive, WindowedPCA& pca);
void serialize(Archive& archive, Model& model);
void serialize(Archive& archive, Pass& pass);
void save_fields(Archive& archive, const Refinement& refinement);
Refinement load_refinement_fields(Archive& archive);
void serialize(Archive& archive, Monitor& monitor);
void serialize(Archive& archive, AdaptiveMonitor& monitor);

}  // namespace streampca::detail
