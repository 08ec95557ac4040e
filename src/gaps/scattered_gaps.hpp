#pragma once

#include <optional>

#include "gaps/conditional.hpp"

namespace streampca::detail {

/// A shortcut for gaps that take only a little from every direction of a Gaussian, as scattered ones in wide
/// rows do. It costs O(m r) for m gaps, where a Conditional costs O(m r^2), and is close enough for fitting.
class ScatteredGaps {
 public:
  struct Guesses {
    Vector means;
    Vector variances;
  };

  explicit ScatteredGaps(const QuadraticForm& gaussian);

  /// Whether rows have enough features for each direction that the shortcut often applies.
  static bool suits(const QuadraticForm& gaussian) { return gaussian.n_features() >= 8 * gaussian.rank(); }

  /// U^T
  [[nodiscard]] const Matrix& loadings() const { return loadings_; }
  /// From x U for a row with zeros at its gaps. Empty unless the gaps are scattered; `seed` drives that test.
  [[nodiscard]] std::optional<Guesses> guess(const Indices& gaps, const ConstMatrixRef& scores,
                                             std::uint64_t seed) const;

 private:
  Matrix loadings_;
  /// U, padded for the kernel, and the squared length of each of its rows.
  Matrix columns_;
  Vector leverage_;
  double noise_;
};

}  // namespace streampca::detail
