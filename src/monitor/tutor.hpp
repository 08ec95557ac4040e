#pragma once

#include <optional>

#include <streampca/adaptive_monitor.hpp>

#include "monitor/monitor_state.hpp"

// The learning half of an adaptive monitor. It runs beside the scoring, and shares nothing that changes.
namespace streampca::detail {

/// The most rows that are learned at once, and so the longest that a new model is waited for.
inline constexpr Index longest_lesson = 200;

/// Rows to learn, in room that is used again.
struct Lesson {
  Matrix rows;
  /// 1 where a row does not follow the one before.
  Vector breaks;
  Index size = 0;

  Lesson() = default;
  Lesson(Index room, Index width) : rows(Matrix::Zero(room, width)), breaks(Vector::Zero(room)) {}

  void add(const Vector& row, bool is_break) {
    rows.row(size) = row;
    breaks(size++) = is_break ? 1 : 0;
  }
  /// With a row of gaps at each break.
  [[nodiscard]] Matrix in_sequence() const;
};

/// A model that is ready to take effect.
struct Edition {
  /// Only its rules count, unless it has a track: then the sensors were scaled anew.
  MonitorState monitor;
  Vector drift;
  /// A second track, as room.
  Track working = {};

  [[nodiscard]] bool is_retrained() const { return monitor.track.blame.size() > 0; }
};

struct Tutor {
  AdaptiveOptions options;
  /// Of the rows themselves.
  IncrementalPCA learner;
  Index rows_since_edition = 0;
  bool warming_up = true;

  /// Empty until there were rows enough to train on.
  std::optional<Baseline> baseline = std::nullopt;
  Trail trail = {};
  /// Rows are gathered until the baseline rests on a whole warm-up, and again if an idle sensor moves.
  bool gathers = true;
  Matrix gathered = {};

  /// The sensors' means and deviations after the warm-up; empty until then.
  Vector first_mean = {};
  Vector first_deviation = {};

  /// Takes in a lesson, and makes no edition.
  void absorb(const Lesson& lesson);
  /// An edition, if one is due. `current` are the rules that it is to follow.
  std::optional<Edition> edit(const Rules& current);
  void forget_raw_rows();

 private:
  /// Makes a new baseline, if enough rows have been gathered.
  std::optional<Usual> retrain();
  [[nodiscard]] Vector drift_of(const Model& model);
};

}  // namespace streampca::detail
