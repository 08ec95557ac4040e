#include "summary/truncated/scouts.hpp"

#include "linalg/products.hpp"

namespace streampca::detail {

Vector surviving_shares(const MergedStack& merged, const Stack& stack, const Vector& challenger, Index rank,
                        Index k) {
  // If only rounding error was rejected there is room already, and the last rows point nowhere in particular.
  if (merged.energy(rank) <= policy::rounding_energy * merged.energy(0)) {
    return Vector::Ones(rank);
  }
  const auto kept = merged.rows.topRows(rank);
  const Vector energy = merged.energy.head(rank);
  const Vector inverse = reciprocal_or_zero(energy);
  Matrix outside = challenger;
  add_product(outside, inner_products(outside, kept).cwiseProduct(inverse), kept, -1);
  const double rival_gain = stack.fresh.scores(outside, stack.digits_for_choice(merged.energy)).squaredNorm();
  const Vector gain = energy.cwiseProduct(
      merged.left.topRightCorner(rank, stack.fresh.rows()).rowwise().squaredNorm().transpose());
  const Vector cut = policy::ageing_rate * (rival_gain - gain.array()).max(0.0);
  const Index scouts = std::min((rank - k) / 2 + 1, rank - k);
  Vector shares = Vector::Ones(rank);
  shares.tail(scouts) = (1 - cut.cwiseProduct(inverse).array()).max(0.0).tail(scouts);
  return shares;
}

}  // namespace streampca::detail
