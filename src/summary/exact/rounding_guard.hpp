#pragma once

#include "rows/centred_block.hpp"

namespace streampca::detail {

/// Allows a block to be rounded to 16-bit integers only where that moves no reported variance by 1e-4 of
/// itself. It rests on a lower bound on lambda_k, which further rows can only raise.
struct RoundingGuard {
  /// lambda_k >= this
  double floor = 0;
  /// How many eigenvalues may lie about as high as lambda_k.
  double crowd = 0;
  /// The sum of the eigenvalues after the k-th, from which the noise variance and SPE limits come.
  double tail = 0;
  /// The trace when those three were measured.
  double measured_at = 0;
  /// Per feature, the sum of squares that rounding has added. Empty until a block is rounded.
  Vector noise;
  /// Roundings of the latest block that were refused.
  std::int64_t refusals = 0;

  /// Before each block: measures again if that may allow a faster rounding, and is rare enough to pay.
  void prepare(const Triangle& scatter, Index k, double block_energy);
  /// Books the rounding if it is harmless.
  bool admit(const Rounding& rounding);

  void decay(double factor);
  void add_noise(const Vector& more);
};

}  // namespace streampca::detail
