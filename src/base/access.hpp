#pragma once

#include <streampca/adaptive_monitor.hpp>
#include <streampca/incremental_pca.hpp>
#include <streampca/model.hpp>

#include <streampca/refine.hpp>
#include <streampca/windowed_pca.hpp>

namespace streampca::detail {

/// What the public classes hold, for the library's own use. Each function is defined beside its class.
struct Access {
  static Model wrap(ModelData data);
  static const ModelData& data(const Model& model);

  static IncrementalPCA wrap(Estimator estimator);
  static const Estimator& data(const IncrementalPCA& pca);

  static WindowedPCA wrap(Window window);
  static const Window& data(const WindowedPCA& pca);

  static Pass wrap_pass(Estimator sums);
  static const Estimator& data(const Pass& pass);
  static Refinement wrap(Refiner refiner);
  static const Refiner& data(const Refinement& refinement);

  static Monitor wrap(MonitorState state);
  static const MonitorState& data(const Monitor& monitor);
  static MonitorState& data(Monitor& monitor);
  static AdaptiveMonitor wrap(AdaptiveState state);
  static const AdaptiveState& data(const AdaptiveMonitor& monitor);
};

}  // namespace streampca::detail
