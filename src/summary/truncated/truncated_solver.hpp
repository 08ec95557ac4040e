#pragma once

#include "summary/plan.hpp"
#include "summary/truncated/loss.hpp"
#include "summary/truncated/stack.hpp"

namespace streampca::detail {

/// What the heuristics remember. Without it they start again from nothing, and every promise still holds.
struct TruncatedTuning {
  /// The guess at V E V^T, for the kept directions V.
  Matrix arrears;
  /// The strongest direction that the last merge rejected, or zeros.
  Vector challenger;

  static TruncatedTuning none(Index kept_rows, Index n_features) {
    return {Matrix::Zero(kept_rows, kept_rows), Vector::Zero(n_features)};
  }
};

/// The scatter matrix as A^T A + E, in the units of `loss.scale`.
struct TruncatedState {
  /// A = Sigma V^T: orthogonal rows, shared between copies.
  std::shared_ptr<const Matrix> kept;
  Loss loss;
  /// No stack has lost a row.
  bool exact = true;
  TruncatedTuning tuning;
  /// After a refinement, and until the next rows: each reported component's residual, over its value.
  Vector measured = {};
  /// How often all the rows have been read.
  std::int64_t passes = 1;

  static TruncatedState empty(const Features& features);
  [[nodiscard]] const Features& features() const { return loss.features; }
  /// Omega C, for the loss's test vectors.
  [[nodiscard]] Matrix tested() const;
  void widen(const Features& wider);

  /// A, in the input's units.
  [[nodiscard]] Matrix factor() const { return features().spread(Matrix(*kept * loss.scale.asDiagonal())); }
};

/// Ross/Brand merges: each block is stacked under the kept directions, and the strongest `plan.rank` remain.
class TruncatedSolver {
 public:
  using State = TruncatedState;

  TruncatedSolver(const Plan& plan, State& state) : plan_(plan), state_(state) {}

  void decay(double factor);
  void absorb(CentredBlock& z, Totals totals);
  void merge(State other, const Vector& between, const Totals& totals);
  void set_factor(const Matrix& rows, const Totals& totals);
  /// The next two speak of the solver's own features alone.
  void rescale(const Vector& scale);
  /// Keeps a closer bound on the same scatter matrix C in place of A. `tested` is Omega C.
  void adopt(Matrix rows, Matrix tested, const Totals& totals);

 private:
  /// Before a change: takes in these features, and returns the totals on all of its own.
  Totals prepare(const Features& needed, Totals totals);
  void keep_orthogonalized(const Matrix& rows);
  void keep_all(const CentredBlock& z);
  /// False, with nothing changed, if the block needs the digits of a merge by rows.
  bool take_sparse(const Stack& stack, const Totals& totals, std::uint64_t seed);
  void truncate(const CentredBlock& z, const Totals& totals, bool ages);
  /// Keeps these shares of the merged directions' energy, and books all the rest of the stack as lost.
  void settle(MergedStack merged, const Stack& stack, const Vector& shares, const Totals& totals);

  const Plan& plan_;
  State& state_;
};

}  // namespace streampca::detail
