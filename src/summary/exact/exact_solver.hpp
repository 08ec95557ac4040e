#pragma once

#include "format/archive.hpp"
#include "summary/exact/gram_certificate.hpp"
#include "summary/readout.hpp"
#include "summary/update.hpp"

namespace streampca::detail {

/// Keeps the whole scatter matrix, as the sum of three parts that may each be absent:
///   held^T held    the rows themselves, while they are fewer than d
///   gram           the fast lane, taken where a certificate proves it accurate
///   R^T R          a triangular factor: the slow lane, for ill-conditioned data
class ExactSolver {
 public:
  ExactSolver() = default;
  /// `needed` leading singular values must stay accurate.
  ExactSolver(Index n_features, Index needed);

  void decay(double factor);
  void absorb(const MatrixRef& z, const Update& update);
  void merge(const ExactSolver& other, const Vector& between, const Update& update);

  /// Replaces the held rows by Sigma V^T, which has their scatter and nothing else of them.
  void dissolve_rows();

  /// Rows F with F^T F = scatter, and the reverse.
  [[nodiscard]] Matrix factor() const;
  void set_factor(Matrix rows);

  [[nodiscard]] Readout read(const ReadRequest& request) &&;

  /// What is loaded must agree with `last`, the latest update.
  void transfer(Archive& archive, const Update& last);

 private:
  class Reader;

  [[nodiscard]] Index n_features() const { return held_.cols(); }
  [[nodiscard]] bool only_holds_rows() const { return gram_.size() == 0 && triangle_.size() == 0; }
  /// The lower triangle of the sum of the three parts.
  [[nodiscard]] Matrix scatter() const;
  bool try_fast_lane(const ConstMatrixRef& z);

  Index needed_ = 0;
  Matrix held_;
  Matrix gram_;
  Matrix triangle_;
  GramCertificate certificate_;
  /// Blocks in a row that took the slow lane.
  std::int64_t slow_blocks_ = 0;
};

}  // namespace streampca::detail
