#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <memory>
#include <span>

#include <streampca/eigen_views.hpp>
#include <streampca/export.hpp>
#include <streampca/model.hpp>
#include <streampca/options.hpp>

namespace streampca {

namespace detail {
class Estimator;
}

/// What another program's fit has kept of its rows.
struct ForeignFit {
  std::int64_t n_samples = 0;
  /// Per feature. The variance divides by n.
  std::span<const double> mean;
  std::span<const double> variance;
  /// k x d, row-major, with their singular values.
  std::span<const double> components;
  std::span<const double> singular_values;
};

/// PCA of a stream of rows. The result does not depend on how the stream is cut into batches.
/// Const calls may run concurrently; a call that throws changes nothing.
class STREAMPCA_API IncrementalPCA {
 public:
  IncrementalPCA();
  explicit IncrementalPCA(const Options& options);
  /// Goes on from a centred fit. What its components leave of the variances counts as lost.
  IncrementalPCA(const Options& options, const ForeignFit& fit);
  IncrementalPCA(const IncrementalPCA& other);
  /// A moved-from estimator may only be assigned to or destroyed.
  IncrementalPCA(IncrementalPCA&& other) noexcept;
  IncrementalPCA& operator=(const IncrementalPCA& other);
  IncrementalPCA& operator=(IncrementalPCA&& other) noexcept;
  ~IncrementalPCA();

  /// Adds rows. The first batch fixes d.
  template <detail::AnyRows Batch>
  void partial_fit(const Batch& batch) {
    detail::with_view(batch, [&](const MatrixView& rows) { partial_fit(rows); });
  }
  /// With one weight a row. A whole-number weight equals repeating the row.
  template <detail::AnyRows Batch, detail::AnyRows Weights>
  void partial_fit(const Batch& batch, const Weights& weights) {
    detail::with_view(batch, [&](const MatrixView& rows) {
      detail::with_view(weights, [&](const MatrixView& row_weights) { partial_fit(rows, row_weights); });
    });
  }
  void partial_fit(const MatrixView& batch);
  void partial_fit(const MatrixView& batch, const MatrixView& weights);

  /// As if the rows of `other` followed this one's. Options and d must agree.
  void merge(const IncrementalPCA& other);

  /// Every row so far now weighs `factor` times as much: forgetting by the caller's clock.
  void decay(double factor);

  /// Whitening only scales the scores, so it is the one option that may change mid-stream.
  void set_whitening(bool whiten);

  /// Computes a snapshot of all the rows so far. Throws before the first row.
  [[nodiscard]] Model model() const;

  /// A copy that holds no raw row, to save and share. It has the same model and can learn and merge, but its
  /// blocks close at other rows from here on, so later results differ in their last bits.
  [[nodiscard]] IncrementalPCA without_raw_rows() const;

  /// Accepted rows: skipped and zero-weight rows do not count.
  [[nodiscard]] std::int64_t n_samples_seen() const;
  /// How often all the rows have been read: more than once after a refinement, until the next rows.
  [[nodiscard]] int n_passes() const;
  /// Whether the first batch has led to the truncated solver.
  [[nodiscard]] bool truncates() const;
  /// 0 before the first row.
  [[nodiscard]] Index n_features() const;
  [[nodiscard]] const Options& options() const;

 private:
  friend struct detail::Access;
  std::unique_ptr<detail::Estimator> estimator_;
};

}  // namespace streampca
