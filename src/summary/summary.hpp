#pragma once

#include <variant>

#include "fit/plan.hpp"
#include "summary/exact/exact_solver.hpp"
#include "summary/moments.hpp"
#include "summary/truncated/truncated_solver.hpp"

namespace streampca::detail {

/// The bookkeeping of `Missing::impute`, per feature; otherwise zeros.
struct GapCounts {
  /// Rows in which the feature was observed.
  Vector observed;
  /// Weighted conditional variances of its filled values: part of its energy that no row holds.
  Vector imputed_energy;
  bool any_imputed = false;
};

/// All that is kept of the rows that have been merged. A failed call may leave it half changed,
/// so the estimator works on a copy.
class Summary {
 public:
  Summary() = default;
  Summary(const Options& options, const Plan& plan);

  [[nodiscard]] const Options& options() const { return options_; }
  [[nodiscard]] const Moments& moments() const { return moments_; }
  [[nodiscard]] const GapCounts& gaps() const { return gaps_; }

  /// Merges a block, with `z` as room of the same shape; that may be the rows' own memory.
  /// After a `last` block the summary may only be read.
  void absorb(const ConstMatrixRef& rows, Vector weights, MatrixRef z, Workspace& workspace,
              bool last = false);

  /// As if the other's rows followed.
  void merge(Summary other, Workspace& workspace);

  /// Leaves no row that can be read back.
  void dissolve_rows();

  /// The strongest `count` pairs. It uses up the solver; the moments stay.
  [[nodiscard]] Readout take_readout(Index count);
  /// The trace of the scaled scatter matrix.
  [[nodiscard]] double total() const;

  void transfer(Archive& archive);

 private:
  friend class Imputer;

  /// Ages everything by this many rows.
  void age(std::int64_t rows);
  void absorb_complete(const ConstMatrixRef& rows, const Vector& weights, MatrixRef z, Workspace& workspace,
                       bool last);
  [[nodiscard]] Update describe_update(Workspace* workspace, bool last) const;

  Options options_;
  Plan plan_;
  Moments moments_;
  GapCounts gaps_;
  std::variant<ExactSolver, TruncatedSolver> solver_;
};

}  // namespace streampca::detail
