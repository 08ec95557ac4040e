// Faults that users of other PCA libraries have reported.

#include "checks.hpp"

TEST_SUITE_BEGIN("reported_faults");

TEST_CASE("a first batch with fewer rows than k, and a last batch of one row") {
  const MatrixXd x = widened(Random(1).normal(63, 12));
  for (const Solver solver : both_solvers) {
    IncrementalPCA pca({.n_components = 8, .solver = solver});
    pca.partial_fit(x.topRows(2));
    CHECK(pca.model().n_components() == 2);
    pca.partial_fit(x.middleRows(2, 60));
    pca.partial_fit(x.row(62));
    CHECK(pca.model().is_exact() == (solver == Solver::exact));
    check_equals_batch_svd(pca.model(), BatchSvd(x));
  }
}

TEST_CASE("the first batch does not fix k") {
  CHECK(fit({}, Random(2).normal(4, 3), 2).model().n_components() == 3);
}

TEST_CASE("the noise variance does not depend on the batch size, and is 0 where nothing is left") {
  const MatrixXd x = widened(Random(3).normal(1000, 10));
  const double expected = BatchSvd(x).singular_values.tail(68).squaredNorm() / 999 / 68;
  for (const Solver solver : both_solvers) {
    for (const Index batch : {1000, 100, 10, 2}) {
      CHECK(model_of({.n_components = 2, .solver = solver}, x, batch).noise_variance() ==
            doctest::Approx(expected).epsilon(1e-12));
    }
    const Model full = fit({.n_components = 5, .solver = solver}, x.topLeftCorner(5, 7)).model();
    CHECK(full.noise_variance() == 0);
    CHECK(full.score_samples(x.leftCols(7)).allFinite());
  }
}

TEST_CASE("counts past 2^32 stay right") {
  const MatrixXd x = Random(4).normal(10'000, 9).replicate(1, 3) / std::sqrt(3);
  const VectorXd expected = BatchSvd(x).singular_values.head(3).cwiseAbs2() / 10'000;
  for (const Solver solver : both_solvers) {
    IncrementalPCA pca({.n_components = 3, .solver = solver});
    for (int batch = 0; batch < 100; ++batch) {
      pca.partial_fit(x);
    }
    for (int doubling = 0; doubling < 13; ++doubling) {
      pca.merge(pca);
    }
    CHECK(pca.n_samples_seen() == 8'192'000'000);
    CHECK(pca.model().is_exact() == (solver == Solver::exact));
    CHECK(distance(pca.model().explained_variance(), expected) < 1e-9);
  }
}

TEST_CASE("floats lose nothing to their offset") {
  const Eigen::VectorXf values = (Random(5).normal(1'000'000, 1).array() + 100).cast<float>();
  const auto mean = static_cast<double>(values.cast<long double>().mean());
  for (const Solver solver : both_solvers) {
    IncrementalPCA pair({.n_components = 1, .solver = solver});
    pair.partial_fit(Eigen::Matrix2f{{10001, 10000}, {10000, 10001}});
    CHECK(distance(pair.model().components(), Eigen::RowVector2d(1, -1).normalized()) < 1e-14);
    IncrementalPCA many({.n_components = 1, .solver = solver});
    many.partial_fit(Eigen::MatrixXf(values));
    CHECK(std::abs(many.model().mean()(0) - mean) < 3e-14);
  }
}

TEST_CASE("whitened null directions score 0") {
  for (const double offset : {0.0, 1e7}) {
    const MatrixXd x = Random(6).rows(2000, 40, Eigen::Vector2d(3, 1)).array() + offset;
    for (const Solver solver : both_solvers) {
      const MatrixXd scores =
          model_of({.n_components = 10, .whiten = true, .solver = solver}, x).transform(x);
      CHECK(scores.rightCols(8).isZero(0));
      CHECK(distance(scores.leftCols(2).colwise().squaredNorm() / 1999, Eigen::RowVector2d(1, 1)) < 1e-8);
    }
  }
}

TEST_CASE("one row again and again gives zero variance, and then a right model") {
  MatrixXd x = Random(7).rows(4000, 60, decay(6));
  x.topRows(3000) = x.row(3000).replicate(3000, 1).eval();
  for (const Solver solver : both_solvers) {
    for (const bool standardize : {false, true}) {
      const Options options{.n_components = 4, .standardize = standardize, .whiten = true, .solver = solver};
      IncrementalPCA pca = fit(options, x.topRows(3000));
      CHECK(pca.model().explained_variance().isZero(0));
      CHECK(pca.model().explained_variance_ratio().isZero(0));
      CHECK(pca.model().transform(x).isZero(0));
      CHECK(orthonormality_error(pca.model().components()) < 1e-11);
      pca.partial_fit(x.bottomRows(1000));
      check_equals_batch_svd(pca.model(), BatchSvd(x, options));
    }
  }
}

TEST_CASE("nearly dependent single rows keep the rank and an orthonormal basis") {
  const MatrixXd x = Random(8).rows(100'000, 12, decay(3), 1e-13);
  check_equals_batch_svd(fit({.n_components = 4, .extra_components = 1, .block_rows = 1}, x, 1).model(),
                         BatchSvd(x));
}

TEST_CASE("a weak direction that keeps coming overtakes strong first ones that fill the rank") {
  MatrixXd x = MatrixXd::Zero(40'080, 60);
  x.topLeftCorner(40, 40).diagonal() = VectorXd::LinSpaced(40, 50, 40);
  x.middleRows(40, 40) = -x.topRows(40);
  x.col(59).tail(40'000) = Eigen::Vector2d(1, -1).replicate(20'000, 1);
  for (const Solver solver : both_solvers) {
    CHECK(distance(model_of({.n_components = 1, .solver = solver}, x, 2).components(),
                   Eigen::RowVectorXd::Unit(60, 59)) < (solver == Solver::exact ? 1e-12 : 5e-3));
  }
}

TEST_CASE("aligned_to prevents a sign flip") {
  for (const Solver solver : both_solvers) {
    IncrementalPCA pca({.n_components = 1, .solver = solver});
    pca.partial_fit(Eigen::Matrix2d{{1.01, -1}, {-1.01, 1}});
    const Model before = pca.model();
    pca.partial_fit(Eigen::Matrix2d{{1, -1.03}, {-1, 1.03}});
    CHECK(pca.model().components().row(0).dot(before.components().row(0)) < -0.99);
    CHECK(pca.model().aligned_to(before).components().row(0).dot(before.components().row(0)) > 0.99);
  }
}
