#pragma once

#include <streampca/monitor.hpp>

#include "monitor/freeze_detector.hpp"
#include "monitor/index/training.hpp"
#include "monitor/statistics.hpp"

namespace streampca::detail {

/// Throws InvalidInput for options that are wrong whatever the model.
void validate(const MonitorOptions& options);

inline bool has_limits_by_hand(const MonitorOptions& options) {
  return options.t2_limit || options.spe_limit;
}

/// The options of a model of sensors, where the caller names no number of components.
Options for_sensors(Options options, Index n_sensors, double rows);

/// What rows are judged by. Copies share all of it.
struct Rules {
  /// Null if there is no model yet.
  std::shared_ptr<const Statistics> statistics;
  double t2_limit = 0;
  double spe_limit = 0;
  /// Null where T^2 and SPE decide.
  std::shared_ptr<const Detector> detector;

  static Rules textbook(const Model& model, const MonitorOptions& options);
  /// The same, but by three moments where Jackson-Mudholkar does not hold.
  static Rules textbook_or_nearest(const Model& model, MonitorOptions options);

  /// T^2 and SPE with their limits, and the index that follows from them.
  void measure(const MatrixView& x, std::span<Check> results) const;
};

/// The rules, and what one stream's rows have left behind.
struct MonitorState {
  MonitorOptions options;
  Rules rules = {};
  Index rows_over_limit = 0;
  /// It has no sensors in a textbook monitor.
  FreezeDetector freezes = {};
  /// These two are set if there is a detector.
  Usual usual = {};
  Track track = {};

  /// Room, so that a row allocates nothing. It is no part of the state.
  Vector row = {};
  Vector scores = {};
  Detector::Room room = {};

  /// Takes a detector, and starts its track.
  void adopt(std::shared_ptr<const Detector> detector, const Usual& its_usual);
  void make_room();

  /// The verdict on `row`, once `freezes` has seen it. That is then overwritten. `excess` is the finding's.
  Check judge(double& excess);
  /// Extends or ends the run of rows over a limit, and raises the check's alarm if the run is long enough.
  void count_toward_alarm(Check& check);

  [[nodiscard]] MonitorState without_raw_rows() const;
};

}  // namespace streampca::detail
