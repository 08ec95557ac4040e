#pragma once

#include <mutex>
#include <optional>

#include "fit/past.hpp"
#include "rows/pending_rows.hpp"

namespace streampca::detail {

/// Folds pending rows into the past by a sum over them, so that a read only adds those that are new: the
/// scatter matrix itself, or its product with a truncated past's own directions V. The sum is kept at fixed
/// row counts, and so its bits do not depend on when it was read.
class RunningFold {
 public:
  RunningFold() = default;
  /// A copy starts afresh, as other rows will follow.
  RunningFold(const RunningFold& /*other*/) noexcept {}
  RunningFold& operator=(const RunningFold& other) noexcept;
  ~RunningFold() = default;

  /// Is called whenever anything but the number of pending rows changes.
  void reset() noexcept { sums_.reset(); }

  /// Empty where the rows must be absorbed as one block, as where they may hold a strong direction that is
  /// new.
  [[nodiscard]] std::optional<Past> fold(const Past& past, const PendingRows& pending,
                                         const Fading& fading) const;

 private:
  struct Sums {
    /// Of a truncated past's loss.
    double norm = 0;
    /// Of the past and this many pending rows. In place of a truncated solver it holds [V; Omega] C.
    std::optional<Past> so_far = std::nullopt;
    Index rows = 0;
  };

  [[nodiscard]] std::optional<Past> sum_up(const Past& past, const PendingRows& pending,
                                           const Fading& fading) const;

  mutable std::mutex mutex_;
  mutable std::optional<Sums> sums_;
};

}  // namespace streampca::detail
