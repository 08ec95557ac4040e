#include "summary/truncated/stack_merge.hpp"

#include <algorithm>
#include <cmath>

#include "linalg/decompositions.hpp"
#include "linalg/products.hpp"
#include "linalg/random.hpp"

namespace streampca::detail {
namespace {

// Each pass adds these to the known directions: random vectors, new rows, and new rows taken as they are.
constexpr Index random_probes = 4;
constexpr Index row_probes = 10;
constexpr Index outliers = 2;
constexpr Index all_probes = random_probes + row_probes + outliers;
constexpr int max_passes = 6;
/// Passes repeat while a direction gains more than this share of the k-th value from outside the last basis.
constexpr double first_movement = 0.1;
/// A second pass means that the stream has begun or changed, and no more such rows may come to finish the
/// job.
constexpr double final_movement = 0.01;
/// Single precision may choose U when the weakest direction holds this share of the stack's energy.
constexpr double float_resolution = 1e-7;

/// out = coefficients S
void times_stack(MatrixRef out, const ConstMatrixRef& coefficients, const Stack& stack) {
  multiply(out, coefficients.rightCols(stack.fresh.rows()), Op::plain, stack.fresh, Op::plain);
  const Index kept = stack.kept.rows();
  // Usually each of the first rows takes just one kept direction.
  const Index simple = coefficients.topLeftCorner(kept, kept).isDiagonal(0) ? kept : 0;
  for (Index i = 0; i < simple; ++i) {
    out.row(i) += coefficients(i, i) * stack.kept.row(i);
  }
  if (const Index rest = out.rows() - simple; kept > 0) {
    multiply(out.bottomRows(rest), coefficients.bottomLeftCorner(rest, kept), Op::plain, stack.kept,
             Op::plain, 1, 1);
  }
}

Vector inverse_lengths(const Vector& energy) { return reciprocal_or_zero(energy.cwiseSqrt()); }

/// Cosines between the merged directions and those whose scores V S^T are given.
Matrix overlap(const MergedStack& merged, const ConstMatrixRef& scores) {
  const Matrix cosines = inverse_lengths(merged.energy).asDiagonal() * inner_products(merged.left, scores);
  return cosines.cwiseMin(1.0).cwiseMax(-1.0);  // a direction with no energy has no angle
}

MergedStack merge_whole(const Stack& stack, const Matrix& test_vectors, Index rank, Workspace& workspace) {
  const Index kept = stack.kept.rows();
  if (kept > 0) {
    workspace.matrix(stack.rows(), stack.fresh.cols()) << stack.kept, stack.fresh;
  }
  const ConstMatrixRef rows =
      kept > 0 ? ConstMatrixRef(workspace.matrix(stack.rows(), stack.fresh.cols())) : stack.fresh;
  // Centring makes the rows of a first block dependent, and that last direction needs no care.
  const Spectrum left = left_spectrum(rows, std::clamp<Index>(stack.rows() - 1, 1, rank));
  rank = std::min(rank, left.values.size());
  MergedStack merged;
  merged.left = left.vectors.topRows(rank);
  merged.rows = product(merged.left, rows);
  merged.energy = merged.rows.rowwise().squaredNorm();
  // Row i of A is the sum over new rows j of U(i, j) row_j, so v'_j . v_i = U(i, j) |row_j| / |a_i|.
  merged.overlap = merged.energy.cwiseSqrt().asDiagonal() * merged.left.leftCols(kept) *
                   inverse_lengths(stack.kept_energy).asDiagonal();
  merged.overlap = merged.overlap.cwiseMin(1.0).cwiseMax(-1.0);
  merged.tested = inner_products(test_vectors, rows);
  merged.sketch = product(merged.tested, rows);
  return merged;
}

/// Subspace iteration on a stack. A pass takes U = orth(S [V, probes]), then the strongest part of U^T S.
class Prober {
 public:
  Prober(const Stack& stack, const MergeRequest& request, Workspace& workspace)
      : stack_(stack),
        request_(request),
        width_(request.rank - 1 + all_probes),
        total_(stack.kept_energy.sum() + stack.fresh_energy.sum()),
        unexplained_(stack.fresh_energy),
        workspace_(workspace) {}

  MergedStack run(const Matrix& test_vectors) {
    MergedStack merged = pass(stack_.kept, stack_.kept_energy, test_vectors);
    const Matrix old_scores = scores_;
    merged.overlap = overlap(merged, old_scores);
    for (Matrix cosines = merged.overlap; passes_ < max_passes && !settled(merged, cosines);) {
      MergedStack next = pass(merged.rows, merged.energy, test_vectors.topRows(0));
      next.tested = std::move(merged.tested);
      next.sketch = std::move(merged.sketch);
      next.overlap = overlap(next, old_scores);
      cosines = overlap(next, scores_);
      merged = std::move(next);
    }
    return merged;
  }

 private:
  [[nodiscard]] bool settled(const MergedStack& merged, const Matrix& cosines) const {
    const double limit =
        (passes_ > 1 ? final_movement : first_movement) * merged.energy(request_.n_components - 1);
    // Rounding in the strongest direction hides any movement in a far weaker one, so that gets a second pass.
    if (limit < 1e-14 * merged.energy(0)) {
      return passes_ > 1;
    }
    // Once the reported directions stand clear of the best reject, only the lead over it counts: trading one
    // noise direction for another is then no progress.
    const double reject = merged.energy.minCoeff();
    const bool clear = stack_.kept.rows() > 0 && merged.energy(request_.n_components - 1) > 2 * reject;
    const auto lead = merged.energy.array() - (clear ? reject : 0);
    return (lead * (1 - cosines.rowwise().squaredNorm().transpose().array())).maxCoeff() <= limit;
  }

  void choose_probes(MatrixRef probes) const {
    fill_random(probes.topRows(probes.rows() - row_probes),
                request_.seed + static_cast<std::uint64_t>(passes_) * 0x51ED270B1U);
    const Vector inverse = inverse_lengths(stack_.fresh_energy);
    Index next = probes.rows() - row_probes;
    for (const Index row : largest(unexplained_, row_probes)) {
      probes.row(next++) = stack_.fresh.row(row) * inverse(row);
    }
  }

  /// vectors S^T, in one sweep over the new rows. On the first pass the leading vectors are the kept
  /// directions.
  [[nodiscard]] Matrix times_stack_transposed(const ConstMatrixRef& vectors, bool rough) const {
    const Index kept = stack_.kept.rows();
    const Index known = passes_ == 0 ? kept : 0;
    Matrix out = Matrix::Zero(vectors.rows(), stack_.rows());
    out.diagonal().head(known) = stack_.kept_energy.head(known).cwiseSqrt();
    const auto times = [&](const ConstMatrixRef& some, const ConstMatrixRef& rows) {
      return rough ? rough_inner_products(some, 1, rows, std::sqrt(total_)) : inner_products(some, rows);
    };
    if (kept > 0) {
      out.bottomLeftCorner(vectors.rows() - known, kept) =
          times(vectors.bottomRows(vectors.rows() - known), stack_.kept);
    }
    out.rightCols(stack_.fresh.rows()) = times(vectors, stack_.fresh);
    return out;
  }

  MergedStack pass(const ConstMatrixRef& directions, const Vector& energy,
                   const ConstMatrixRef& test_vectors) {
    // The test vectors ride along in both products, but never enter U: they must stay independent of it.
    const Index known = directions.rows();
    const Index tests = test_vectors.rows();
    const Index probed = width_ - outliers;
    MatrixMap wide = workspace_.matrix(width_ + tests, stack_.fresh.cols());
    wide.topRows(known).noalias() = inverse_lengths(energy).asDiagonal() * directions;
    choose_probes(wide.middleRows(known, probed - known));
    wide.middleRows(probed, tests) = test_vectors;
    const bool rough = known > 0 && total_ > 1e-200 && energy.minCoeff() > float_resolution * total_;
    const Matrix products = times_stack_transposed(wide.topRows(probed + tests), rough);
    scores_ = products.topRows(known);
    unexplained_ = stack_.fresh_energy - scores_.rightCols(stack_.fresh.rows()).colwise().squaredNorm();
    ++passes_;

    Matrix basis = Matrix::Zero(width_, stack_.rows());
    basis.topRows(probed) = products.topRows(probed);
    Index next = probed;
    for (const Index row : largest(unexplained_, outliers)) {
      basis(next++, stack_.kept.rows() + row) = 1;
    }
    const Matrix t = orthonormalize_lazily(basis, rough ? known : 0);
    append_rows(basis, products.bottomRows(tests));
    times_stack(wide, basis, stack_);

    const Spectrum rotation = left_spectrum(wide.topRows(width_), request_.rank, t);
    const auto strongest = rotation.vectors.topRows(request_.rank);
    return {.rows = product(strongest, wide.topRows(width_)),
            .energy = rotation.values.head(request_.rank),
            .left = product(strongest, basis.topRows(width_)),
            .overlap = {},
            .tested = products.bottomRows(tests),
            .sketch = wide.bottomRows(tests)};
  }

  const Stack& stack_;
  MergeRequest request_;
  Index width_;
  double total_;
  /// For each new row, the energy outside the last pass's directions; and those directions' V S^T.
  Vector unexplained_;
  Matrix scores_;
  int passes_ = 0;
  Workspace& workspace_;
};

bool whole_is_cheaper(const Stack& stack, Index rank) {
  const auto m = static_cast<double>(stack.rows());
  const auto d = static_cast<double>(stack.fresh.cols());
  const auto width = static_cast<double>(rank + all_probes);
  // Flops, with all eigenpairs priced at 25 m^3 and a few at 6 m^3. A stream's first block needs every pass.
  const double passes = stack.kept.rows() == 0 ? max_passes : 1;
  const double whole =
      (m * m + 2 * static_cast<double>(rank) * m) * d + (3 * width <= m ? 6 : 25) * m * m * m;
  const double probing = passes * ((4 * m + 3 * width) * width * d + 25 * width * width * width);
  return m <= 2 * width || whole <= probing;
}

}  // namespace

MergedStack merge_stack(const Stack& stack, const Matrix& test_vectors, const MergeRequest& request,
                        Workspace& workspace) {
  return whole_is_cheaper(stack, request.rank) ? merge_whole(stack, test_vectors, request.rank, workspace)
                                               : Prober(stack, request, workspace).run(test_vectors);
}

}  // namespace streampca::detail
