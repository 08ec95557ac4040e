#include "summary/truncated/stack.hpp"

#include <algorithm>
#include <optional>

#include "base/parallel.hpp"
#include "linalg/eigenpairs.hpp"
#include "linalg/products.hpp"
#include "linalg/singular.hpp"
#include "summary/truncated/probing.hpp"

namespace streampca::detail {
namespace {

MergedStack merge_whole(const Stack& stack, const MergeRequest& request) {
  const Temporary<double> room = stack.whole();
  const auto rows = room.view();
  // Centring makes the rows of a first block dependent, and that last direction needs no care.
  const Spectrum left = left_spectrum(rows, std::clamp<Index>(stack.rows() - 1, 1, request.rank));
  MergedStack merged;
  merged.left = left.vectors.topRows(std::min(request.rank, left.values.size()));
  merged.rows = product(merged.left, rows);
  merged.energy = row_energy(merged.rows);
  // Row i of A is the sum over new rows j of U(i, j) row_j, so v'_j . v_i = U(i, j) |row_j| / |a_i|.
  merged.overlap = merged.energy.cwiseSqrt().asDiagonal() * merged.left.leftCols(stack.kept.rows()) *
                   inverse_lengths(stack.kept_energy).asDiagonal();
  merged.overlap = merged.overlap.cwiseMin(1.0).cwiseMax(-1.0);
  if (!merged.is_complete()) {
    merged.tested = inner_products(request.tests, rows);
    merged.sketch = product(merged.tested, rows);
  }
  return merged;
}

/// A stream's first block, with U chosen from its Gram matrix in single precision. Empty if that resolves too
/// little.
std::optional<MergedStack> merge_first_block(const Stack& stack, const MergeRequest& request) {
  const Triangle products = stack.fresh.rough_row_products();
  const Spectrum left = top_eigenpairs(as_operator(products), request.rank, policy::first_block_tolerance);
  if (stack.digits_for_choice(left.values) == Digits::full) {
    return std::nullopt;
  }
  MergedStack merged;
  merged.tested = stack.fresh.scores(request.tests, Digits::single);
  Matrix coefficients = left.vectors;
  append_rows(coefficients, merged.tested);
  const Temporary<double> room(coefficients.rows(), stack.fresh.cols());
  auto wide = room.view();
  stack.combine(wide, coefficients, stack.digits_for_result(left.values));
  const Spectrum rotation = left_spectrum(wide.topRows(request.rank), request.rank);
  merged.rows = product(rotation.vectors, wide.topRows(request.rank));
  merged.energy = rotation.values;
  merged.left = product(rotation.vectors, left.vectors);
  merged.overlap.resize(request.rank, 0);
  merged.sketch = wide.bottomRows(request.tests.rows());
  return merged;
}

bool whole_is_cheaper(const Stack& stack, Index rank) {
  const auto m = static_cast<double>(stack.rows());
  const auto d = static_cast<double>(stack.fresh.cols());
  const auto width = static_cast<double>(rank + policy::probes);
  // Flops, with all eigenpairs priced at 25 m^3 and a few at 6 m^3. A stream's first block needs every pass.
  const double passes = stack.kept.rows() == 0 ? policy::max_passes : 1;
  const double whole =
      (m * m + 2 * static_cast<double>(rank) * m) * d + (3 * width <= m ? 6 : 25) * m * m * m;
  const double probing = passes * ((4 * m + 3 * width) * width * d + 25 * width * width * width);
  return m <= 2 * width || whole <= probing;
}

}  // namespace

Digits Stack::digits_for_choice(const Vector& energy) const {
  constexpr double float_resolution = 1e-7;
  const bool resolved =
      energy.size() > 0 && total() > 1e-200 && energy.minCoeff() > float_resolution * total();
  return resolved ? Digits::single : digits_for_result(energy);
}

Digits Stack::digits_for_result(const Vector& energy) const {
  const double lost = kept.rows() > 0 ? dropped : total() - energy.sum();
  const bool harmless =
      single_precision && floats_resolve(energy, n_components, fresh.total(), lost, total());
  return harmless ? Digits::single : Digits::full;
}

void Stack::combine(MatrixRef out, const ConstMatrixRef& coefficients, Digits digits) const {
  fresh.combine(out, coefficients.rightCols(fresh.rows()), digits);
  // Usually each of the first rows takes just one kept direction.
  const Index count = kept.rows();
  const Index simple =
      out.rows() >= count && coefficients.topLeftCorner(count, count).isDiagonal(0) ? count : 0;
  for_each_task(simple, kept.size() * work_per_entry,
                [&](Index i) { out.row(i) += coefficients(i, i) * kept.row(i); });
  if (const Index rest = out.rows() - simple; count > 0) {
    add_product(out.bottomRows(rest), coefficients.bottomLeftCorner(rest, count), kept);
  }
}

Temporary<double> Stack::whole() const {
  Temporary<double> room(rows(), fresh.cols());
  room.view().topRows(kept.rows()) = kept;
  fresh.copy_rows(room.view().bottomRows(fresh.rows()), 0);
  return room;
}

MergedStack merge_stack(const Stack& stack, const MergeRequest& request) {
  if (!whole_is_cheaper(stack, request.rank)) {
    return merge_by_probing(stack, request);
  }
  const bool large_first_block =
      stack.kept.rows() == 0 && 3 * request.rank <= std::min(stack.rows(), stack.fresh.cols());
  std::optional<MergedStack> merged = large_first_block ? merge_first_block(stack, request) : std::nullopt;
  return merged ? std::move(*merged) : merge_whole(stack, request);
}

}  // namespace streampca::detail
