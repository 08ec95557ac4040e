#pragma once

#include "rows/centred_block.hpp"

// Block Krylov on a scatter matrix C = K^T K + G, where the rows K are known and G is seen through products.
// For the vectors Q asked so far, G Q^T (Q G Q^T)^-1 Q G never exceeds G (Nystrom), so the sum is a lower
// bound on C that is exact along Q.
namespace streampca::detail {

struct KrylovState {
  /// Its first `size` rows are orthonormal, and the rest is room. All that follows is in their coordinates.
  Matrix basis;
  Index size = 0;
  Matrix known;
  /// The products are with C, and not with G alone.
  bool products_hold_known = false;
  /// Q, its products, and the orthonormal vectors to be asked next.
  Matrix asked;
  Matrix images;
  Matrix next;
  /// F = L^-1 Q G, and L, where L L^T = Q G Q^T. A vector that told nothing has zeros in F and on the
  /// diagonal.
  Matrix factor;
  Matrix lower;
};

/// The strongest pairs of the bound, in the basis's coordinates.
struct Bound {
  Spectrum pairs;
  /// Each vector's part outside Q. Since C v - lambda v is what the bound lacks along that part, its length
  /// is at least |C v - lambda v| / lambda, unless something stronger than lambda is lacking.
  Matrix outside;

  [[nodiscard]] Vector residuals() const { return outside.rowwise().norm(); }
  /// The residuals that matter to the first k: theirs, and those of directions that may yet overtake them.
  [[nodiscard]] Vector open_residuals(Index k, double tolerance) const;
};

class Krylov {
 public:
  /// The rows `first` of `kept`, and the probes, are asked first. If C holds the kept rows, the others are
  /// known; otherwise all are, and the products are with what C has beyond them.
  Krylov(const Matrix& kept, const Indices& first, Matrix probes, bool products_hold_kept, Index capacity);
  explicit Krylov(KrylovState state) : state_(std::move(state)) {}

  [[nodiscard]] const KrylovState& state() const { return state_; }
  [[nodiscard]] Index n_asked() const { return state_.asked.rows(); }
  [[nodiscard]] Index n_next() const { return state_.next.rows(); }
  /// Whether the images of this many more vectors will fit.
  [[nodiscard]] bool has_room(Index count) const;

  [[nodiscard]] Matrix next_vectors() const { return expand(state_.next); }
  /// Whether these could be the images of the next vectors, by symmetry with the earlier ones.
  [[nodiscard]] bool agrees_with(const ConstMatrixRef& images, Digits digits) const;
  /// Takes their images. What is new in those is asked next, as in Lanczos's method.
  void take(Matrix images, Digits digits);
  /// Asks these new directions too.
  void add_probes(Matrix probes);
  /// Asks instead for what the bound's open residuals point at, in a block of the given least and most width.
  void aim(const Bound& bound, Index k, double tolerance, Index least, Index most);

  [[nodiscard]] Bound bound(Index rank) const;
  /// Its pairs as rows, Sigma V^T.
  [[nodiscard]] Matrix rows_of(const Bound& bound) const;

 private:
  [[nodiscard]] auto basis() const { return state_.basis.topRows(state_.size); }
  [[nodiscard]] Matrix expand(const Matrix& coordinates) const;
  /// Adds to the basis what it lacks of the rows, and returns their coordinates. They are expected to lie
  /// mostly along the basis from `near` on. `leeway` is the factor by which its orthogonality may suffer.
  Matrix extend(Matrix rows, Index near, double leeway);
  void add_to_factor(const ConstMatrixRef& image, double ridge);

  KrylovState state_;
};

}  // namespace streampca::detail
