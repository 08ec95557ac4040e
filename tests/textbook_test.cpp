#include "checks.hpp"

TEST_SUITE_BEGIN("textbook");

TEST_CASE("Iris has the known ratios, centred or not") {
  for (const Solver solver : both_solvers) {
    const Model centred = model_of({.n_components = 2, .solver = solver}, widened(bundled("iris")), 7);
    CHECK(distance(centred.explained_variance_ratio(), Eigen::Vector2d(0.92461872, 0.05306648)) < 1e-8);
    const Model raw =
        model_of({.n_components = 2, .center = false, .solver = solver}, widened(bundled("iris")), 7);
    CHECK(distance(raw.explained_variance_ratio(), Eigen::Vector2d(0.96530298, 0.03306895)) < 1e-8);
  }
}

TEST_CASE("standardised Wine has the batch SVD's scores for every k") {
  const MatrixXd x = widened(bundled("wine"));  // five copies
  const BatchSvd oracle(x, {.standardize = true});
  const MatrixXd scaled = (x.rowwise() - oracle.mean.transpose()) * oracle.scale.cwiseInverse().asDiagonal();
  const Eigen::Vector3d first(4.73243698, 2.51108093, 1.45424187);
  for (const Solver solver : both_solvers) {
    for (Index k = 1; k <= 13; ++k) {
      const Model model = model_of({.n_components = k, .standardize = true, .solver = solver}, x, 10);
      const Index known = std::min<Index>(k, 3);
      CHECK(distance(model.explained_variance().head(known) / 5, first.head(known)) < 1e-8);
      CHECK(distance(model.transform(x).cwiseAbs(),
                     (scaled * oracle.components.topRows(k).transpose()).cwiseAbs()) < 1e-9);
    }
  }
}

TEST_CASE("Digits need 29 components for 95%, and have the known reconstruction errors") {
  const MatrixXd x = bundled("digits");
  CHECK(fit({.variance_fraction = 0.95}, x).model().n_components() == 29);
  CHECK(fit({.n_components = 50, .variance_fraction = 0.95, .solver = Solver::truncated}, x)
            .model()
            .n_components() == 29);
  CHECK(fit({.n_components = 12, .variance_fraction = 0.95}, x).model().n_components() == 12);
  for (const auto& [k, error] : {std::pair{2, 13.4210122},
                                 {5, 8.5424476},
                                 {10, 4.9142964},
                                 {20, 1.9842587},
                                 {40, 0.2214713},
                                 {64, 0.0}}) {
    for (const Solver solver : both_solvers) {
      const Model model = fit({.n_components = k, .solver = solver}, x).model();
      const double tolerance = 1e-7 + (model.is_exact() ? 0 : 1e-3 * error);
      CHECK(std::abs((model.inverse_transform(model.transform(x)) - x).cwiseAbs2().mean() - error) <
            tolerance);
      CHECK(std::abs(model.reconstruction_error(x).mean() / 64 - error) < tolerance);
      CHECK(std::abs(model.training_errors()(k - 1) - error) < tolerance);
    }
  }
}

TEST_CASE("a fraction that needs every component returns them all") {
  for (const double fraction : {0.9999, 1.0}) {
    CHECK(fit({.variance_fraction = fraction}, bundled("iris")).model().n_components() == 4);
  }
}

TEST_CASE("new rows are centred on the training mean, and the largest entry of a component is positive") {
  const MatrixXd x = bundled("iris");
  const Model model = fit({.n_components = 3}, x.topRows(100)).model();
  const MatrixXd expected =
      (x.bottomRows(50).rowwise() - x.topRows(100).colwise().mean()) * model.components().transpose();
  CHECK(distance(model.transform(x.bottomRows(50)), expected) < 1e-12);
  const MatrixXd components = model.components();
  CHECK(components.rowwise().maxCoeff() == components.cwiseAbs().rowwise().maxCoeff());
}

TEST_SUITE_END();

TEST_CASE("Fashion-MNIST has the known ratios, whole, truncated and in shards" *
          doctest::test_suite("fashion")) {
  const MatrixXd x = fashion_mnist();
  REQUIRE(x.rows() == 60'000);
  const BatchSvd oracle(x);
  const Model exact = fit({.n_components = 50}, x).model();
  check_equals_batch_svd(exact, oracle);
  CHECK(distance(exact.explained_variance_ratio().head(3),
                 Eigen::Vector3d(0.29039228, 0.17755310, 0.06019222)) < 1e-8);
  CHECK(std::abs(exact.explained_variance_ratio().sum() - 0.86269170) < 1e-8);

  const Options truncating{.n_components = 50, .solver = Solver::truncated};
  const double one_stream = oracle.excess_residual(fit(truncating, x).model().components());
  CHECK(one_stream <= 1e-4);

  std::vector<IncrementalPCA> shards;
  IncrementalPCA chain(truncating);
  for (Index i = 7; i >= 0; --i) {
    chain.merge(shards.emplace_back(fit(truncating, x.middleRows(7500 * i, 7500))));
  }
  for (std::size_t step = 1; step < 8; step *= 2) {
    for (std::size_t i = 0; i < 8; i += 2 * step) {
      shards[i].merge(shards[i + step]);
    }
  }
  CHECK(oracle.excess_residual(chain.model().components()) <= 2 * one_stream);
  CHECK(oracle.excess_residual(shards[0].model().components()) <= 2 * one_stream);
}
