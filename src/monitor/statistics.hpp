#pragma once

#include <streampca/monitor.hpp>

#include "model/model_data.hpp"
#include "monitor/limits.hpp"

namespace streampca::detail {

/// T^2 and SPE under one model, with their theoretical limits. Rows are centred and scaled.
class Statistics {
 public:
  Statistics(Model model, const MonitorOptions& options);

  [[nodiscard]] const Model& model() const { return model_; }
  [[nodiscard]] const ModelData& data() const { return data_; }
  [[nodiscard]] double t2_limit() const { return t2_limit_; }
  [[nodiscard]] double spe_limit() const { return spe_limit_; }

  /// Fills in the statistics and limits. The rows are overwritten; `scores` is room for k numbers each.
  void measure(MatrixMap rows, MatrixMap scores, bool has_gaps, std::span<Check> results) const;

  /// The limits weigh T^2 against SPE in the combined index.
  [[nodiscard]] Contributions contributions(const ConstMatrixRef& row, double t2_limit,
                                            double spe_limit) const;

 private:
  /// A row as the statistics see it: T^2 = |whitened|^2 and SPE = |residual|^2.
  struct Split {
    Vector whitened;
    Vector residual;
    Check check;
  };

  [[nodiscard]] auto basis() const { return data_.components.topRows(rank_); }
  [[nodiscard]] Split split_row(const ConstMatrixRef& row, const Indices& gaps) const;
  [[nodiscard]] Vector whitened_scores(Matrix row, const Indices& gaps, Index& degrees) const;
  /// The form I - P^T P, whose minimum over the gaps is the SPE of the observed sensors.
  [[nodiscard]] const QuadraticForm& residual_form() const;
  [[nodiscard]] PowerSums power_sums_without(const Indices& gaps, const Matrix& inverse_projector) const;
  [[nodiscard]] double spe_limit_for(const PowerSums& theta, SpeMethod method) const;

  Model model_;
  const ModelData& data_;
  MonitorOptions options_;
  /// Components that have any variance. A move along the others counts as residual.
  Index rank_;
  Vector inverse_variances_;
  /// In shares of the total variance.
  PowerSums theta_{};
  double t2_limit_;
  double spe_limit_;
  Lazy<QuadraticForm> residual_form_;
};

}  // namespace streampca::detail
