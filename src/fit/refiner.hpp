#pragma once

#include <optional>

#include <streampca/refine.hpp>

#include "fit/estimator.hpp"
#include "summary/truncated/krylov.hpp"

namespace streampca::detail {

struct RefinerState {
  /// The fit. While there is a search it has no pending rows, and is in its present units.
  Estimator estimator;
  double tolerance = 0;
  std::int64_t max_passes = 0;
  std::int64_t passes = 0;
  /// Empty once the passes have ended.
  std::optional<Krylov> search;
  /// Omega C. Changes of scale blur the sketch, so under `standardize` the first pass finds it.
  Matrix tested;
};

/// Decides what each pass multiplies, and when to stop.
class Refiner {
 public:
  Refiner(const Estimator& estimator, const RefineOptions& options);
  explicit Refiner(RefinerState state) : state_(std::move(state)) {}

  [[nodiscard]] const RefinerState& state() const { return state_; }
  [[nodiscard]] bool done() const { return !state_.search; }
  /// An estimator whose solver keeps only the product that is needed next.
  [[nodiscard]] Estimator next_pass() const;
  void take(const Estimator& pass);
  [[nodiscard]] Estimator result() const;

 private:
  [[nodiscard]] const Summary& summary() const { return state_.estimator.state().past.summary; }
  [[nodiscard]] const TruncatedState& fitted() const {
    return std::get<TruncatedState>(summary().state().solver);
  }
  [[nodiscard]] Index n_reported() const { return summary().reported().count; }
  [[nodiscard]] Digits digits() const;
  [[nodiscard]] Matrix vectors_to_ask() const;
  void begin_search();
  void require_same_rows(const Summary& pass, const ConstMatrixRef& images) const;
  [[nodiscard]] Estimator with_bound(const Bound& bound) const;

  RefinerState state_;
};

inline constexpr int default_further_passes = 8;

/// The most rows in the basis of a search, for a solver of this rank.
Index search_capacity(Index rank);

void validate(const RefineOptions& options);

}  // namespace streampca::detail
