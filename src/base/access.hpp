#pragma once

#include <memory>

#include <streampca/adaptive_monitor.hpp>
#include <streampca/incremental_pca.hpp>
#include <streampca/model.hpp>

namespace streampca::detail {

class Archive;

/// The library's own way into the public classes. Each function is defined beside its class.
struct Access {
  static Model wrap(ModelData data);
  static const ModelData& data(const Model& model);

  static void transfer(Archive& archive, IncrementalPCA& pca);
  static void transfer(Archive& archive, Model& model);
  static void transfer(Archive& archive, AdaptiveMonitor& monitor);
};

}  // namespace streampca::detail
