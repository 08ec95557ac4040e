// Every target that this processor can run, against the portable one and against plain Eigen.

#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include <doctest/doctest.h>
#include <hwy/targets.h>

#include <optional>

#include "kernels/gaps.hpp"
#include "kernels/multiply.hpp"
#include "kernels/norms.hpp"
#include "kernels/sweep.hpp"
#include "linalg/products.hpp"
#include "rows/dense_block.hpp"
#include "rows/sparse_block.hpp"

namespace {

using namespace streampca;          // NOLINT(google-build-using-namespace)
using namespace streampca::detail;  // NOLINT(google-build-using-namespace)

Matrix random_matrix(Index rows, Index cols) {
  static std::uint64_t seed = 0;
  Matrix x(rows, cols);
  fill_random(x, ++seed << 32U);
  return x;
}

/// Each target's result is within `tolerance` of the truth, and within rounding of the portable target's.
template <class Compute>
void check_targets(const Matrix& truth, double tolerance, double rounding, Compute compute) {
  const double size = std::max(truth.lpNorm<Eigen::Infinity>(), 1.0);
  const std::vector<std::int64_t> targets = hwy::SupportedAndGeneratedTargets();
  std::optional<Matrix> portable;
  for (auto target = targets.rbegin(); target != targets.rend(); ++target) {
    hwy::SetSupportedTargetsForTest(*target);
    hwy::GetChosenTarget().Update(*target);
    REQUIRE(std::string(kernels::target_name()) == hwy::TargetName(*target));
    INFO(std::string(kernels::target_name()), ", ", truth.rows(), " x ", truth.cols());
    const Matrix result = compute();
    portable = portable.value_or(result);
    REQUIRE(((result - truth).array().abs() <= tolerance * size).all());
    REQUIRE(((result - *portable).array().abs() <= rounding * size).all());
  }
  hwy::SetSupportedTargetsForTest(0);
}

Matrix lower_of(const Triangle& triangle) { return triangle.square().triangularView<Eigen::Lower>(); }

template <class Rows>
Matrix scatter_of(const Rows& x, const Vector& centre, const RoundingTest& allows = nullptr) {
  Triangle sum;
  const DenseBlock z(raw(x), Vector::Ones(x.rows()), centre, Vector::Zero(x.cols()),
                     column_energy(x.template cast<double>().rowwise() - centre));
  z.add_scatter_to(sum, allows, 1);
  const Triangle shared = sum;  // so that the second is written out of place
  z.add_scatter_to(sum, allows, 2);
  return lower_of(sum) - lower_of(shared);
}

Matrix true_scatter(const Matrix& x, const Vector& centre) {
  const Matrix z = x.rowwise() - centre;
  return Matrix(z.transpose() * z).triangularView<Eigen::Lower>();
}

}  // namespace

TEST_CASE("products of any shape and orientation") {
  for (const auto& [m, n, k] : std::vector<std::array<Index, 3>>{{1, 1, 1},
                                                                 {1, 53, 70},
                                                                 {3, 5, 0},
                                                                 {7, 1, 9},
                                                                 {9, 25, 3},
                                                                 {6, 5, 1301},
                                                                 {19, 8, 600},
                                                                 {17, 200, 300},
                                                                 {210, 49, 520},
                                                                 {40, 41, 2100}}) {
    const Matrix a = random_matrix(m, k);
    const Matrix b = random_matrix(k, n);
    const Matrix a_turned = a.transpose();
    const Matrix b_turned = b.transpose();
    const Matrix truth = a * b;
    check_targets(truth, 1e-14, 1e-14, [&] { return product(a, b); });
    check_targets(truth, 1e-14, 1e-14, [&] { return inner_products(a, b_turned); });
    check_targets(truth, 1e-14, 1e-14, [&] { return product(a_turned, Op::transposed, b, Op::plain); });
    check_targets(Matrix(a * a_turned).triangularView<Eigen::Lower>(), 1e-14, 1e-14, [&] { return gram(a); });
    check_targets(Matrix::Zero(m, n), 1e-12, 1e-12, [&] {
      Matrix out = truth;
      add_product(out, a, b, -1);
      return out;
    });
    check_targets(truth, 1e-5, 1e-5, [&] {
      FloatMatrix out(truth.rows(), truth.cols());
      multiply(out, FloatMatrix(a.cast<float>()), Op::plain, FloatMatrix(b.cast<float>()), Op::plain);
      return Matrix(out.cast<double>());
    });
  }
}

TEST_CASE("scatter matrices in double, in whole numbers and rounded, and products with them") {
  for (const auto& [n, d] :
       std::vector<std::array<Index, 2>>{{1, 1}, {5, 17}, {81, 80}, {601, 97}, {140, 211}}) {
    const FloatMatrix floats = random_matrix(n, d).cast<float>();
    const Matrix x = floats.cast<double>();
    const Vector centre = random_matrix(1, d);
    const Matrix truth = true_scatter(x, centre);
    check_targets(truth, 1e-14, 1e-14, [&] { return scatter_of(floats, centre); });
    for (const int refusals : {0, 1, 3, 5}) {
      check_targets(truth, 1e-4, 1e-6, [&] {
        return scatter_of(
            x, centre, [&, asked = 0](const Rounding& /*rounding*/) mutable { return ++asked > refusals; });
      });
    }
    // Up to the largest that the integers can hold.
    for (const double size : {100.0, 2000.0, 4500.0}) {
      const Matrix whole = (size * x).array().round();
      check_targets(true_scatter(whole, centre), 1e-14, 1e-14, [&] { return scatter_of(whole, centre); });
    }
    const Triangle triangle =
        Triangle::from_rows(d, [&](Index i, auto row) { row = truth.row(i).head(i + 1); });
    const Matrix vectors = random_matrix(11, d);
    check_targets(vectors * symmetric(truth), 1e-14, 1e-14, [&] { return triangle.times(vectors); });
  }
}

TEST_CASE("sweeps sum, centre and notice a bad value in any column") {
  for (const Index d : {1, 7, 8, 35}) {
    Matrix x = random_matrix(19, d);
    const Vector weights = random_matrix(1, 19).cwiseAbs();
    const Vector pivot = random_matrix(1, d);
    const Matrix deviations = x.rowwise() - pivot;
    const auto sums = [&] {
      Matrix out = Matrix::Zero(2, d);
      const bool ordinary =
          kernels::add_column_sums(raw(x), weights.data(), pivot.data(), &out(0, 0), &out(1, 0));
      return ordinary ? out : Matrix::Zero(2, d);
    };
    check_targets((Matrix(2, d) << weights * deviations, weights * deviations.cwiseAbs2()).finished(), 1e-14,
                  1e-14, sums);
    check_targets(weights.asDiagonal() * deviations, 1e-15, 0,
                  [&] { return DenseBlock(raw(x), weights, pivot, Vector::Zero(d), pivot).dense(); });
    for (const auto& [bad, kind] : {std::pair{std::nan(""), 1.0}, {-2e100, 2.0}, {HUGE_VAL, 2.0}}) {
      x(18, d - 1) = bad;
      check_targets(Matrix::Zero(2, d), 0, 0, sums);
      check_targets(Matrix::Constant(1, 1, kind), 0, 0,
                    [&] { return Matrix::Constant(1, 1, static_cast<double>(kernels::inspect(raw(x)))); });
    }
  }
}

TEST_CASE("squares and extremes of rows of any length") {
  for (const Index d : {1, 7, 16, 2100}) {
    const Matrix x = random_matrix(3, d);
    check_targets(x.rowwise().squaredNorm().transpose(), 1e-14, 1e-14, [&] { return Matrix(row_energy(x)); });
    check_targets(x.colwise().squaredNorm(), 1e-14, 1e-14, [&] { return Matrix(column_energy(x)); });
    check_targets(Vector{{std::min(x.minCoeff(), 0.0), std::max(x.maxCoeff(), 0.0)}}, 0, 0, [&] {
      const auto [lowest, highest] = kernels::extremes_of(x.data(), x.size());
      return Matrix{{lowest, highest}};
    });
  }
}

TEST_CASE("gaps are found at any place, and their rows are multiplied both ways") {
  const Indices places{0, 7, 8, 63, 64, 65, 130, 132};
  Vector row = random_matrix(1, 133);
  row(places).setConstant(std::nan(""));
  const Matrix loadings = random_matrix(133, 24);
  const Matrix vectors = random_matrix(2, 24);
  const Matrix h = loadings(places, every);
  Matrix truth(2, 32);
  truth << vectors * h.transpose() * h, (vectors.row(0) * h.transpose()).replicate(2, 1);
  check_targets(truth, 1e-14, 1e-14, [&] {
    Indices found(133);
    found.resize(static_cast<std::size_t>(kernels::find_gaps(row.data(), 133, found.data())));
    REQUIRE(found == places);
    Matrix images(2, 24);
    Vector values(8);
    kernels::multiply_both_ways({loadings.data(), 24, found.data(), 8}, vectors.data(), images.data(),
                                values.data());
    return Matrix((Matrix(2, 32) << images, values.replicate(2, 1)).finished());
  });
}

TEST_CASE("sparse products of any width, in both precisions") {
  const Matrix x = random_matrix(900, 37).unaryExpr([](double value) { return value > 1 ? value : 0; });
  SparseStore store(37);
  for (const auto row : x.rowwise()) {
    const Indices places = where(row.array() != 0);
    const SparseStore::Room room = store.room_for(37);
    for (Index i = 0; const Index place : places) {
      room.columns[i] = static_cast<std::int32_t>(place);
      room.values[i++] = row(place);
    }
    store.close_row(std::ssize(places));
  }
  const Vector roots = random_matrix(1, 900).array().abs() + 0.1;
  const Vector centre = 0.2 * random_matrix(1, 37);
  const Matrix z = roots.asDiagonal() * (x.rowwise() - centre);
  const SparseBlock block(store.rows(), roots, centre, Vector::Zero(37), column_energy(z));
  for (const Index width : {1, 16, 20, 43, 70}) {
    const Matrix vectors = random_matrix(width, 37);
    const Matrix scores = vectors * z.transpose();
    for (const auto& [digits, error] : {std::pair(Digits::full, 1e-13), std::pair(Digits::single, 1e-5)}) {
      check_targets(scores, error, error, [&, digits = digits] { return block.scores(vectors, digits); });
      check_targets(scores * z, error, error,
                    [&, digits = digits] { return block.times_scatter(vectors, digits); });
      check_targets(scores * z, error, error, [&, digits = digits] {
        Matrix out(width, 37);
        block.combine(out, scores, digits);
        return out;
      });
    }
  }
}
