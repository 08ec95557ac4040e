#pragma once

#include "linalg/matrix.hpp"

// What wanders has no level to hold it to, so its steps are watched. What stays steady between wandering
// sensors is watched by its level. Rows are scaled, with NaN at the gaps.
namespace streampca::detail {

/// The projector P onto all that wanders. A row x is judged by its news, x - P x_before.
struct Wander {
  /// 1 for a sensor that wanders on its own, and otherwise 0.
  Vector alone;
  /// Orthonormal directions in which other sensors wander together.
  Matrix shared;
  /// The sum of squares along each, in the rows that showed it.
  Vector energy = {};

  /// out = x P. `scores` is room for one number for each shared direction.
  void project(const Vector& x, Vector& scores, Vector& out) const;
};

/// The last row, as far as it bears on the next.
struct Trail {
  /// Its gaps hold what was predicted for them.
  Vector last;
  /// 1 where it had a gap.
  Vector guessed;

  // Room. `predicted` is P x_before for the row that was followed last.
  Vector predicted;
  Vector scores;

  Trail() = default;
  /// With no row yet.
  explicit Trail(const Wander& wander);

  /// The next row does not follow the last.
  void interrupt() { guessed.setOnes(); }
  /// Forgets the sensors that do not wander.
  void keep_only(const Wander& wander);
  /// Replaces a row by its news. A lone wanderer's first reading after a gap has none.
  void follow(const Wander& wander, MatrixRef row);
};

/// The news of each of these consecutive rows.
Matrix news_of(const Wander& wander, Matrix rows);

/// Finds what wanders in consecutive rows.
class WanderSearch {
 public:
  explicit WanderSearch(const Matrix& rows);

  /// From the rows outside [first, first + count).
  [[nodiscard]] Wander without(Index first, Index count) const;

 private:
  /// Of `group_`, those whose wandering the others explain in rows that were not used to find out how.
  [[nodiscard]] Indices explained() const;

  /// The gaps are bridged by straight lines.
  Matrix levels_;
  /// The sensors that may wander together.
  Indices group_;
};

}  // namespace streampca::detail
