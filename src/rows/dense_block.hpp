#pragma once

#include "rows/centred_block.hpp"

namespace streampca::detail {

class DenseBlock final : public CentredBlock {
 public:
  /// The centre is pivot + shift.
  DenseBlock(const RawRows& rows, Vector roots, Vector pivot, Vector shift, Vector energy);
  /// Rows that are Z as they are.
  explicit DenseBlock(const ConstMatrixRef& z);

  [[nodiscard]] Index entries() const override { return rows() * cols(); }
  [[nodiscard]] bool is_sparse() const override { return false; }
  [[nodiscard]] Matrix scores(const ConstMatrixRef& vectors, Digits digits) const override;
  void combine(MatrixRef out, const ConstMatrixRef& coefficients, Digits digits) const override;
  [[nodiscard]] Matrix times_scatter(const ConstMatrixRef& vectors, Digits digits) const override;
  [[nodiscard]] Triangle rough_row_products() const override;
  [[nodiscard]] const Vector& row_energy(Digits digits) const override;
  void copy_rows(MatrixRef out, Index first) const override;

 private:
  void keep_columns(const Features& features) override;
  void write_scatter(const double* from, double* to, const RoundingTest& allows,
                     std::uint64_t seed) const override;

  [[nodiscard]] kernels::Centring centring() const { return {roots_.data(), pivot_.data(), shift_.data()}; }
  /// Z, or in floats Z / unit(), written out on first use.
  template <class T>
  auto written(Temporary<T>& room) const;
  template <class T>
  [[nodiscard]] Matrix times_scatter_as(const ConstMatrixRef& vectors) const;

  RawRows rows_;
  /// X, if it is a copy of some columns.
  Temporary<double> restricted_;
  Vector pivot_;
  Vector shift_;
  mutable Temporary<double> doubles_;
  mutable Temporary<float> floats_;
  mutable Vector row_energy_;
};

}  // namespace streampca::detail
