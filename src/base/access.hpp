#pragma once

#include <streampca/adaptive_monitor.hpp>
#include <streampca/incremental_pca.hpp>
#include <streampca/model.hpp>

namespace streampca::detail {

/// What the public classes hold, for the library's own use. Each function is defined beside its class.
struct Access {
  static Model wrap(ModelData data);
  static const ModelData& data(const Model& model);

  static IncrementalPCA wrap(Estimator estimator);
  static const Estimator& data(const IncrementalPCA& pca);

  static AdaptiveMonitor wrap(AdaptiveState state);
  static const AdaptiveState& data(const AdaptiveMonitor& monitor);
};

}  // namespace streampca::detail
