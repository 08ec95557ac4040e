#pragma once

#include <mutex>
#include <optional>
#include <utility>

#include <streampca/model.hpp>

namespace streampca {

/// Hands models from a thread that learns to any that score. Neither waits for more than a pointer's copy.
class LatestModel {
 public:
  /// Its signs are made to continue the last one's, so that scores do not flip. Call it from one thread.
  void publish(const Model& model) {
    const std::optional<Model> last = get();
    std::optional<Model> next =
        last && last->n_features() == model.n_features() ? model.aligned_to(*last) : model;
    const std::scoped_lock lock(mutex_);
    std::swap(model_, next);
  }

  /// Empty until the first. It stays valid and unchanged for as long as the caller keeps it.
  [[nodiscard]] std::optional<Model> get() const {
    const std::scoped_lock lock(mutex_);
    return model_;
  }

 private:
  mutable std::mutex mutex_;
  std::optional<Model> model_;
};

}  // namespace streampca
