#pragma once

#include <vector>

#include "rows/centred_block.hpp"
#include "rows/sparse_store.hpp"

namespace streampca::detail {

/// Centred implicitly, so that every product costs what the non-zeros do.
class SparseBlock final : public CentredBlock {
 public:
  /// The centre is pivot + shift. The columns of each row must rise.
  SparseBlock(const SparseRows& rows, Vector roots, const Vector& pivot, const Vector& shift, Vector energy,
              double most_deviations = offset_deviations);

  [[nodiscard]] Index entries() const override { return rows_.entries(); }
  [[nodiscard]] bool is_sparse() const override { return true; }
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

  [[nodiscard]] Indices columns_offset_by(double deviations) const;
  void write_outer_products(const double* from, double* to) const;
  /// Calls use(T{}) with float if the digits and the range of the values allow it, and otherwise with double.
  template <class Use>
  void with_precision(Digits digits, Use use) const;
  /// out = size S^T Z, for at most one table's width of scores S. prepare(product, first row) says where S
  /// comes from.
  template <class T, class Prepare>
  void combine_panel(MatrixRef out, const Vector& sizes, Prepare prepare) const;

  /// Once restricted, entries of the other columns lie in column cols().
  SparseRows rows_;
  SparseStore centred_;
  std::vector<std::int32_t> renumbered_;
  /// What is still to be taken from the rows.
  Vector centre_;
  mutable Vector row_energy_;
};

/// For each feature, its place among the chosen ones; for any other, their number.
std::vector<std::int32_t> numbers_of(const Features& features);

/// Per row: the squared length of (x - centre) gain, given that of centre gain. Other columns do not count.
Vector squared_distances(const SparseRows& rows, const Vector& centre, const Vector& gain,
                         double of_empty_row);

}  // namespace streampca::detail
