#pragma once

#include <memory>

#include "fit/past.hpp"
#include "fit/running_fold.hpp"
#include "model/model_data.hpp"
#include "rows/pending_rows.hpp"

namespace streampca::detail {

struct EstimatorState {
  Options options;
  /// Both are empty until the first batch.
  Past past;
  PendingRows pending;
  Fading fading = {};
};

/// The past and the rows that wait to join it. Every call either succeeds or changes nothing.
class Estimator {
 public:
  explicit Estimator(const Options& options);
  explicit Estimator(EstimatorState state) : state_(std::move(state)) {}
  /// With no pending rows.
  explicit Estimator(Past past);

  /// Takes sparse rows as one block, which is multiplied until the directions are within `tolerance`. Empty
  /// if they are not such that this beats a stream and its refinement.
  static std::optional<Estimator> of_one_block(const Options& options, const MatrixView& rows,
                                               const MatrixView* weights, double tolerance);

  [[nodiscard]] const EstimatorState& state() const { return state_; }
  [[nodiscard]] const Options& options() const { return state_.options; }
  [[nodiscard]] const Plan& plan() const { return state_.past.summary.plan(); }
  [[nodiscard]] Index n_features() const { return plan().n_features; }
  [[nodiscard]] std::int64_t count() const {
    return state_.past.summary.moments().count + state_.pending.size();
  }

  [[nodiscard]] int passes() const;
  /// A copy of the past that includes the pending rows.
  [[nodiscard]] Past folded() const;
  /// Adds all the rows to those of `earlier`. Pending ones join it as a block, with no summary of their own.
  void append_to(Past& earlier) const;

  /// The plan for these rows as a first batch, and the batch under a plan.
  static Plan plan_for(const Options& options, const MatrixView& rows);
  static Batch batch_of(const MatrixView& rows, const MatrixView* weights, const Plan& plan);

  void add_batch(const Batch& batch);
  void decay(double factor);
  void add(const MatrixView& rows, const MatrixView* weights);
  void merge(const Estimator& other);
  void set_whitening(bool whiten);

  [[nodiscard]] ModelData model() const;
  [[nodiscard]] Estimator without_raw_rows() const;

 private:
  void close_blocks(const Batch& batch);

  EstimatorState state_;
  RunningFold running_;
  /// Keeps the memory of the last update for the next.
  std::shared_ptr<BufferPool> buffers_;
};

}  // namespace streampca::detail
