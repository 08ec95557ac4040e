#include "monitor/freeze_detector.hpp"

#include <cmath>

namespace streampca::detail {

FreezeDetector::FreezeDetector(Index n_features)
    : last_(Vector::Zero(n_features)), run_(last_), readings_(last_), changes_(last_) {}

void FreezeDetector::observe(const Vector& row, bool warming_up) {
  constexpr double readings_to_judge = 50;  // for a sensor that only came alive after the warm-up
  for (Index j = 0; j < row.size(); ++j) {
    if (std::isnan(row(j))) {
      continue;
    }
    const bool changed = row(j) != last_(j);
    run_(j) = changed ? 1 : run_(j) + 1;
    last_(j) = row(j);
    if (warming_up || readings_(j) < readings_to_judge) {
      readings_(j) += 1;
      changes_(j) += changed ? 1 : 0;
    }
  }
}

bool FreezeDetector::mask(Vector& row) const {
  // A sensor that changes in most rows repeats itself this often by chance less than once in 10^6 rows.
  constexpr double frozen_after = 20;
  bool any = false;
  for (Index j = 0; j < row.size(); ++j) {
    if (run_(j) >= frozen_after && varies(j)) {
      row(j) = std::nan("");
      any = true;
    }
  }
  return any;
}

std::optional<Index> FreezeDetector::stuck_for(Index rows) const {
  std::optional<Index> longest;
  for (Index j = 0; j < run_.size(); ++j) {
    if (run_(j) >= static_cast<double>(rows) && varies(j) && (!longest || run_(j) > run_(*longest))) {
      longest = j;
    }
  }
  return longest;
}

void FreezeDetector::forget_readings() {
  last_ = (run_.array() > 1).select(last_, 0.0);
  run_ = (run_.array() > 1).select(run_, 0.0);
}

void FreezeDetector::transfer(Archive& archive, Index n_features) {
  for (Vector* field : {&last_, &run_, &readings_, &changes_}) {
    archive.field(*field, n_features);
  }
}

}  // namespace streampca::detail
