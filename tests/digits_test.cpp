// Figures that a subtraction or a division would leave without a right digit.

#include "checks.hpp"

TEST_SUITE_BEGIN("digits");

TEST_CASE("a feature that varies only by rounding has scale 1, and a tiny one is still scaled") {
  MatrixXd x = Random(1).normal(900, 4);
  x.col(1) *= 1e-30;
  for (Index i = 0; i < x.rows(); ++i) {
    x(i, 2) = i % 3 == 0 ? 0.3 : 0.1 + 0.2;
    x(i, 3) = i % 2 == 0 ? 1e20 : std::nextafter(1e20, 0);
  }
  const Model model = fit({.standardize = true}, x).model();
  CHECK(model.scale()(1) / 1e-30 == doctest::Approx(1).epsilon(0.1));
  CHECK(model.scale()(2) == 1);
  CHECK(model.total_variance() == doctest::Approx(2 * 900.0 / 899).epsilon(1e-7));

  Eigen::MatrixXf floats = x.leftCols(3).cast<float>();
  floats.col(2).head(400).setConstant(std::nextafter(0.3F, 1.0F));
  IncrementalPCA single({.standardize = true});
  single.partial_fit(floats);
  CHECK(single.model().scale()(2) == 1);
}

TEST_CASE("what one huge direction leaves keeps its digits") {
  Random random(2);
  for (const Index n : {12, 3000}) {
    const MatrixXd unit = random.normal(n, 40);
    for (const double size : {1e5, 1e8, 1e9}) {
      MatrixXd along_an_axis = unit;
      along_an_axis.col(2) *= size;
      for (const MatrixXd& x : {along_an_axis, MatrixXd(along_an_axis * random.directions(40, 40))}) {
        const BatchSvd oracle(x);
        const double rest = oracle.singular_values.tail(std::min<Index>(n, 40) - 1).squaredNorm();
        for (const Solver solver : both_solvers) {
          INFO("n ", n, ", size ", size, ", solver ", name_of(solver));
          const Model one = fit({.n_components = 1, .solver = solver}, x).model();
          const Model three = fit({.n_components = 3, .solver = solver}, x).model();
          for (const Model& model : {one, three.truncated(1)}) {
            const auto others = static_cast<double>(std::min<Index>(n, 40) - 1);
            CHECK(model.noise_variance() == doctest::Approx(rest / oracle.divisor / others).epsilon(1e-5));
            CHECK(model.training_errors()(0) ==
                  doctest::Approx(rest / 40 / static_cast<double>(n)).epsilon(1e-5));
            CHECK(std::abs(model.score_samples(x).mean() + std::log(size) + 57) < 30);
          }
          CHECK(one.missed_variance() < 4);
          CHECK(Monitor(one).spe_limit() == doctest::Approx(65).epsilon(0.3));
        }
      }
    }
  }
}

TEST_CASE("under standardize, the errors in the input's units keep theirs too") {
  MatrixXd x = Random(3).normal(800, 6);
  x.col(0) *= 1e9;
  x.col(1) = x.col(0);
  const Model model = fit({.n_components = 5, .standardize = true}, x).model();
  CHECK(model.training_errors()(4) < 1e-6);
}

TEST_CASE("the density of a row holds with a gap in the huge feature") {
  MatrixXd x = Random(4).normal(3000, 6);
  const Model without = fit({.n_components = 1}, x.rightCols(5)).model();
  x.col(0) *= 1e9;
  const Model model = fit({.n_components = 1, .missing = Missing::skip_row}, x).model();
  x.col(0).setConstant(std::nan(""));
  CHECK(model.score_samples(x).mean() ==
        doctest::Approx(without.score_samples(x.rightCols(5)).mean()).epsilon(1e-2));
}

TEST_CASE("whitening does not blow up the rounding of floats") {
  const Eigen::MatrixXf x = (Random(5).rows(2000, 10, Eigen::Vector2d(3, 1)).array() + 5).cast<float>();
  IncrementalPCA pca({.n_components = 4, .whiten = true});
  pca.partial_fit(x);
  const MatrixXd scores = pca.model().transform(x);
  CHECK(scores.rightCols(2).isZero(0));
  CHECK(distance(scores.leftCols(2).colwise().squaredNorm() / 1999, Eigen::RowVector2d(1, 1)) < 1e-6);
}
