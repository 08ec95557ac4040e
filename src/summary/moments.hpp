#pragma once

#include <cstdint>
#include <memory>

#include "rows/centred_block.hpp"
#include "rows/pending_rows.hpp"

namespace streampca::detail {

/// Exact counts, means and sums of squares of the rows so far.
struct Moments {
  std::int64_t count = 0;
  /// W, the total weight.
  double weight = 0;
  /// P, the weight of all ordered pairs of distinct rows: n (n - 1) for unit weights.
  double pairs = 0;
  /// The mean is origin + remainder, so a large offset costs no digits.
  Vector origin;
  Vector remainder;
  /// Per feature: sum of w (x - mean)^2.
  Vector energy;

  Moments() = default;
  explicit Moments(Index n_features);

  [[nodiscard]] Vector mean() const { return origin + remainder; }
  [[nodiscard]] Vector variance() const { return energy / weight; }
  /// Sums of squares about the mean, or about zero: the diagonal of the scatter matrix.
  [[nodiscard]] Vector scatter_diagonal(bool center) const;
  /// The standard deviations, but 1 for a feature that is constant up to the rounding of its type.
  [[nodiscard]] Vector scale(bool float_input) const;
  /// Turns a sum of squares into a variance: W / P, which is 1 / (n - 1) for unit weights; 0 for one row.
  [[nodiscard]] double variance_factor() const;
  /// The number of equally weighted rows that are worth as much.
  [[nodiscard]] double effective_count() const;

  void decay(double factor);

  /// Takes in the rows, and returns Z such that the scatter matrix grows by Z^T Z. Null, with nothing
  /// changed, if a value is NaN or out of range.
  std::unique_ptr<CentredBlock> add_rows(const Block& rows, const Vector& weights, bool center);

  /// Takes in another part, and returns the row that restores the scatter between the two means.
  Vector merge(const Moments& other);
};

}  // namespace streampca::detail
