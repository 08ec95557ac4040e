#include "summary/truncated/stack.hpp"

#include <algorithm>

#include "base/parallel.hpp"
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
  merged.energy = merged.rows.rowwise().squaredNorm();
  // Row i of A is the sum over new rows j of U(i, j) row_j, so v'_j . v_i = U(i, j) |row_j| / |a_i|.
  merged.overlap = merged.energy.cwiseSqrt().asDiagonal() * merged.left.leftCols(stack.kept.rows()) *
                   inverse_lengths(stack.kept_energy).asDiagonal();
  merged.overlap = merged.overlap.cwiseMin(1.0).cwiseMax(-1.0);
  merged.tested = inner_products(request.tests, rows);
  merged.sketch = product(merged.tested, rows);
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

void Stack::combine(MatrixRef out, const ConstMatrixRef& coefficients) const {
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
  return whole_is_cheaper(stack, request.rank) ? merge_whole(stack, request)
                                               : merge_by_probing(stack, request);
}

}  // namespace streampca::detail
