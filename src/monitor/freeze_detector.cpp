#include "monitor/freeze_detector.hpp"

#include <cmath>

namespace streampca::detail {

FreezeDetector FreezeDetector::for_sensors(Index count) {
  const Vector zeros = Vector::Zero(count);
  return {zeros, zeros, zeros, zeros};
}

void FreezeDetector::observe(const ConstMatrixRef& row, bool warming_up) {
  constexpr double readings_to_judge = 50;  // for a sensor that only came alive after the warm-up
  for (Index j = 0; j < row.size(); ++j) {
    if (std::isnan(row(0, j))) {
      continue;
    }
    const bool changed = row(0, j) != last(j);
    run(j) = changed ? 1 : run(j) + 1;
    last(j) = row(0, j);
    if (warming_up || readings(j) < readings_to_judge) {
      readings(j) += 1;
      changes(j) += changed ? 1 : 0;
    }
  }
}

Index FreezeDetector::mask(MatrixRef row) const {
  // A sensor that changes in most rows repeats itself this often by chance less than once in 10^6 rows.
  constexpr double frozen_after = 20;
  Index frozen = 0;
  for (Index j = 0; j < row.size(); ++j) {
    if (run(j) >= frozen_after && varies(j)) {
      row(0, j) = std::nan("");
      ++frozen;
    }
  }
  return frozen;
}

std::optional<Index> FreezeDetector::stuck_for(Index rows) const {
  std::optional<Index> longest;
  for (Index j = 0; j < run.size(); ++j) {
    if (run(j) >= static_cast<double>(rows) && varies(j) && (!longest || run(j) > run(*longest))) {
      longest = j;
    }
  }
  return longest;
}

FreezeDetector FreezeDetector::without_readings() const {
  Vector masked = Vector::Zero(n_sensors());
  mask(masked);
  if ((run.array() > 1).all()) {  // a whole row that repeats
    masked.setZero();
  }
  const auto stays = masked.array().isNaN();
  return {stays.select(last, 0.0), stays.select(run, 0.0), readings, changes};
}

}  // namespace streampca::detail
