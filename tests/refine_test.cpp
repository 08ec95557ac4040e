#include "checks.hpp"

TEST_SUITE_BEGIN("refine");

namespace {

/// Two regimes over a noise floor: one pass leaves it percents off.
MatrixXd hard_rows(Index n = 3000, Index d = 300) {
  Random random(1);
  return stacked(random.rows(n / 2, d, decay(120, 0.3), 0.2), random.rows(n / 2, d, decay(120, 0.3), 0.2))
             .array() +
         40;
}

constexpr Options truncated{.n_components = 8, .solver = Solver::truncated};

auto replay_of(const MatrixXd& x, Index batch = 700) {
  return [&x, batch](Pass& pass) {
    for (Index first = 0; first < x.rows(); first += batch) {
      pass.add(x.middleRows(first, std::min(batch, x.rows() - first)));
    }
  };
}

void check_converged(const Model& model, const BatchSvd& oracle, double tolerance = 1e-2) {
  CHECK_FALSE(model.is_exact());
  CHECK(variance_error(model, oracle) < 3 * tolerance * tolerance);
  CHECK((model.singular_values() - oracle.singular_values.head(model.n_components())).maxCoeff() <
        1e-11 * oracle.singular_values(0));
  const VectorXd truth = oracle.residuals(model).cwiseQuotient(model.explained_variance());
  CHECK(model.component_errors().maxCoeff() <= tolerance);
  CHECK((truth.array() <= model.component_errors().array() + 1e-10).all());
  CHECK(truth.maxCoeff() > 0.1 * model.component_errors().maxCoeff());
  CHECK(orthonormality_error(model.components()) < 1e-11);
}

}  // namespace

TEST_CASE("further passes reach the batch SVD under every option") {
  const MatrixXd x = hard_rows();
  std::vector all(5, truncated);
  all[1].center = false;
  all[2].standardize = true;
  all[3].half_life = 1500;
  all[4].missing = Missing::impute;  // with nothing to impute
  for (const Options& options : all) {
    const BatchSvd oracle(x, options);
    IncrementalPCA pca = fit(options, x);
    const Model before = pca.model();
    REQUIRE(variance_error(before, oracle) > 3e-3);
    refine(pca, replay_of(x));
    check_converged(pca.model(), oracle);
    CHECK(pca.n_passes() > 1);
    CHECK(pca.model().missed_variance() < before.missed_variance());
    CHECK(distance(pca.model().mean(), before.mean()) == 0);
    CHECK(same_bits(pca, fit_all(options, x)));
  }
}

TEST_CASE("weights and skipped rows count in every pass as in the first") {
  const MatrixXd x = hard_rows();
  const VectorXd weights =
      VectorXd::NullaryExpr(x.rows(), [](Index i) { return static_cast<double>(i % 4); });
  MatrixXd gappy = stacked(x, x.topRows(50));
  gappy.bottomRows(50).col(7).setConstant(std::nan(""));
  const VectorXd more = stacked(weights, VectorXd::Ones(50));
  Options options = truncated;
  options.missing = Missing::skip_row;
  IncrementalPCA pca(options);
  pca.partial_fit(gappy, more);
  refine(pca, [&](Pass& pass) { pass.add(gappy, more); });
  check_converged(pca.model(), BatchSvd(x, options, weights));
}

TEST_CASE("a tight tolerance is met, through restarts, and a budget is kept") {
  Random random(2);
  const MatrixXd x = random.rows(2000, 600, VectorXd::Ones(3), 1);
  const BatchSvd oracle(x);
  check_converged(fit_all(truncated, x, {.tolerance = 1e-5, .max_passes = 100}).model(), oracle, 1e-5);
  const IncrementalPCA spent = fit_all(truncated, x, {.max_passes = 3});
  CHECK(spent.n_passes() == 3);
  CHECK(spent.model().component_errors().maxCoeff() > 1e-2);
  CHECK(same_bits(fit_all(truncated, x, {.max_passes = 1}), fit(truncated, x)));
}

TEST_CASE("weak directions are refined beside features in far larger units, and at any magnitude") {
  MatrixXd x = hard_rows();
  x.leftCols(2) *= 1e8;
  for (const double unit : {1.0, 1e-90, 1e80}) {
    CHECK(variance_error(fit_all(truncated, unit * x).model(), BatchSvd(unit * x)) < 3e-4);
  }
}

TEST_CASE("a pass over other rows, or one that throws, changes nothing") {
  const MatrixXd x = hard_rows();
  IncrementalPCA pca = fit(truncated, x);
  const std::string before = bytes_of(pca);
  MatrixXd edited = x;
  edited(5, 5) += 0.01;
  MatrixXd rejoined = x;
  rejoined.leftCols(150).colwise().reverseInPlace();
  const MatrixXd fewer = x.topRows(2999);
  CHECK_THROWS_WITH_AS(refine(pca, replay_of(fewer)), Contains("2999 rows, but 3000"), InvalidInput);
  CHECK_THROWS_WITH_AS(refine(pca, replay_of(edited)), Contains("other means"), InvalidInput);
  CHECK_THROWS_WITH_AS(refine(pca, replay_of(rejoined)), Contains("other covariances"), InvalidInput);
  int calls = 0;
  CHECK_THROWS_WITH_AS(refine(pca, [&](Pass& pass) { pass.add(++calls == 1 ? x : rejoined); }),
                       Contains("other covariances"), InvalidInput);
  CHECK(calls == 2);
  CHECK_THROWS_AS(refine(pca, [](Pass&) { throw std::logic_error("no disk"); }), std::logic_error);
  CHECK(bytes_of(pca) == before);
}

TEST_CASE("exact models and imputed gaps take no pass") {
  const MatrixXd x = hard_rows(600, 100);
  const auto never = [](Pass&) { FAIL("a pass was taken"); };
  Options imputing = truncated;
  imputing.missing = Missing::impute;
  for (IncrementalPCA pca : {fit({.n_components = 8}, x), fit(truncated, x.topRows(20)),
                             fit(imputing, Random(3).with_gaps(x, 0.1))}) {
    const std::string before = bytes_of(pca);
    refine(pca, never);
    CHECK(bytes_of(pca) == before);
  }
}

TEST_CASE("a refined estimator saves, learns and merges") {
  const MatrixXd x = hard_rows();
  const IncrementalPCA refined = fit_all(truncated, x.topRows(2000));
  IncrementalPCA loaded = from_bytes(bytes_of(refined));
  CHECK(same_bits(loaded, refined));
  CHECK(loaded.n_passes() == refined.n_passes());
  IncrementalPCA merged = refined;
  loaded.partial_fit(x.bottomRows(1000));
  merged.merge(fit_all(truncated, x.bottomRows(1000)));
  const BatchSvd oracle(x);
  for (IncrementalPCA* pca : {&loaded, &merged}) {
    CHECK(pca->n_passes() == 1);
    check_honest(pca->model(), oracle);
    refine(*pca, replay_of(x));
    check_converged(pca->model(), oracle);
  }
}

TEST_CASE("passes may be cut anywhere, saved in between, and shared out") {
  const MatrixXd x = hard_rows();
  Options options = truncated;
  options.half_life = 2000;
  options.standardize = true;
  const IncrementalPCA pca = fit(options, x);
  Refinement saved(pca);
  while (!saved.done()) {
    Pass pass = saved.next_pass();
    pass.add(x.topRows(1111));
    std::istringstream pass_bytes(bytes_of(pass));
    std::istringstream own_bytes(bytes_of(saved));
    pass = load_pass(pass_bytes);
    saved = load_refinement(own_bytes);
    pass.add(x.bottomRows(x.rows() - 1111));
    saved.take(pass);
    CHECK_THROWS_AS(saved.take(pass), InvalidInput);
  }
  CHECK(same_bits(saved.result(), fit_all(options, x)));

  IncrementalPCA shared = pca;
  refine(shared, [&](Pass& pass) {
    Pass later = pass;
    pass.add(x.topRows(900));
    later.add(x.bottomRows(2100));
    pass.merge(later);
  });
  check_converged(shared.model(), BatchSvd(x, options));
}
