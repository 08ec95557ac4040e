#pragma once

#include <memory>

#include "summary/readout.hpp"
#include "summary/totals.hpp"

namespace streampca::detail {

/// With 12, an error estimate is below a quarter of the truth about three times in a million.
inline constexpr Index n_test_vectors = 12;

/// What is known of E, the sum of all that truncation has dropped, in the units of `scale`.
struct Loss {
  /// Those that the solver works on. All that follows, and the kept rows, have a column for each.
  Features features;
  Vector scale;
  /// The diagonal of E.
  Vector dropped;
  /// Omega T E, for fixed random rows Omega (Tropp et al. 2019). A change of scales can reach E from the
  /// right only, so the diagonal T, which stays near 1, takes up the change on the left.
  std::shared_ptr<const Matrix> sketch;
  Vector tilt;
  /// Omega T. It follows from the tilt. Copies share it, and the sketch.
  std::shared_ptr<const Matrix> tests;

  static Loss none(const Features& features);
  void make_tests();
  /// Takes in more features, on which nothing has been dropped.
  void widen(const Features& wider);

  void decay(double factor);
  /// Moves to other units. Where that cannot be done exactly, estimates from the sketch err high.
  void rescale(const Vector& new_scale);
  /// E += rows^T rows
  void add_rows(const ConstMatrixRef& rows);

  /// Adds coefficients times rows to the sketch alone.
  void add_to_sketch(const ConstMatrixRef& coefficients, const ConstMatrixRef& rows);

  /// An estimate of the norm of E.
  [[nodiscard]] double norm() const;
};

/// An estimate of the norm of a matrix, from its product with the test vectors and a bound on that norm.
double sketched_norm(const Matrix& sketch, double bound);

Loss joined(Loss a, Loss b, const Vector& scale);

/// Makes a readout of the kept part allow for the loss.
void add_loss(Readout& readout, Loss loss, const Totals& totals);

/// The power sums of a tail with this sum and this estimate of its sum of squares, within the bounds that a
/// flat spectrum of `size` values and a single value give.
std::array<double, 3> estimated_tail(double sum, double squares, Index size);

}  // namespace streampca::detail
