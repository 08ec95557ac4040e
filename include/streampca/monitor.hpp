#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include <streampca/eigen_views.hpp>
#include <streampca/export.hpp>
#include <streampca/model.hpp>

namespace streampca {

namespace detail {
struct MonitorState;
}

enum class SpeMethod : std::uint8_t { three_moment, jackson_mudholkar };

struct MonitorOptions {
  /// The share of normal rows that stays within each limit.
  double confidence = 0.99;
  SpeMethod spe_method = SpeMethod::three_moment;
  /// Rows in a row over a limit before an alarm.
  Index consecutive = 1;
  /// Limits set by hand, in place of the computed ones. T^2 and SPE then decide any monitor's alarms.
  std::optional<double> t2_limit = std::nullopt;
  std::optional<double> spe_limit = std::nullopt;

  bool operator==(const MonitorOptions&) const = default;
};

/// The verdict on one row.
struct Check {
  double t2 = 0;   ///< Hotelling's T^2: the distance within the components
  double spe = 0;  ///< squared prediction error: the distance from them, in scaled units
  double t2_limit = 0;
  double spe_limit = 0;
  bool alarm = false;
  /// Above 1 the row is not normal. It is infinite in an outage.
  double index = 0;
  /// The sensors that gave no reading.
  Index n_missing = 0;
  /// The likeliest cause, if a trained or adaptive monitor's index is above 1.
  std::optional<Index> suspect = std::nullopt;

  [[nodiscard]] bool over_limit() const { return index > 1; }
};

/// Each sensor's part in a row's statistics; 0 for a gap.
struct Contributions {
  std::vector<double> t2;   ///< sums to T^2
  std::vector<double> spe;  ///< sums to SPE
  /// How much of the index goes when that sensor alone is corrected. The largest is the suspect.
  std::vector<double> combined;
};

/// Checks rows against a frozen model. It remembers the last few, so give each stream its own copy.
class STREAMPCA_API Monitor {
 public:
  /// A placeholder to assign or load into. Any other use throws.
  Monitor();
  /// With the textbook's limits on T^2 and SPE, which assume independent rows.
  explicit Monitor(const Model& model, const MonitorOptions& options = {});
  Monitor(const Monitor& other);
  Monitor(Monitor&& other) noexcept;
  Monitor& operator=(const Monitor& other);
  Monitor& operator=(Monitor&& other) noexcept;
  ~Monitor();

  /// From at least 100 consecutive rows of normal operation, which may have gaps. Its alarms allow for
  /// sensors that wander, and do not depend on their units.
  template <detail::AnyRows In>
  static Monitor trained_on(const In& normal_rows, const MonitorOptions& options = {}) {
    return detail::with_view(normal_rows, [&](const MatrixView& view) { return trained_on(view, options); });
  }
  static Monitor trained_on(const MatrixView& normal_rows, const MonitorOptions& options = {});

  /// One Check for a row or a vector; a std::vector of them for a matrix or a view.
  template <detail::AnyRows In>
  auto check(const In& x) {
    return detail::with_view(x, [&](const MatrixView& view) {
      if constexpr (detail::is_one_row<In>) {
        Check result;
        check_into(view, {&result, 1});
        return result;
      } else {
        std::vector<Check> results(static_cast<std::size_t>(detail::row_count(view, model().n_features())));
        check_into(view, results);
        return results;
      }
    });
  }
  void check_into(const MatrixView& x, std::span<Check> results);

  /// For the row that was checked last, a trained monitor also weighs the rows that led up to it.
  template <detail::AnyRows In>
  [[nodiscard]] Contributions contributions(const In& row) const {
    return detail::with_view(row, [&](const MatrixView& view) { return contributions(view); });
  }
  [[nodiscard]] Contributions contributions(const MatrixView& row) const;

  /// Sets every limit to the `confidence` quantile of consecutive normal rows that it was not fitted on.
  template <detail::AnyRows In>
  void calibrate(const In& x) {
    detail::with_view(x, [&](const MatrixView& view) { calibrate(view); });
  }
  void calibrate(const MatrixView& x);

  /// A copy to share. Of the last row it keeps only where the wandering sensors stood.
  [[nodiscard]] Monitor without_raw_rows() const;

  /// The limits for a complete row. With no residual space the SPE limit is infinite.
  [[nodiscard]] double t2_limit() const;
  [[nodiscard]] double spe_limit() const;
  [[nodiscard]] const Model& model() const;
  [[nodiscard]] const MonitorOptions& options() const;

 private:
  friend struct detail::Access;
  std::unique_ptr<detail::MonitorState> state_;
};

}  // namespace streampca
