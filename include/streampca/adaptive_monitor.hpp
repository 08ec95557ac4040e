#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <memory>
#include <optional>

#include <streampca/incremental_pca.hpp>
#include <streampca/monitor.hpp>

namespace streampca {

namespace detail {
struct AdaptiveState;
}

struct AdaptiveOptions {
  /// Rows learned before the first one is scored.
  Index warmup = 500;
  /// Learned rows between renewals of the model and its limits.
  Index refresh = 200;
  /// Quiet rows that must follow an alarm before learning goes on.
  Index hold_off = 10;
  /// Raise an alarm when a sensor that used to vary repeats one value this many times.
  std::optional<Index> stuck_after = std::nullopt;
  MonitorOptions monitor = {};
};

/// What one step found and did. The statistics are 0 during the warm-up.
struct Step : Check {
  bool warming_up = false;
  bool learned = false;
  /// The sensor stuck for longest, if `stuck_after` is set and reached.
  std::optional<Index> stuck_sensor = std::nullopt;
};

/// Scores each row and then learns it if it was quiet, so it follows slow drift but not faults.
class STREAMPCA_API AdaptiveMonitor {
 public:
  /// A placeholder to assign or load into.
  AdaptiveMonitor();
  /// Needs `n_components` or `variance_fraction`. An unset `half_life` is the larger of 500 and the warm-up.
  explicit AdaptiveMonitor(const Options& options, const AdaptiveOptions& adaptive = {});
  AdaptiveMonitor(const AdaptiveMonitor& other);
  AdaptiveMonitor(AdaptiveMonitor&& other) noexcept;
  AdaptiveMonitor& operator=(const AdaptiveMonitor& other);
  AdaptiveMonitor& operator=(AdaptiveMonitor&& other) noexcept;
  ~AdaptiveMonitor();

  template <class In>
  Step step(const Eigen::DenseBase<In>& row) {
    return detail::with_view(row, [&](const MatrixView& view) { return step(view); });
  }
  Step step(const MatrixView& row);

  /// Forgets the model and warms up again: for a change that is meant, such as a new set point.
  void relearn();

  /// A copy that holds no raw row; see IncrementalPCA::without_raw_rows.
  [[nodiscard]] AdaptiveMonitor without_raw_rows() const;

  [[nodiscard]] bool warming_up() const;
  /// The current model and limits, and the contributions under them. Throws during the warm-up.
  [[nodiscard]] const Monitor& monitor() const;
  /// What has been learned.
  [[nodiscard]] const IncrementalPCA& estimator() const;

 private:
  friend struct detail::Access;
  std::unique_ptr<detail::AdaptiveState> state_;
};

}  // namespace streampca
