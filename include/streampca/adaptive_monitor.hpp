#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include <streampca/incremental_pca.hpp>
#include <streampca/monitor.hpp>

namespace streampca {

namespace detail {
struct AdaptiveState;
}

struct AdaptiveOptions {
  /// Rows learned before the first one is scored.
  Index warmup = 500;
  /// Learned rows between renewals of the model. Each takes effect min(refresh, 200) rows later.
  Index refresh = 200;
  /// Quiet rows that must follow a fault before learning goes on.
  Index hold_off = 10;
  /// Raise an alarm when a sensor that used to vary repeats one value this many times.
  std::optional<Index> stuck_after = std::nullopt;
  MonitorOptions monitor = {};

  bool operator==(const AdaptiveOptions&) const = default;
};

/// What one step found and did. The statistics are 0 while there is no model to score against.
struct Step : Check {
  bool warming_up = false;
  bool learned = false;
  /// The sensor stuck for longest, if `stuck_after` is set and reached.
  std::optional<Index> stuck_sensor = std::nullopt;
  /// The largest entry of `AdaptiveMonitor::drift`, without its sign.
  double drift = 0;
  /// None of the last 200 rows was learned: a fault lasts, or the plant has changed.
  bool stalled = false;
};

/// What `relearn` does until its warm-up is over.
enum class Meanwhile : std::uint8_t { stay_quiet, keep_scoring };

/// Scores each row, and learns it unless it is far out, so it follows slow drift but not faults. The learning
/// is done on another thread, and takes effect at fixed rows, so results do not depend on timing.
class STREAMPCA_API AdaptiveMonitor {
 public:
  /// It accepts gaps.
  AdaptiveMonitor();
  /// `options` are those of the model behind T^2 and SPE. If they name no number of components, it is
  /// standardized and explains 90%. An unset `half_life` is the larger of 500 and the warm-up.
  explicit AdaptiveMonitor(const Options& options, const AdaptiveOptions& adaptive = {});
  AdaptiveMonitor(const AdaptiveMonitor& other);
  AdaptiveMonitor(AdaptiveMonitor&& other) noexcept;
  AdaptiveMonitor& operator=(const AdaptiveMonitor& other);
  AdaptiveMonitor& operator=(AdaptiveMonitor&& other) noexcept;
  ~AdaptiveMonitor();

  template <detail::AnyRows In>
  Step step(const In& row) {
    return detail::with_view(row, [&](const MatrixView& view) { return step(view); });
  }
  Step step(const MatrixView& row);

  /// Forgets what was learned and warms up again: for a change that is meant, such as a new set point.
  void relearn(Meanwhile meanwhile = Meanwhile::stay_quiet);

  /// A copy to share; see Monitor::without_raw_rows. In a warm-up, its alarms will rest on the later rows.
  [[nodiscard]] AdaptiveMonitor without_raw_rows() const;

  [[nodiscard]] bool warming_up() const;
  /// The model and limits in force, and the contributions under them. Throws if there are none yet.
  [[nodiscard]] const Monitor& monitor() const;
  /// A copy of all that has been learned.
  [[nodiscard]] IncrementalPCA estimator() const;
  /// For each sensor, how far the model's mean has moved since the warm-up, in standard deviations of then.
  [[nodiscard]] std::vector<double> drift() const;

  /// 0 before the first row.
  [[nodiscard]] Index n_features() const;
  [[nodiscard]] const Options& options() const;
  [[nodiscard]] const AdaptiveOptions& adaptive_options() const;

 private:
  friend struct detail::Access;
  std::unique_ptr<detail::AdaptiveState> state_;
};

}  // namespace streampca
