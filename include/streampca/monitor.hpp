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
class Statistics;
}

enum class SpeMethod : std::uint8_t { three_moment, jackson_mudholkar };

struct MonitorOptions {
  /// The share of normal rows that stays within each limit.
  double confidence = 0.99;
  SpeMethod spe_method = SpeMethod::three_moment;
  /// Rows in a row over a limit before an alarm.
  Index consecutive = 1;
  /// Limits set by hand, in place of the computed ones.
  std::optional<double> t2_limit = std::nullopt;
  std::optional<double> spe_limit = std::nullopt;
};

/// The verdict on one row. A row with gaps has limits of its own.
struct Check {
  double t2 = 0;   ///< Hotelling's T^2: the distance within the components
  double spe = 0;  ///< squared prediction error: the distance from them, in scaled units
  double t2_limit = 0;
  double spe_limit = 0;
  bool alarm = false;

  [[nodiscard]] bool over_limit() const { return t2 > t2_limit || spe > spe_limit; }
};

/// Each sensor's part in a row's statistics; 0 for a gap.
struct Contributions {
  std::vector<double> t2;   ///< sums to T^2
  std::vector<double> spe;  ///< sums to SPE
  /// How far T^2 / limit + SPE / limit falls when that sensor alone is corrected. The largest is the suspect.
  std::vector<double> combined;
};

/// Checks rows against a frozen model. It counts consecutive rows, so give each stream its own copy.
class STREAMPCA_API Monitor {
 public:
  explicit Monitor(const Model& model, const MonitorOptions& options = {});

  /// One Check for a row or a vector; a std::vector of them for a matrix.
  template <class In>
  auto check(const Eigen::DenseBase<In>& x) {
    if constexpr (In::IsVectorAtCompileTime) {
      Check result;
      detail::with_view(x, [&](const MatrixView& view) { check_into(view, {&result, 1}); });
      return result;
    } else {
      std::vector<Check> results(static_cast<std::size_t>(x.rows()));
      detail::with_view(x, [&](const MatrixView& view) { check_into(view, results); });
      return results;
    }
  }
  void check_into(const MatrixView& x, std::span<Check> results);

  template <class In>
  [[nodiscard]] Contributions contributions(const Eigen::DenseBase<In>& row) const {
    return detail::with_view(row, [&](const MatrixView& view) { return contributions(view); });
  }
  [[nodiscard]] Contributions contributions(const MatrixView& row) const;

  /// Sets both limits to the `confidence` quantiles of normal rows that the model was not fitted on.
  template <class In>
  void calibrate(const Eigen::DenseBase<In>& x) {
    detail::with_view(x, [&](const MatrixView& view) { calibrate(view); });
  }
  void calibrate(const MatrixView& x);

  /// The limits for a complete row. With no residual space the SPE limit is infinite.
  [[nodiscard]] double t2_limit() const { return t2_limit_; }
  [[nodiscard]] double spe_limit() const { return spe_limit_; }
  [[nodiscard]] const Model& model() const;

 private:
  /// Statistics and limits, with no alarm decided.
  void measure(const MatrixView& x, std::span<Check> results) const;

  MonitorOptions options_;
  std::shared_ptr<const detail::Statistics> statistics_;
  double t2_limit_ = 0;
  double spe_limit_ = 0;
  Index rows_over_limit_ = 0;
};

}  // namespace streampca
