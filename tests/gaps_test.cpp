#include "checks.hpp"

TEST_SUITE_BEGIN("gaps");

namespace {

constexpr double degree = M_PI / 180;

MatrixXd rank_ten(Random& random, Index n) {
  return random.rows(n, 100, VectorXd::LinSpaced(10, 5, 2), 0.5).array() + 50;
}

void check_close(const Model& model, const Model& complete) {
  CHECK_FALSE(model.is_exact());
  CHECK(distance(model.explained_variance().cwiseQuotient(complete.explained_variance()),
                 VectorXd::Ones(10)) < 0.02);
  CHECK(std::abs(model.noise_variance() / complete.noise_variance() - 1) < 0.03);
  CHECK(subspace_distance(model.components(), complete.components()) < std::sin(1.5 * degree));
  CHECK(distance(model.mean(), complete.mean()) < 0.05);
}

}  // namespace

TEST_CASE("skip_row equals leaving the rows out") {
  Random random(1);
  const MatrixXd x = random.with_gaps(random.normal(2000, 6), 0.05);
  const Options options{.half_life = 500, .missing = Missing::skip_row};
  IncrementalPCA expected(options);
  for (const auto row : x.rowwise()) {
    if (!row.hasNaN()) {
      expected.partial_fit(row);
    }
  }
  CHECK(same_bits(fit(options, x), expected));
  CHECK(expected.model().is_exact());
  CHECK(expected.model().transform(x).allFinite());
}

TEST_CASE("with a fifth of the readings missing, the model is close to the complete data's") {
  Random random(2);
  const MatrixXd x = rank_ten(random, 10'000);
  const MatrixXd gappy = random.with_gaps(x, 0.2);
  for (const Solver solver : both_solvers) {
    for (const bool standardize : {false, true}) {
      const Options options{
          .n_components = 10, .standardize = standardize, .solver = solver, .missing = Missing::impute};
      const Model model = fit(options, gappy).model();
      check_close(model, fit(options, x).model());
      const MatrixXd scores = model.transform(x.topRows(200));
      CHECK((model.transform(gappy.topRows(200)) - scores).norm() < 0.1 * scores.norm());
    }
  }
}

TEST_CASE("a sensor that is dead for a while does no lasting harm") {
  Random random(3);
  const MatrixXd x = rank_ten(random, 10'000);
  for (const Solver solver : both_solvers) {
    const Options options{.n_components = 10, .solver = solver, .missing = Missing::impute};
    const Model complete = fit(options, x).model();
    for (const Index first : {0, 4000}) {
      MatrixXd gappy = random.with_gaps(x, 0.05);
      gappy.block(first, 7, 2000, 1).setConstant(std::nan(""));
      check_close(fit(options, gappy).model(), complete);
      IncrementalPCA merged = fit(options, gappy.topRows(2000));
      merged.merge(fit(options, gappy.bottomRows(8000)));
      check_close(merged.model(), complete);
    }
  }
}

TEST_CASE("a sensor that was never seen is ignored when it first reports") {
  Random random(4);
  const MatrixXd x = rank_ten(random, 1500);
  MatrixXd dead = x;
  dead.col(7).setConstant(std::nan(""));
  const Model model = fit({.n_components = 10, .missing = Missing::impute}, dead).model();
  CHECK(model.transform(x.topRows(5)) == model.transform(dead.topRows(5)));

  MatrixXd without(x.rows(), 99);
  without << x.leftCols(7), x.rightCols(92);
  const Model narrower = fit({.n_components = 10}, without).model();
  const MatrixXd rebuilt = model.inverse_transform(model.transform(x.topRows(5)));
  CHECK(rebuilt.col(7).array().isNaN().all());
  CHECK(distance(rebuilt.rightCols(92),
                 narrower.inverse_transform(narrower.transform(without.topRows(5))).rightCols(92)) < 1e-9);
  CHECK(distance(model.score_samples(dead), narrower.score_samples(without)) < 1e-9);
  CHECK(Monitor(model).spe_limit() == doctest::Approx(Monitor(narrower).spe_limit()));
}

TEST_CASE("even mostly empty input never gives NaN, and its checkpoint opens") {
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const Index d = random.integer(1, 40);
    const double size = std::pow(10.0, random.integer(-80, 80));
    MatrixXd x = size * random.normal(random.integer(1, 120), d);
    x.col(0).setConstant(3);
    x = random.with_gaps(x, seed % 10 == 0 ? 1 : std::sqrt(random.uniform()));
    x(0, 0) = 3;
    const Options options{.n_components = random.integer(1, std::min<Index>(d, 5)),
                          .center = seed % 7 != 0,
                          .standardize = seed % 3 == 0,
                          .solver = both_solvers.at(seed % 2),
                          .missing = Missing::impute,
                          .block_rows = random.integer(1, 40)};
    const Model model = from_bytes(bytes_of(fit(options, x))).model();
    CHECK(orthonormality_error(model.components()) < 1e-11);
    CHECK(model.explained_variance().allFinite());
    CHECK(model.transform(x).allFinite());
    CHECK_FALSE(model.reconstruction_error(x).hasNaN());
    CHECK_FALSE(model.score_samples(x).hasNaN());
  }
}

TEST_CASE("guesses do not keep a glitch alive, even if its sensor then dies") {
  for (std::uint64_t seed = 0; seed < 24; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const Index half_life = seed % 4 == 0 ? 150 : 20;
    const Index at = random.integer(100, 1500);
    MatrixXd x = random.with_gaps(random.normal(at + 100 * half_life, 30), seed % 3 == 0 ? 0.5 : 0.1);
    x.row(at).head(1 + seed % 5 / 3).setConstant(1e9);
    if (seed % 7 == 1) {
      x.col(0).tail(100 * half_life - 1).setConstant(std::nan(""));
    }
    const Options options{.n_components = 3,
                          .standardize = seed >= 12,
                          .solver = both_solvers.at(seed % 2),
                          .half_life = half_life,
                          .missing = Missing::impute};
    const Model model = fit(options, x).model();
    CHECK(model.variance().maxCoeff() < 3);
    CHECK(model.variance().minCoeff() > 0.2);
    CHECK(model.mean().cwiseAbs().maxCoeff() < 1);
  }
}

TEST_CASE("an empty row is not learned, and nearly empty ones do not wash the model out") {
  Random random(5);
  const MatrixXd x = random.rows(6000, 40, Eigen::Vector3d(3, 2.1, 1.9), 0.5);
  for (const Solver solver : both_solvers) {
    for (const auto half_life : {std::optional<double>(), std::optional<double>(500)}) {
      const Options options{
          .n_components = 3, .solver = solver, .half_life = half_life, .missing = Missing::impute};
      const IncrementalPCA good = fit(options, x.topRows(3000));
      MatrixXd outage = x;
      outage.bottomRows(3000).setConstant(std::nan(""));
      CHECK(same_bits(fit(options, outage), good));

      outage.col(0) = x.col(0);
      const MatrixXd sparse = stacked(x.topRows(3000), random.with_gaps(x.bottomRows(3000), 0.95));
      for (const MatrixXd& rows : {outage, sparse}) {
        const Model model = fit(options, rows).model();
        CHECK(distance(model.explained_variance().cwiseQuotient(good.model().explained_variance()),
                       VectorXd::Ones(3)) < 0.1);
      }
    }
  }
}

TEST_CASE("scattered gaps in wide rows are filled as well as the others allow, and a group's are too") {
  // One direction lies in 20 features alone. A row that lacks them all must not count as knowing it.
  Random random(9);
  MatrixXd x = random.rows(3000, 700, VectorXd::LinSpaced(9, 15, 6), 0.5).array() + 50;
  x.leftCols(20).colwise() += VectorXd(random.normal(3000, 1));
  MatrixXd gappy = random.with_gaps(x, 0.05);
  gappy(Eigen::seq(1, 2999, 4), Eigen::seqN(0, 20)).setConstant(std::nan(""));
  for (const Solver solver : both_solvers) {
    const Options options{.n_components = 10, .solver = solver, .missing = Missing::impute};
    const Model complete = fit(options, x).model();
    const Model model = fit(options, gappy).model();
    const VectorXd ratios = model.explained_variance().cwiseQuotient(complete.explained_variance());
    CHECK(distance(ratios.head(9), VectorXd::Ones(9)) < 0.005);
    CHECK(std::abs(ratios(9) - 1) < 0.05);
    CHECK(std::abs(model.noise_variance() / complete.noise_variance() - 1) < 0.01);
  }
}
