#pragma once

#include <cstdint>
#include <functional>

#include "linalg/triangle.hpp"
#include "rows/features.hpp"

namespace streampca::detail {

/// How many digits a product needs.
enum class Digits : std::uint8_t { single, full };

/// What rounding a block to 16-bit integers would do to it, per feature.
struct Rounding {
  /// The square of the largest step between the integers.
  Vector squared_step;
  /// The sum of squares that the errors add, on average.
  Vector noise;
};

/// Says whether a rounding is harmless. The first that it accepts is made.
using RoundingTest = std::function<bool(const Rounding&)>;

/// Z = diag(roots) (X - 1 centre^T) D^-1, by the few products that the solvers need. This is all that they
/// see of a block, so the rows' type, the precision and the threads are settled here. X must outlive it.
class CentredBlock {
 public:
  /// The centre is pivot + shift. `energy` is the sum of squares in each column of Z, with D = I.
  CentredBlock(const RawRows& rows, Vector roots, Vector pivot, Vector shift, Vector energy);
  /// Rows that are Z as they are.
  explicit CentredBlock(const ConstMatrixRef& z);

  /// Leaves out the other columns, before anything else is done.
  void restrict_to(const Features& features);
  /// Sets D, before the first product. Only `add_scatter_to` ignores it.
  void divide_by(const Vector& scale);

  [[nodiscard]] Index rows() const { return rows_.rows; }
  [[nodiscard]] Index cols() const { return rows_.cols; }
  /// The sum of all the squares.
  [[nodiscard]] double total() const { return total_; }

  /// sum += Z^T Z. It is exact, unless `allows` accepts a rounding; `seed` then drives that.
  void add_scatter_to(Triangle& sum, const RoundingTest& allows = nullptr, std::uint64_t seed = 0) const;

  /// vectors Z^T, for vectors whose entries are at most about 1.
  [[nodiscard]] Matrix scores(const ConstMatrixRef& vectors, Digits digits) const;
  /// Z Z^T, to single precision.
  [[nodiscard]] Triangle rough_row_products() const;
  /// out = coefficients Z
  void combine(MatrixRef out, const ConstMatrixRef& coefficients, Digits digits) const;
  /// vectors Z^T Z
  [[nodiscard]] Matrix times_scatter(const ConstMatrixRef& vectors, Digits digits) const;
  /// Each row's squared length. `digits` are those of the products that will follow.
  [[nodiscard]] const Vector& row_energy(Digits digits) const;

  /// out = as many rows of Z, from `first` on.
  void copy_rows(MatrixRef out, Index first) const;
  [[nodiscard]] Matrix dense() const;

 private:
  [[nodiscard]] kernels::Centring centring() const { return {roots_.data(), pivot_.data(), shift_.data()}; }
  [[nodiscard]] Vector gains() const { return gain_.size() > 0 ? gain_ : Vector::Ones(cols()); }
  /// Z, or in floats Z / unit(), written out on first use.
  template <class T>
  auto written(Temporary<T>& room) const;
  template <class T>
  [[nodiscard]] Matrix times_scatter_as(const ConstMatrixRef& vectors) const;
  /// Brings Z within the range of floats.
  [[nodiscard]] double unit() const;

  RawRows rows_;
  /// X, if it is a copy of some columns.
  Temporary<double> restricted_;
  Vector roots_;
  Vector pivot_;
  Vector shift_;
  Vector energy_;
  double total_;
  /// The diagonal of D^-1; empty for the identity.
  Vector gain_;

  mutable Temporary<double> doubles_;
  mutable Temporary<float> floats_;
  mutable Vector row_energy_;
};

}  // namespace streampca::detail
