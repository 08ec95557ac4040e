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
/// see of a block, so the rows' kind and type, the precision and the threads are settled here. X must outlive
/// it.
class CentredBlock {
 public:
  CentredBlock(const CentredBlock&) = delete;
  CentredBlock& operator=(const CentredBlock&) = delete;
  virtual ~CentredBlock() = default;

  /// Leaves out the other columns, before anything else is done.
  void restrict_to(const Features& features);
  /// Sets D, before the first product. Only `add_scatter_to` ignores it.
  void divide_by(const Vector& scale);

  [[nodiscard]] Index rows() const { return roots_.size(); }
  [[nodiscard]] Index cols() const { return energy_.size(); }
  /// The sum of all the squares.
  [[nodiscard]] double total() const { return total_; }
  /// The values that a product reads.
  [[nodiscard]] virtual Index entries() const = 0;
  [[nodiscard]] virtual bool is_sparse() const = 0;

  /// sum += Z^T Z. It is exact, unless `allows` accepts a rounding; `seed` then drives that.
  void add_scatter_to(Triangle& sum, const RoundingTest& allows = nullptr, std::uint64_t seed = 0) const;
  /// vectors Z^T, for vectors whose entries are at most about 1.
  [[nodiscard]] virtual Matrix scores(const ConstMatrixRef& vectors, Digits digits) const = 0;
  /// out = coefficients Z
  virtual void combine(MatrixRef out, const ConstMatrixRef& coefficients, Digits digits) const = 0;
  /// vectors Z^T Z
  [[nodiscard]] virtual Matrix times_scatter(const ConstMatrixRef& vectors, Digits digits) const = 0;
  /// Z Z^T, to single precision.
  [[nodiscard]] virtual Triangle rough_row_products() const = 0;
  /// Each row's squared length. `digits` are those of the products that will follow.
  [[nodiscard]] virtual const Vector& row_energy(Digits digits) const = 0;
  /// out = as many rows of Z, from `first` on.
  virtual void copy_rows(MatrixRef out, Index first) const = 0;
  [[nodiscard]] Matrix dense() const;

 protected:
  /// `energy` is the sum of squares in each column of Z, with D = I.
  CentredBlock(Vector roots, Vector energy);

  virtual void keep_columns(const Features& features) = 0;
  /// to = from + Z^T Z, for two triangles that may be one.
  virtual void write_scatter(const double* from, double* to, const RoundingTest& allows,
                             std::uint64_t seed) const = 0;

  /// The diagonal of D^-1.
  [[nodiscard]] Vector gains() const { return gain_.size() > 0 ? gain_ : Vector::Ones(cols()); }
  /// Brings Z within the range of floats.
  [[nodiscard]] double unit() const;

  Vector roots_;
  Vector energy_;

 private:
  double total_;
  /// Empty for the identity.
  Vector gain_;
};

/// Adding this rounds to a multiple of 2^-49. So entries far below 1 become zero: subnormal floats are very
/// slow.
template <class T>
inline constexpr double absorber = std::is_same_v<T, float> ? 0x1p3 : 0;

}  // namespace streampca::detail
