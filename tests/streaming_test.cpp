#include <Eigen/Cholesky>

#include "checks.hpp"

TEST_SUITE_BEGIN("streaming");

namespace {

Options random_options(Random& random, Index d) {
  Options options{.center = random.uniform() < 0.8,
                  .standardize = random.uniform() < 0.4,
                  .whiten = random.uniform() < 0.3};
  if (random.uniform() < 0.8) {
    options.n_components = random.integer(1, std::min<Index>(d, 12));
    options.solver = random.uniform() < 0.5 ? Solver::exact : Solver::truncated;
  }
  if (random.uniform() < 0.3) {
    options.half_life = random.integer(20, 300);
  }
  if (random.uniform() < 0.7) {
    options.block_rows = random.uniform() < 0.2 ? 1 : random.integer(2, 200);
  }
  return options;
}

}  // namespace

TEST_CASE("any shape, options and weights give the batch SVD, or lower bounds where rows were dropped") {
  for (std::uint64_t seed = 0; seed < 150; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const Index d = random.integer(1, 70);
    const Index n = random.integer(1, seed % 3 == 0 ? 10 : 700);
    const MatrixXd x = random.rows(n, d, decay(random.integer(1, d), 6 * random.uniform())).array() + 3;
    const VectorXd weights = seed % 2 == 0 ? VectorXd::Ones(n) : VectorXd(random.normal(n, 1).array().exp());
    const Options options = random_options(random, d);
    IncrementalPCA pca(options);
    pca.partial_fit(x, weights);
    const Model model = pca.model();
    const BatchSvd oracle(x, options, weights);
    CHECK(model.n_components() == std::min(options.n_components.value_or(d), n));
    CHECK((model.is_exact() || options.solver == Solver::truncated));
    if (model.is_exact()) {
      check_equals_batch_svd(model, oracle);
    } else {
      CHECK((model.singular_values() - oracle.singular_values.head(model.n_components())).maxCoeff() <=
            1e-10 * oracle.singular_values(0));
      CHECK(orthonormality_error(model.components()) < 1e-11);
    }
  }
}

TEST_CASE("cuts, reads, copies and checkpoints never change a bit") {
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const Index d = random.integer(2, 90);
    Options options = random_options(random, d);
    options.missing = static_cast<Missing>(seed % 3);
    const Index n = options.block_rows ? 8 * *options.block_rows + 30 : 1500;
    const MatrixXd x =
        random.with_gaps(random.rows(n, d, decay(d), 0.01), options.missing == Missing::reject ? 0 : 0.005);
    const VectorXd weights =
        random.normal(n, 1).array().exp() * (random.normal(n, 1).array() > -1.5).cast<double>();
    IncrementalPCA whole(options);
    whole.partial_fit(x, weights);

    IncrementalPCA pieces = from_bytes(bytes_of(IncrementalPCA(options)));
    for (Index first = 0, count = 0; first < n; first += count) {
      count = std::min(n - first, random.integer(0, n / 5));
      pieces.partial_fit(RowMatrix(x.middleRows(first, count)), weights.segment(first, count));
      if (const double action = random.uniform(); action < 0.4) {
        pieces = from_bytes(bytes_of(pieces));
      } else if (action < 0.6) {
        pieces = IncrementalPCA(pieces);
      } else if (pieces.n_samples_seen() > 0) {
        CHECK(pieces.model().components().allFinite());
      }
    }
    CHECK(same_bits(whole, pieces));
    CHECK(bytes_of(whole) == bytes_of(pieces));
  }
}

TEST_CASE("every type and layout gives the same bits") {
  const MatrixXd x = (Random(1).normal(700, 11) * 20).array().abs().round();
  const IncrementalPCA expected = fit({.n_components = 3}, x);
  const auto check = [&](const auto& batch) {
    IncrementalPCA pca({.n_components = 3});
    pca.partial_fit(batch);
    CHECK(same_bits(pca, expected));
    CHECK(pca.model().transform(batch) == expected.model().transform(x));
  };
  check(RowMatrix(x));
  check(Eigen::Matrix<float, Eigen::Dynamic, 11, Eigen::RowMajor>(x.cast<float>()));
  check(Eigen::ArrayXXi(x.cast<int>()));
  check(x.cast<std::uint8_t>().eval());
  check(x.cast<long double>().eval());
  check(0.5 * (x + x));
  check(x * MatrixXd::Identity(11, 11));
  check(MatrixXd(x.transpose()).transpose());
  RowMatrix spread = RowMatrix::Constant(1400, 33, std::nan(""));
  spread(Eigen::seqN(0, 700, 2), Eigen::seqN(0, 11, 3)) = x;
  check(Eigen::Map<const RowMatrix, 0, Eigen::Stride<66, 3>>(spread.data(), 700, 11));
  check(spread(Eigen::seqN(0, 700, 2), Eigen::seqN(0, 11, 3)));
  check(x.colwise().reverse().eval()(Eigen::seqN(699, 700, -1), Eigen::seqN(0, 11)));
  check(x.transpose().eval().reshaped<Eigen::RowMajor>(11, 700).transpose());
}

TEST_CASE("a long row-major batch is transformed and checked like any other, whatever its mean") {
  for (const double offset : {3.0, 1e9}) {
    RowMatrix x = Random(6).rows(600, 200, decay(50), 0.01).array() + offset;
    const Model fitted = fit({.n_components = 5}, x).model();
    const Model model = fitted.aligned_to(fit({.n_components = 5}, x.topRows(9)).model());
    const MatrixXd expected = (x.rowwise() - model.mean().transpose()) * model.components().transpose();
    CHECK(distance(model.transform(x), expected) < 1e-12);
    for (const double bad : {std::nan(""), 2e100}) {
      x(599, 7) = bad;
      CHECK_THROWS_WITH_AS((void)model.transform(x), Contains("row 599, column 7"), InvalidInput);
    }
  }
}

TEST_CASE("a column vector is one row where that is unambiguous") {
  const MatrixXd x = Random(2).normal(40, 5);
  IncrementalPCA pca({.n_components = 2});
  for (Index i = 0; i < x.rows(); ++i) {
    const VectorXd row = x.row(i);
    i % 2 == 0 ? pca.partial_fit(row) : pca.partial_fit(1.0 * row);
  }
  CHECK(same_bits(pca, fit({.n_components = 2}, x)));
  Eigen::Vector2f scores;
  pca.model().transform_into(VectorXd(x.row(3)), scores);
  CHECK(distance(scores.cast<double>().transpose(), pca.model().transform(x.row(3))) < 1e-6);
  CHECK_THROWS_WITH_AS(IncrementalPCA().partial_fit(VectorXd::Ones(5)), Contains("could be one row"),
                       InvalidInput);
}

TEST_CASE("bad input is named, and changes nothing") {
  const MatrixXd x = Random(3).normal(5000, 40);
  for (const Solver solver : both_solvers) {
    IncrementalPCA pca = fit({.n_components = 3, .solver = solver}, x.topRows(1100));
    const std::string before = bytes_of(pca);
    for (const auto& [value, text] : {std::pair{std::nan(""), "row 4999, column 7 is NaN"},
                                      {1e200, "row 4999, column 7 is 1e+200"},
                                      {-HUGE_VAL, "is -inf"}}) {
      RowMatrix bad = x;
      bad(4999, 7) = value;
      CHECK_THROWS_WITH_AS(pca.partial_fit(bad), Contains(text), InvalidInput);
      CHECK_THROWS_WITH_AS((void)pca.model().transform(bad), Contains(text), InvalidInput);
    }
    for (const double weight : {-1.0, 1e-40, 1e40, std::nan("")}) {
      VectorXd weights = VectorXd::Ones(5000);
      weights(4000) = weight;
      CHECK_THROWS_WITH_AS(pca.partial_fit(x, weights), Contains("weight of row 4000"), InvalidInput);
    }
    CHECK_THROWS_WITH_AS(pca.partial_fit(x, VectorXd::Ones(3)), Contains("3 weights for 5000 rows"),
                         InvalidInput);
    CHECK_THROWS_WITH_AS(pca.partial_fit(x.leftCols(39)), Contains("39 columns, but the model expects 40"),
                         InvalidInput);
    CHECK(bytes_of(pca) == before);
    pca.partial_fit(x.bottomRows(3900));
    CHECK(same_bits(pca, fit(pca.options(), x)));
  }
}

TEST_CASE("a refused first batch does not fix d, and bad options are refused") {
  IncrementalPCA pca({.n_components = 4});
  CHECK_THROWS_WITH_AS(pca.partial_fit(MatrixXd::Ones(9, 3)), Contains("only 3 features"), InvalidInput);
  CHECK_THROWS_AS(pca.partial_fit(MatrixXd::Constant(9, 5, 1e200)), InvalidInput);
  CHECK_THROWS_WITH_AS((void)pca.model(), Contains("no rows"), InvalidInput);
  CHECK(pca.n_features() == 0);
  for (const Options& options : {Options{.n_components = 0},
                                 {.variance_fraction = 1.5},
                                 {.solver = Solver::truncated},
                                 {.half_life = 0},
                                 {.extra_components = -1},
                                 {.block_rows = 0}}) {
    CHECK_THROWS_AS(IncrementalPCA{options}, InvalidInput);
  }
}

TEST_CASE("a whole-number weight equals repeating the row") {
  const MatrixXd x = Random(4).normal(30, 4);
  VectorXd weights(30);
  IncrementalPCA repeated;
  for (Index i = 0; i < 30; ++i) {
    weights(i) = static_cast<double>(i % 4);
    repeated.partial_fit(x.row(i).replicate(i % 4, 1));
  }
  IncrementalPCA weighted;
  weighted.partial_fit(x, weights.transpose());
  CHECK(weighted.n_samples_seen() == 22);
  CHECK(distance(weighted.model().explained_variance(), repeated.model().explained_variance()) < 1e-13);
}

TEST_CASE("decay equals the weighted batch SVD after 10,000 half-lives") {
  Random random(5);
  const MatrixXd x =
      stacked(1e6 * random.normal(50'000, 6), random.rows(50'000, 6, decay(6, 12))).replicate(1, 5);
  for (const Solver solver : both_solvers) {
    const Options options{.n_components = 6, .solver = solver, .half_life = 10};
    check_equals_batch_svd(model_of(options, x), BatchSvd(x, options));
  }
}

TEST_CASE("score_samples is the Gaussian log-density in the input's units") {
  const MatrixXd x = bundled("wine");
  const Model model = fit({.n_components = 6, .standardize = true}, x).model().truncated(3);
  const VectorXd signal = model.explained_variance().array() - model.noise_variance();
  MatrixXd covariance = model.components().transpose() * signal.asDiagonal() * model.components();
  covariance.diagonal().array() += model.noise_variance();
  covariance = model.scale().asDiagonal() * covariance * model.scale().asDiagonal();
  const VectorXd deviation = x.row(5).transpose() - model.mean();
  const auto log_density = [&](Index first) {
    const Eigen::LDLT<MatrixXd> factor(covariance.bottomRightCorner(13 - first, 13 - first));
    const VectorXd seen = deviation.tail(13 - first);
    return -0.5 * (seen.dot(factor.solve(seen)) + (2 * M_PI * factor.vectorD()).array().log().sum());
  };
  CHECK(model.score_samples(x)(5) == doctest::Approx(log_density(0)).epsilon(1e-10));

  MatrixXd gappy = x.row(5);
  gappy.leftCols(2).setConstant(std::nan(""));
  const Model tolerant =
      fit({.n_components = 3, .standardize = true, .missing = Missing::skip_row}, x).model();
  CHECK(tolerant.score_samples(gappy)(0) == doctest::Approx(log_density(2)).epsilon(1e-10));
}

TEST_CASE("an observer sees the estimator as it was, and can cancel up to the last moment") {
  const RowMatrix x = Random(7).normal(1500, 20);
  for (const Index count : {3, 1400}) {
    IncrementalPCA pca = fit({.n_components = 2}, x.topRows(100));
    const struct Watch {
      const IncrementalPCA& pca;
      std::string before;
      Index rows;
    } watch{pca, bytes_of(pca), count};
    MatrixView view = MatrixView::row_major(x.row(100).data(), count, 20);
    view.observer = &watch;
    view.before_read = [](const void* observer, Index first) {
      const auto& own = *static_cast<const Watch*>(observer);
      CHECK(bytes_of(own.pca) == own.before);
      if (first == own.rows) {
        throw std::out_of_range("cancelled");
      }
    };
    CHECK_THROWS_AS(pca.partial_fit(view), std::out_of_range);
    CHECK(bytes_of(pca) == watch.before);
  }
}

TEST_CASE("the default is exact up to 4096 features, or 16 k") {
  const MatrixXd x = Random(8).normal(60, 4097);
  CHECK(fit({.n_components = 2}, x.leftCols(4096)).model().is_exact());
  CHECK_FALSE(fit({.n_components = 2}, x).model().is_exact());
}
