#include "summary/exact/exact_solver.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <memory>

#include "linalg/decompositions.hpp"
#include "linalg/products.hpp"
#include "linalg/scatter.hpp"

namespace streampca::detail {

ExactSolver::ExactSolver(Index n_features, Index needed)
    : needed_(needed), held_(0, n_features), certificate_(n_features) {}

void ExactSolver::decay(double factor) {
  held_ *= std::sqrt(factor);
  triangle_ *= std::sqrt(factor);
  gram_ *= factor;
  certificate_.decay(factor);
}

Matrix ExactSolver::scatter() const {
  Matrix total;
  allocate(total, n_features(), n_features());
  if (gram_.size() > 0) {
    total = gram_;
  } else {
    total.setZero();
  }
  add_gram(total, triangle_, Op::transposed);
  add_gram(total, held_, Op::transposed);
  return total;
}

bool ExactSolver::try_fast_lane(const ConstMatrixRef& z) {
  Matrix total = scatter();
  add_scatter(total, z);
  if (!certificate_.renew(total, needed_)) {
    return false;
  }
  gram_ = std::move(total);
  triangle_.resize(0, 0);
  held_.resize(0, n_features());
  slow_blocks_ = 0;
  return true;
}

void ExactSolver::absorb(const MatrixRef& z, const Update& update) {
  const Index d = n_features();
  if (gram_.size() > 0 && certificate_.covers(update.diagonal)) {
    add_scatter(gram_, z);
    return;
  }
  if (update.last || (only_holds_rows() && held_.rows() + z.rows() < d)) {
    append_rows(held_, z);
    return;
  }
  // A failed proof is tried again after 1, 2, 4, ... blocks, and then after every 32nd.
  const auto waited = static_cast<std::uint64_t>(slow_blocks_);
  if ((std::has_single_bit(waited) || waited % 32 == 0) && try_fast_lane(z)) {
    return;
  }
  if (triangle_.size() == 0) {
    triangle_.setZero(d, d);
  }
  update_triangle(triangle_, held_);
  update_triangle(triangle_, z);
  held_.resize(0, d);
  ++slow_blocks_;
}

void ExactSolver::merge(const ExactSolver& other, const Vector& between, const Update& update) {
  // Each side's Gram part is safe against its own rows, and so against the larger sum.
  if (gram_.size() > 0 && other.gram_.size() > 0) {
    gram_ += other.gram_;
  } else if (other.gram_.size() > 0) {
    gram_ = other.gram_;
  }
  Matrix rows = other.held_;
  if (other.triangle_.size() > 0) {
    append_rows(rows, other.triangle_);
  }
  append_rows(rows, between);
  absorb(rows, update);
}

void ExactSolver::dissolve_rows() {
  if (held_.rows() > 0) {
    held_ = product(left_spectrum(held_, held_.rows()).vectors, held_);
  }
}

Matrix ExactSolver::factor() const {
  Matrix rows = held_;
  if (triangle_.size() > 0) {
    append_rows(rows, triangle_);
  }
  if (gram_.size() > 0) {
    append_rows(rows, pivoted_cholesky(gram_, n_features()));
  }
  return rows;
}

void ExactSolver::set_factor(Matrix rows) {
  *this = ExactSolver(n_features(), needed_);
  absorb(rows, {});
}

/// A finished solver in scaled units.
class ExactSolver::Reader {
 public:
  Reader(ExactSolver solver, const ReadRequest& request)
      : solver_(std::move(solver)), inverse_scale_(request.scale.cwiseInverse()), total_(request.total) {
    imputed_ = request.imputed_energy.cwiseProduct(inverse_scale_).cwiseProduct(inverse_scale_);
    if (solver_.only_holds_rows() && solver_.held_.rows() <= solver_.n_features()) {
      return;
    }
    scatter_ = solver_.scatter();
    if (!inverse_scale_.isOnes(0)) {
      scatter_ = inverse_scale_.asDiagonal() * scatter_ * inverse_scale_.asDiagonal();
    }
    scatter_.diagonal() += imputed_;
  }

  /// `count` pairs, of which the first `needed` are accurate however small they are.
  [[nodiscard]] Spectrum pairs(Index count, Index needed) const {
    if (scatter_.size() > 0) {
      const Indices varying = where(scatter_.diagonal().array() > 0);
      const Index solved = std::min(count, static_cast<Index>(varying.size()));
      Spectrum result = eigenpairs_of(varying, solved);
      if (solved == 0 || result.values(std::min(needed, solved) - 1) >= gram_resolution * result.values(0)) {
        complete(result, count);
        return result;
      }
    }
    Matrix rows = solver_.factor() * inverse_scale_.asDiagonal();
    if (scatter_.size() > 0 && !imputed_.isZero(0)) {
      append_rows(rows, Matrix(imputed_.cwiseSqrt().asDiagonal()));
    }
    if (rows.rows() == 0) {
      rows.setZero(1, solver_.n_features());
    }
    return right_spectrum(rows, count);
  }

  [[nodiscard]] Profile profile(Index rank, Index needed) const {
    const Index all = scatter_.size() > 0 ? solver_.n_features() : std::max(solver_.held_.rows(), needed);
    const Spectrum spectrum = pairs(all, needed + 1);
    const Vector shares = total_ > 0 ? Vector(spectrum.values / total_) : Vector::Zero(all);
    const Index kept = std::min(rank, all);
    const auto tail = shares.tail(all - kept).array();
    const double outside = scatter_.size() == 0 && total_ > 0 ? imputed_.sum() / total_ : 0;
    return {{shares.head(kept), spectrum.vectors.topRows(kept)},
            {tail.sum() + outside, tail.square().sum(), tail.cube().sum()}};
  }

 private:
  /// Leaving out constant features keeps their zero eigenvalues exact.
  [[nodiscard]] Spectrum eigenpairs_of(const Indices& features, Index count) const {
    if (static_cast<Index>(features.size()) == scatter_.rows()) {
      return top_eigenpairs(scatter_, count);
    }
    Spectrum result{Vector(0), Matrix::Zero(count, scatter_.rows())};
    if (count > 0) {
      const Spectrum part = top_eigenpairs(Matrix(scatter_(features, features)), count);
      result.values = part.values;
      result.vectors(every, features) = part.vectors;
    }
    return result;
  }

  ExactSolver solver_;
  Vector inverse_scale_;
  Vector imputed_;
  double total_;
  /// Empty while there are no more rows than features.
  Matrix scatter_;
};

Readout ExactSolver::read(const ReadRequest& request) && {
  const auto reader = std::make_shared<const Reader>(std::move(*this), request);
  const Index count = request.count;
  return {.spectrum = reader->pairs(count, count),
          .residuals = Vector::Zero(count),
          .profile = [reader, count](Index rank) { return reader->profile(rank, count); }};
}

void ExactSolver::transfer(Archive& archive, const Update& last) {
  const Vector& diagonal = last.diagonal;
  const Index d = n_features();
  archive.field(held_, d, d);
  for (Matrix* square : {&gram_, &triangle_}) {
    archive.field(*square, d, d);
    archive.check(square->rows() == 0 || square->rows() == d, "a matrix that is not square");
  }
  certificate_.transfer(archive, d);
  archive.field(slow_blocks_);
  if (archive.loading()) {
    // No part can hold more of a feature than its sum of squares. The slack is for rounding and underflow.
    const Vector bound = (2 * diagonal.array() + 1e-20 * diagonal.maxCoeff() + 1e-290).sqrt();
    const auto within = [&](const Matrix& rows) {
      return rows.rows() == 0 || (rows.cwiseAbs().colwise().maxCoeff().array() <= bound.array()).all();
    };
    archive.check(within(held_) && within(triangle_), "rows that exceed the variances");
    archive.check(gram_.size() == 0 ||
                      (gram_.diagonal().minCoeff() >= 0 && within(bound.cwiseInverse().asDiagonal() * gram_)),
                  "a scatter matrix that contradicts the variances");
  }
}

}  // namespace streampca::detail
