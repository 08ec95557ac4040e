#pragma once

#include <variant>

#include "summary/exact/exact_solver.hpp"
#include "summary/gap_counts.hpp"
#include "summary/moments.hpp"
#include "summary/plan.hpp"
#include "summary/product/product_solver.hpp"
#include "summary/truncated/truncated_solver.hpp"

namespace streampca::detail {

struct SummaryState {
  Moments moments;
  GapCounts gaps;
  std::variant<ExactState, TruncatedState, ProductState> solver;
  /// What truncated parts had lost when they were merged into an exact one.
  std::optional<Loss> inherited;
};

/// All that is kept of the rows in closed blocks. A failed call may leave it half changed, so the estimator
/// works on a copy, which shares whatever is large.
class Summary {
 public:
  Summary() = default;
  explicit Summary(const Plan& plan);
  Summary(const Plan& plan, SummaryState state) : plan_(plan), state_(std::move(state)) {}

  [[nodiscard]] const Plan& plan() const { return plan_; }
  [[nodiscard]] const SummaryState& state() const { return state_; }
  [[nodiscard]] const Moments& moments() const { return state_.moments; }
  [[nodiscard]] const GapCounts& gaps() const { return state_.gaps; }
  [[nodiscard]] Totals totals() const;

  void set_whitening(bool whiten) { plan_.options.whiten = whiten; }

  /// Every row so far now weighs `factor` times as much.
  void decay(double factor);
  /// Adds complete rows. False, with nothing changed, if a value is NaN or out of range.
  /// `own_pairs` is the weight of the pairs that weighted rows make with themselves.
  [[nodiscard]] bool absorb(const Block& rows, const Vector& weights, double own_pairs);
  /// Adds a block's counts, and the uncertainty of its guesses that lies on the diagonal.
  void add_gaps(const GapCounts& gaps);
  /// Adds rows^T rows to the scatter matrix, and nothing to the weight or the mean.
  void add_scatter(const Matrix& rows);
  /// Adds the other's rows, as they weigh now.
  void merge(Summary other);

  /// Rows F, in the input's units, with F^T F = the scatter matrix as far as it is kept.
  [[nodiscard]] Matrix factor() const;
  /// Rewrites the past of some features: `factor` differs from the present one in those columns alone.
  void replace(const Indices& features, const Matrix& factor, const Vector& means);
  /// Turns a truncated state into an exact one with the same kept rows, and inherits its loss.
  void become_exact();
  /// Leaves no row that can be read back, and the same pairs to be reported.
  void dissolve_rows();

  /// The pairs that a model reports.
  [[nodiscard]] ReadRequest reported() const;
  [[nodiscard]] Readout read(const ReadRequest& request) const { return read(request, totals()); }
  [[nodiscard]] Readout read(const ReadRequest& request, const Totals& now) const;

 private:
  /// Calls use(solver) with the solver that works on this state.
  template <class Use>
  void with_solver(Use use);

  Plan plan_;
  SummaryState state_;
};

}  // namespace streampca::detail
