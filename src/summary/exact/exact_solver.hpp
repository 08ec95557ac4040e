#pragma once

#include <memory>
#include <optional>

#include "linalg/factor.hpp"
#include "summary/exact/gram_certificate.hpp"
#include "summary/exact/rounding_guard.hpp"
#include "summary/plan.hpp"
#include "summary/totals.hpp"

namespace streampca::detail {

/// What only saves time. Without it the solver proves its bounds again.
struct ExactTuning {
  GramCertificate certificate;
  RoundingGuard guard;
  /// Blocks in a row that took the slow lane.
  std::int64_t slow_blocks = 0;
};

/// The whole scatter matrix, as the sum of three parts that may each be absent:
///   held^T held    the rows themselves, while they are few
///   gram           the fast lane, taken where a certificate proves it accurate
///   L L^T          a triangular factor: the slow lane, for ill-conditioned data
struct ExactState {
  std::vector<std::shared_ptr<const Matrix>> held;
  Triangle gram;
  Triangle triangle;
  /// The pairs that were reported when the held rows were dissolved. Among equal variances another read would
  /// choose other directions, so these stand until the next change.
  std::optional<Spectrum> reported;
  ExactTuning tuning;

  [[nodiscard]] Index held_rows() const;
  [[nodiscard]] bool only_holds_rows() const { return gram.empty() && triangle.empty(); }
  [[nodiscard]] bool was_rounded() const { return tuning.guard.noise.size() > 0; }

  /// The sum of the three parts.
  [[nodiscard]] Triangle scatter(Index n_features) const;
  /// Rows F with F^T F = that sum.
  void visit_factor(const PanelVisitor& visit) const;
  [[nodiscard]] Matrix factor(Index n_features) const;
};

/// Changes an ExactState by the rules of a plan.
class ExactSolver {
 public:
  using State = ExactState;

  ExactSolver(const Plan& plan, State& state) : plan_(plan), state_(state) {}

  void decay(double factor);
  void absorb(const CentredBlock& z, const Totals& totals);
  void merge(State other, const Vector& between, const Totals& totals);
  void set_factor(const Matrix& rows, const Totals& totals);
  /// Replaces the held rows by Sigma V^T, which has their scatter and nothing else of them.
  void dissolve_rows(Spectrum reported);

 private:
  /// How many leading singular values must stay accurate.
  [[nodiscard]] Index needed() const;
  void add_to_gram(const CentredBlock& z, const Totals& totals);
  bool try_fast_lane(const CentredBlock& z);
  void take_slow_lane(const CentredBlock& z);

  const Plan& plan_;
  State& state_;
};

}  // namespace streampca::detail
