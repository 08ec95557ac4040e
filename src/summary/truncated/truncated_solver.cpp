#include "summary/truncated/truncated_solver.hpp"

#include <algorithm>
#include <cmath>

#include "linalg/decompositions.hpp"
#include "linalg/products.hpp"
#include "linalg/random.hpp"
#include "summary/moments.hpp"
#include "summary/truncated/newcomers.hpp"

namespace streampca::detail {
namespace {

/// With 12, an error estimate is below a quarter of the truth about three times in a million.
constexpr Index n_test_vectors = 12;
constexpr double challenger_gain = 16;
/// Fewer rows say too little about which direction is rising.
constexpr Index min_rows_for_ageing = 32;

std::shared_ptr<const Matrix> make_test_vectors(Index n_features) {
  auto vectors = std::make_shared<Matrix>(n_test_vectors, n_features);
  fill_random(*vectors, 0x5EED0F5CE7C4U);
  return vectors;
}

}  // namespace

TruncatedSolver::TruncatedSolver(Index n_features, Index n_components, Index rank)
    : n_components_(n_components),
      rank_(rank),
      test_vectors_(make_test_vectors(n_features)),
      state_{
          .kept = Matrix(0, n_features), .sketch = Matrix::Zero(n_test_vectors, n_features), .arrears = {}},
      scale_(Vector::Ones(n_features)),
      challenger_(Vector::Zero(n_features)) {}

void TruncatedSolver::decay(double factor) {
  state_.kept *= std::sqrt(factor);
  state_.sketch *= factor;
  state_.arrears *= factor;
  state_.dropped *= factor;
}

void TruncatedSolver::restore_orthogonality() {
  if (state_.kept.rows() > 0) {
    // Once all the other directions are right, so is the last, which centring often leaves empty.
    const Matrix rotation = left_spectrum(state_.kept, std::max<Index>(state_.kept.rows() - 1, 1)).vectors;
    state_.kept = product(rotation, state_.kept);
    state_.arrears = congruent(rotation, state_.arrears);
  }
}

void TruncatedSolver::rescale(const Vector& scale, double total) {
  if (scale == scale_) {
    return;
  }
  // E becomes G E G. The sketch can follow the right-hand G only, so the other is taken as its typical entry.
  const Vector gain = scale_.cwiseQuotient(scale);
  const Vector presence = state_.sketch.cwiseAbs().colwise().sum();
  const double typical = presence.sum() > 0 ? presence.dot(gain) / presence.sum() : 1;
  // Where the gains differ wildly that overshoots, but E can never exceed the total.
  const double limit = 2 * static_cast<double>(scale.size()) * total;
  state_.sketch = (typical * (state_.sketch * gain.asDiagonal()).eval()).cwiseMin(limit).cwiseMax(-limit);
  state_.dropped = std::min(typical * (typical * state_.dropped), total);
  state_.arrears = (typical * (typical * state_.arrears).eval()).cwiseMin(total).cwiseMax(-total);
  state_.kept = state_.kept * gain.asDiagonal();
  scale_ = scale;
  restore_orthogonality();
}

Vector TruncatedSolver::survival(const MergedStack& merged, const ConstMatrixRef& z) const {
  // A direction that is weak in every block but strong in total never outweighs a kept one. So the last
  // spare directions age by how much more the last block's best reject would have gained from this block.
  const auto kept = merged.rows.topRows(rank_);
  const Vector energy = merged.energy.head(rank_);
  Matrix challenger = challenger_;
  multiply(challenger, inner_products(challenger, kept).cwiseProduct(reciprocal_or_zero(energy)), Op::plain,
           kept, Op::plain, -1, 1);
  const double rival_gain = inner_products(challenger, z).squaredNorm();
  const Vector gain =
      energy.cwiseProduct(merged.left.topRightCorner(rank_, z.rows()).rowwise().squaredNorm().transpose());
  const Vector cut = challenger_gain * (rival_gain - gain.array()).max(0.0);
  const Index scouts = std::min((rank_ - n_components_) / 2 + 1, rank_ - n_components_);
  Vector share = Vector::Ones(rank_);
  share.tail(scouts) = (1 - cut.cwiseProduct(reciprocal_or_zero(energy)).array()).max(0.0).tail(scouts);
  return share;
}

void TruncatedSolver::absorb_scaled(const ConstMatrixRef& z, const Update& update, bool ages) {
  const Index d = z.cols();
  const Index stack_rows = state_.kept.rows() + z.rows();
  if (stack_rows <= rank_ || rank_ == d) {  // nothing need be dropped
    append_rows(state_.kept, z);
    if (stack_rows > d) {
      Matrix triangle = Matrix::Zero(d, d);
      update_triangle(triangle, state_.kept);
      state_.kept = std::move(triangle);
    }
    state_.arrears.setZero(state_.kept.rows(), state_.kept.rows());
    restore_orthogonality();
    return;
  }

  const Stack stack{state_.kept, z, state_.kept.rowwise().squaredNorm(), z.rowwise().squaredNorm()};
  const MergeRequest request{rank_ + 1, n_components_,
                             static_cast<std::uint64_t>(update.count) * 0x100000001B3U};
  MergedStack merged = merge_stack(stack, *test_vectors_, request, *update.workspace);
  untilt_newcomers(merged, stack, state_, *test_vectors_, n_components_);

  const Vector share = ages ? survival(merged, z) : Vector::Ones(rank_);
  const Indices alive = where(share.array() > 0);
  const auto pick = [&](const Matrix& matrix) { return matrix(alive, every); };
  const Vector roots = share(alive).cwiseSqrt();
  const Vector energy = merged.energy(alive).cwiseProduct(share(alive));

  // What lies outside the old directions has missed the average of what was dropped there.
  const double average = state_.dropped / static_cast<double>(d - rank_);
  const Matrix overlap = pick(merged.overlap);
  state_.arrears.diagonal().array() -= average;
  state_.arrears = congruent(overlap, state_.arrears);
  state_.arrears.diagonal() += ((merged.energy(alive) - energy).array() + average).matrix().transpose();
  state_.arrears = state_.arrears.cwiseMin(state_.dropped).cwiseMax(-state_.dropped);
  state_.dropped += std::max(stack.kept_energy.sum() + stack.fresh_energy.sum() - energy.sum(), 0.0);

  // E grows by S^T S - A'^T A'.
  allocate(state_.kept, roots.size(), d);
  for (Index i = 0; i < roots.size(); ++i) {
    state_.kept.row(i) = roots(i) * merged.rows.row(alive[static_cast<std::size_t>(i)]);
  }
  const Matrix tested = inner_products(merged.tested, roots.asDiagonal() * pick(merged.left));
  state_.sketch += merged.sketch;
  multiply(state_.sketch, tested, Op::plain, state_.kept, Op::plain, -1, 1);
  challenger_ = merged.rows.row(rank_).normalized();
  state_.exact = false;
}

void TruncatedSolver::absorb(MatrixRef z, const Update& update) {
  rescale(update.scale, update.total());
  if (!scale_.isOnes(0)) {
    z.array().rowwise() *= scale_.cwiseInverse().eval().array();
  }
  absorb_scaled(z, update, !update.last && z.rows() >= min_rows_for_ageing);
}

void TruncatedSolver::merge(TruncatedSolver other, const Vector& between, const Update& update) {
  rescale(update.scale, update.total());
  other.rescale(update.scale, update.total());
  append_rows(other.state_.kept, between.cwiseQuotient(scale_));
  absorb_scaled(other.state_.kept, update, false);
  state_.sketch += other.state_.sketch;
  state_.dropped += other.state_.dropped;
  state_.exact = state_.exact && other.state_.exact;
}

Matrix TruncatedSolver::factor() const { return state_.kept * scale_.asDiagonal(); }

void TruncatedSolver::set_factor(const Matrix& rows) {
  state_.kept = rows * scale_.cwiseInverse().asDiagonal();
  restore_orthogonality();
}

Readout TruncatedSolver::read(const ReadRequest& request) && {
  rescale(request.scale, request.total);
  return read_truncation(std::move(state_), *test_vectors_, request);
}

void TruncatedSolver::transfer(Archive& archive, const Update& last) {
  const Index d = scale_.size();
  archive.field(state_.kept, rank_, d);
  archive.field(state_.sketch, n_test_vectors, d);
  archive.field(state_.arrears, state_.kept.rows(), state_.kept.rows());
  archive.fields(state_.dropped, state_.exact);
  archive.field(scale_, d);
  archive.field(challenger_, d);
  if (archive.loading()) {
    archive.check(state_.sketch.rows() == n_test_vectors && state_.arrears.rows() == state_.kept.rows(),
                  "a matrix with too few rows");
    archive.check(scale_.cwiseQuotient(last.scale).isOnes(1e-9), "scales that contradict the variances");
    const double total = last.total();
    archive.check(state_.kept.squaredNorm() <= std::min(2 * total, max_energy) + 1e-290,
                  "directions that exceed the variances");
    // The estimates are only roughly bounded by the total, so this just keeps their squares finite.
    const double limit = std::min(1e70 * total, max_energy) + 1e-290;
    archive.check(state_.dropped >= 0 && state_.dropped <= limit &&
                      state_.sketch.lpNorm<Eigen::Infinity>() <= limit &&
                      state_.arrears.lpNorm<Eigen::Infinity>() <= limit && challenger_.norm() <= 2,
                  "a sketch out of range");
  }
}

}  // namespace streampca::detail
