#include <numbers>

#include "checks.hpp"

TEST_SUITE_BEGIN("hard_streams");

namespace {

MatrixXd kahan(Index n) {
  MatrixXd upper = MatrixXd::Identity(n, n);
  upper.triangularView<Eigen::StrictlyUpper>().setConstant(-std::cos(1.2));
  for (Index i = 0; i < n; ++i) {
    upper.row(i) *= std::pow(std::sin(1.2), i);
    upper.col(i) *= 1 - 1e-7 * static_cast<double>(i);  // so that pivoting keeps the order
  }
  return stacked(upper, -upper).replicate(10, 1);
}

}  // namespace

TEST_CASE("ill-conditioned data keeps every singular value") {
  Random random(1);
  const VectorXd steep = (VectorXd::LinSpaced(12, 0, -11) * std::log(10.0)).array().exp();
  MatrixXd one_hot = MatrixXd::Zero(3000, 40);
  for (Index i = 0; i < one_hot.rows(); ++i) {
    one_hot(i, random.integer(0, 39)) = 1;
  }
  MatrixXd late_giant = random.normal(3000, 20);
  late_giant.row(2900) *= 1e11;
  MatrixXd constant_columns = random.normal(3000, 20);
  constant_columns.middleCols(4, 3).setConstant(0.1);
  const std::vector<MatrixXd> inputs{random.rows(3000, 30, steep),
                                     kahan(90),
                                     one_hot,
                                     late_giant,
                                     constant_columns,
                                     random.normal(3000, 20).array() + 1e9,
                                     random.rows(3000, 30, steep) * 1e80,
                                     random.rows(3000, 30, steep) * 1e-80,
                                     random.rows(40, 200, steep)};
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const MatrixXd& x = inputs[i];
    for (const bool standardize : {false, true}) {
      const BatchSvd oracle(x, {.standardize = standardize});
      for (const Index k : {Index{3}, Index{12}, x.cols() - 1, x.cols()}) {
        INFO("input ", i, ", k ", k, ", standardize ", standardize);
        check_equals_batch_svd(fit({.n_components = k, .standardize = standardize}, x).model(), oracle);
      }
      check_equals_batch_svd(
          fit({.n_components = x.cols(), .standardize = standardize, .solver = Solver::truncated}, x).model(),
          oracle);
    }
  }
}

TEST_CASE("the truncated solver keeps a steep spectrum at any scale") {
  const VectorXd steep = (VectorXd::LinSpaced(10, 0, -10) * std::log(10.0)).array().exp();
  for (const double scale : {1e-80, 1.0, 1e80}) {
    const MatrixXd x = scale * Random(2).rows(3000, 120, steep, 1e-13);
    check_equals_batch_svd(fit({.n_components = 10, .solver = Solver::truncated}, x).model(), BatchSvd(x));
  }
}

TEST_CASE("with fewer rows than features, a few tiny or null directions keep every singular value") {
  Random random(10);
  for (int trial = 0; trial < 60; ++trial) {
    const Index n = random.integer(3, 40);
    VectorXd sizes = decay(n);
    for (Index i = random.integer(1, n - 1); i < n; ++i) {
      sizes(i) = std::pow(10.0, -3 - 14 * random.uniform());
    }
    const MatrixXd x =
        random.directions(n, n) * sizes.asDiagonal() * random.directions(n, n + random.integer(0, 30));
    check_equals_batch_svd(fit({}, x).model(), BatchSvd(x));
  }
}

TEST_CASE("repeated eigenvalues are all found") {
  VectorXd deviations = decay(200, 1);
  deviations.head(4).setConstant(2);
  Random random(3);
  const MatrixXd half = deviations.asDiagonal() * random.directions(200, 200);
  const MatrixXd x = stacked(half, -half);
  check_equals_batch_svd(fit({.n_components = 6}, x).model(), BatchSvd(x));
}

TEST_CASE("Lanczos finds every copy of an eigenvalue, however many there are") {
  Random random(12);
  const MatrixXd directions = random.directions(700, 700);
  for (const Index copies : {2, 8, 9, 20}) {
    VectorXd deviations = decay(700, 1);
    deviations.segment(1, copies).setConstant(0.7);
    const MatrixXd half = deviations.asDiagonal() * directions;
    const Model model = fit({.n_components = 24}, stacked(half, -half)).model();
    CHECK(distance(model.singular_values(), std::sqrt(2) * deviations.head(24)) < 1e-12);
    CHECK(orthonormality_error(model.components()) < 1e-11);
  }
}

TEST_CASE("a few components of wide, steep or low-rank data, from few rows or many") {
  Random random(13);
  const VectorXd steep = (VectorXd::LinSpaced(14, 0, -13) * std::log(10.0)).array().exp();
  for (const auto& [n, d] : {std::pair<Index, Index>{1300, 300}, {270, 560}}) {
    const MatrixXd directions = random.directions(14, d);
    for (const VectorXd& deviations : {steep, VectorXd(decay(4))}) {
      const MatrixXd x = random.rows(n, directions, deviations);
      check_equals_batch_svd(fit({.n_components = 12}, x).model(), BatchSvd(x));
    }
  }
}

TEST_CASE("a few components of a scatter matrix that falls into equal blocks, at any scale") {
  Random random(8);
  for (int trial = 0; trial < 40; ++trial) {
    const Index size = random.integer(1, 9);
    const Index copies = random.integer(3, 8);
    const MatrixXd part = random.normal(20, size);
    MatrixXd x = MatrixXd::Zero(40 * copies, size * copies);
    for (Index i = 0; i < copies; ++i) {
      x.block(40 * i, size * i, 40, size) = stacked(part, -part);
    }
    x *= std::pow(10.0, random.integer(-80, 80));
    const Index k = random.integer(1, x.cols() / 3);
    check_equals_batch_svd(fit({.n_components = k}, x).model(), BatchSvd(x));
  }
}

TEST_CASE("whole numbers of any size, and values just off them, lose no digits") {
  Random random(9);
  const MatrixXd smooth = random.rows(1700, 140, decay(30), 0.05);
  for (const double size : {3.0, 300.0, 3000.0, 1e4, 3e4, 1e7}) {  // for every chunk length, and for none
    for (const double blur : {0.0, 1e-9}) {
      for (const bool center : {true, false}) {
        CAPTURE(size);
        CAPTURE(blur);
        MatrixXd x = (size * smooth).array().round() + (center ? 10.25 : 0);
        x.bottomRows(1000) += blur * random.normal(1000, 140).cwiseAbs();
        const Options options{.n_components = 20, .center = center};
        const Model model = fit(options, x).model();
        check_equals_batch_svd(model, BatchSvd(x, options));
        // Scaled by e the data is summed in double precision, which is closer to the truth than a Jacobi SVD
        // is.
        const VectorXd in_double =
            fit(options, std::numbers::e * x).model().singular_values() / std::numbers::e;
        CHECK(distance(model.singular_values(), in_double) < 2e-14 * in_double(0));
      }
    }
  }
}

TEST_CASE("the truncated solver follows switches, admits late risers, and says what it missed") {
  Random random(4);
  const MatrixXd basis = random.directions(160, 160);
  const MatrixXd switching = stacked(random.rows(4000, basis, decay(50), 0.01),
                                     random.rows(5000, basis.bottomRows(60), decay(50), 0.01));
  const MatrixXd rising =
      stacked(random.rows(1000, basis, VectorXd::LinSpaced(100, 10, 5), 0.01),
              random.rows(40'000, basis.bottomRows(5), VectorXd::LinSpaced(5, 3, 2), 0.01));
  for (const MatrixXd& x : {switching, rising}) {
    const BatchSvd oracle(x);
    const Model model = fit({.n_components = 5, .solver = Solver::truncated}, x).model();
    CHECK(oracle.excess_residual(model.components()) < 1e-4);
    check_honest(model, oracle);
  }
}

TEST_CASE("a burst of spikes takes its rightful places from directions that were there all along") {
  Random random(5);
  const MatrixXd basis = random.directions(200, 200);
  MatrixXd x = random.rows(15'000, basis, decay(100), 0.5);
  x.middleRows(12'000, 12) += VectorXd::LinSpaced(12, 125, 85).asDiagonal() * basis.bottomRows(12);
  CHECK(BatchSvd(x).excess_residual(
            fit({.n_components = 10, .solver = Solver::truncated}, x).model().components()) < 2e-4);
}

TEST_CASE("a few loud rows, first or last, leave the right components") {
  Random random(11);
  const MatrixXd directions = random.directions(300, 300);
  const MatrixXd usual = random.rows(16'000, directions.topRows(150), decay(150, 0.6), 0.02);
  const MatrixXd first = random.rows(60, directions.bottomRows(60), VectorXd::Constant(60, 11));
  const MatrixXd last = random.rows(90, directions.bottomRows(80), 8 * decay(80, 0.3));
  for (const MatrixXd& x : {stacked(first, usual), stacked(usual, last)}) {
    const BatchSvd oracle(x);
    for (Index k = 9; k <= 14; ++k) {
      const Model model = fit({.n_components = k, .solver = Solver::truncated}, x).model();
      CHECK(oracle.excess_residual(model.components()) < 1e-5);
      check_honest(model, oracle);
    }
  }
}

TEST_CASE("the estimates hold under standardize, decay, small blocks, merges and checkpoints") {
  Random random(6);
  MatrixXd x = random.rows(6000, 100, decay(100), 0.05) * decay(100, 2).asDiagonal();
  x.bottomRows(3000).leftCols(30) *= 3;
  for (Options options : {Options{}, {.standardize = true}, {.half_life = 1000}, {.block_rows = 5}}) {
    options.n_components = 4;
    options.solver = Solver::truncated;
    const BatchSvd oracle(x, options);
    check_honest(fit(options, x).model(), oracle);
    IncrementalPCA merged = fit(options, x.topRows(2500));
    merged.merge(from_bytes(bytes_of(fit(options, x.bottomRows(3500)))));
    check_honest(merged.model(), oracle);
  }
}

TEST_CASE("under standardize the estimates hold after a glitch or a step in most of the sensors") {
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const Index d = random.integer(100, 200);
    const Index group = random.integer(2, 8);
    const Index at = random.integer(1100, 3500);
    MatrixXd x = random.rows(4000, d, 12 * decay(60, 0.2), 1);
    x.leftCols(group) = random.normal(4000, 1).replicate(1, group) + 0.3 * random.normal(4000, group);
    x.block(at, group, seed % 2 == 0 ? 1 : 4000 - at, d - group).array() += std::pow(10.0, 1 + seed % 4);
    const Options options{.n_components = 2, .standardize = true, .solver = Solver::truncated};
    const Model model = model_of(options, x);
    const BatchSvd oracle(x, options);
    const VectorXd shortfall = oracle.singular_values.head(2).cwiseAbs2() / 3999 - model.explained_variance();
    CHECK(shortfall.minCoeff() > -1e-9);
    CHECK(shortfall.maxCoeff() <= 3 * model.missed_variance());
    CHECK(model.component_errors()(1) * model.explained_variance()(1) > 0.25 * oracle.residuals(model)(1));
  }
}

TEST_SUITE_END();

TEST_CASE("the basis is orthonormal after a million one-row merges" * doctest::test_suite("long")) {
  const MatrixXd x = Random(7).rows(10'000, 12, decay(12, 1));
  IncrementalPCA pca({.n_components = 3, .extra_components = 2, .block_rows = 1});
  for (int round = 0; round < 100; ++round) {
    pca.partial_fit(x);
  }
  CHECK(orthonormality_error(pca.model().components()) < 1e-11);
  CHECK(BatchSvd(x).excess_residual(pca.model().components()) < 1e-6);
}
