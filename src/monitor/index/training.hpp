#pragma once

#include <streampca/incremental_pca.hpp>

#include "monitor/index/detector.hpp"

namespace streampca::detail {

inline constexpr Index fewest_training_rows = 100;

/// What goes on learning the noise of later rows.
struct Baseline {
  std::shared_ptr<const Frame> frame;
  /// Of the news.
  IncrementalPCA learner;

  /// `mean` is that of the rows themselves.
  [[nodiscard]] std::shared_ptr<const Detector> detector(const Vector& mean) const;
};

struct Training {
  Baseline baseline;
  std::shared_ptr<const Detector> detector;
  Usual usual;
};

/// The rows in deviations, as `Sensors::scaled` gives them.
Matrix scaled_rows(const Sensors& sensors, const ConstMatrixRef& rows);

/// From consecutive normal rows without glitches. A row of gaps stands for a break between two others.
Training train(const Matrix& rows, double confidence, std::optional<double> half_life,
               const Sensors* earlier = nullptr);

/// Sets the limit so that the share `confidence` of these consecutive rows stays below it.
void calibrate(Usual& usual, const Detector& detector, const Matrix& rows, double confidence);

}  // namespace streampca::detail
