#include "summary/truncated/loss.hpp"

#include <algorithm>
#include <cmath>

#include "linalg/backend.hpp"
#include "linalg/products.hpp"

namespace streampca::detail {
namespace {

constexpr double tests_count = n_test_vectors;

}  // namespace

Loss Loss::none(const Features& features) {
  const Index d = features.size();
  Loss loss{features,        Vector::Ones(d), Vector::Zero(d), shared(Matrix::Zero(n_test_vectors, d)),
            Vector::Ones(d), nullptr};
  loss.make_tests();
  return loss;
}

void Loss::make_tests() {
  tests =
      std::make_shared<const Matrix>(Matrix::NullaryExpr(n_test_vectors, tilt.size(), [&](Index i, Index j) {
        return tilt(j) * random_value(0x5EED0F5CE7C4U, i * features.total() + features[j]);
      }));
}

void Loss::widen(const Features& wider) {
  scale = features.spread(std::move(scale), wider, 1);
  dropped = features.spread(std::move(dropped), wider);
  sketch = shared(features.spread(*sketch, wider));
  tilt = features.spread(std::move(tilt), wider, 1);
  features = wider;
  make_tests();
}

void Loss::decay(double factor) {
  sketch = shared(factor * *sketch);
  dropped *= factor;
}

void Loss::rescale(const Vector& new_scale) {
  if (new_scale == scale) {
    return;
  }
  // E becomes G E G, and (Omega T G^-1) (G E G) = sketch G. A feature with no loss has no row of E to weigh.
  const auto lossy = (dropped.array() > 0).eval();
  const Vector gain = lossy.select(scale.cwiseQuotient(new_scale), 0.0).cwiseMin(1e50).cwiseMax(1e-50);
  scale = new_scale;
  dropped = dropped.cwiseProduct(gain).cwiseProduct(gain);
  tilt = tilt.cwiseQuotient(gain);
  const auto matters = dropped.array() > 1e-4 * dropped.maxCoeff();
  if (!matters.any()) {
    *this = none(features);
    scale = new_scale;
    return;
  }
  // Row i of E counts T_i times in every estimate, so no T_i that matters may be much below 1.
  constexpr double widest_spread = 2;
  const double least = matters.select(tilt, HUGE_VAL).minCoeff();
  const double spread = lossy.select(tilt, 0.0).maxCoeff() / least;
  // Starting again from T = 1 fixes the past's weights for good, and repeated discounts would multiply.
  const bool restarts = spread > widest_spread || lossy.select(tilt, HUGE_VAL).minCoeff() < 0.75 * least;
  const double unit = 1 / (least * (restarts ? 1 : std::sqrt(spread)));
  Matrix moved = sketch->array().rowwise() * (unit * gain).array();
  tilt = lossy.select(unit * tilt, 1.0);
  if (restarts) {
    // The past stays overweighted, but only as far as |E e_j|^2 <= E_jj trace(E) allows.
    const Vector most = (2 * tests_count * dropped).cwiseSqrt() * std::sqrt(dropped.sum());
    const Vector found = moved.colwise().stableNorm();
    moved.array().rowwise() *=
        (found.array() > most.array()).select(most.cwiseQuotient(found), 1.0).array().eval();
    tilt.setOnes();
  }
  sketch = shared(std::move(moved));
  make_tests();
}

void Loss::add_rows(const ConstMatrixRef& rows) {
  add_squares(dropped, Vector::Ones(rows.rows()), rows);
  add_to_sketch(inner_products(rows, *tests).transpose(), rows);
}

void Loss::add_to_sketch(const ConstMatrixRef& coefficients, const ConstMatrixRef& rows) {
  if (rows.rows() == 0) {
    return;
  }
  Matrix sum(sketch->rows(), sketch->cols());
  for (Index i = 0; i < sum.rows(); ++i) {  // the first row rides on the copy, and is often the only one
    sum.row(i) = sketch->row(i) + coefficients(i, 0) * rows.row(0);
  }
  if (const Index rest = rows.rows() - 1; rest > 0) {
    add_product(sum, coefficients.rightCols(rest), rows.bottomRows(rest));
  }
  sketch = shared(std::move(sum));
}

double sketched_norm(const Matrix& sketch, double bound) {
  // |Omega x|^2 estimates |x|^2 once for each test vector.
  if (!(bound > 1e-290)) {
    return 0;
  }
  return bound *
         std::sqrt(std::clamp(dense_eigenvalues(gram(sketch * (1 / bound)))(0) / tests_count, 0.0, 1.0));
}

double Loss::norm() const { return sketched_norm(*sketch, dropped.sum()); }

Loss joined(Loss a, Loss b, const Vector& scale) {
  a.rescale(scale);
  b.rescale(scale);
  a.sketch = shared(*a.sketch + *b.sketch);
  a.dropped += b.dropped;
  return a;
}

std::array<double, 3> estimated_tail(double sum, double squares, Index size) {
  if (size <= 0 || !(sum > 1e-100)) {
    return {};
  }
  const double second = std::clamp(squares, sum * sum / static_cast<double>(size), sum * sum);
  return {sum, second, second * second / sum};
}

void add_loss(Readout& readout, Loss loss, const Totals& totals) {
  loss.rescale(totals.scale);
  readout.exact = false;
  readout.unexplained += loss.dropped;
  readout.errors = [errors =
                        Errors{inner_products(*loss.sketch, readout.spectrum.vectors).colwise().stableNorm() /
                                   std::sqrt(tests_count),
                               loss.norm()}] { return errors; };
  const double unit = totals.trace() > 1e-290 ? 1 / totals.trace() : 0;
  readout.profile = [kept = std::move(readout.profile), sum = unit * loss.dropped.sum(),
                     squares = (unit * *loss.sketch).squaredNorm() / tests_count](Index rank) {
    // The two tails are taken to lie in much the same directions.
    Profile profile = kept(rank);
    const double root = std::sqrt(profile.tail[1]) + std::sqrt(squares);
    const Matrix& directions = profile.shares.vectors;
    profile.tail = estimated_tail(profile.tail[0] + sum, root * root, directions.cols() - directions.rows());
    return profile;
  };
}

}  // namespace streampca::detail
