#pragma once

#include <mutex>
#include <optional>

#include "fit/past.hpp"
#include "rows/pending_rows.hpp"

namespace streampca::detail {

/// Folds pending rows into a truncated past by one product with its own directions V. That product is a sum
/// over the rows, so a read only adds those that are new. The sum is kept at fixed row counts, and so its
/// bits do not depend on when it was read.
class RunningFold {
 public:
  RunningFold() = default;
  /// A copy starts afresh, as other rows will follow.
  RunningFold(const RunningFold& /*other*/) noexcept {}
  RunningFold& operator=(const RunningFold& other) noexcept;
  ~RunningFold() = default;

  /// Is called whenever anything but the number of pending rows changes.
  void reset() noexcept { sums_.reset(); }

  /// Empty where the rows may hold a strong direction that is new, which takes a merge by probing to find.
  [[nodiscard]] std::optional<Past> fold(const Past& past, const PendingRows& pending,
                                         const Fading& fading) const;

 private:
  struct Sums {
    /// Of the past's loss.
    double norm = 0;
    /// Its solver holds [V; Omega] C, for the past and for this many pending rows.
    std::optional<Past> product = std::nullopt;
    Index rows = 0;
  };

  [[nodiscard]] std::optional<Past> sum_up(const Past& past, const PendingRows& pending,
                                           const Fading& fading) const;

  mutable std::mutex mutex_;
  mutable std::optional<Sums> sums_;
};

}  // namespace streampca::detail
