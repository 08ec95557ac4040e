// Files that releases wrote. Those of format 2 that Python opens are in python/test_format2.py.

#include <fstream>

#include "checks.hpp"

TEST_SUITE_BEGIN("formats");

namespace {

std::filesystem::path stored(const std::string& name) {
  return std::filesystem::path(TESTS_FOLDER) / "format1" / name;
}

/// The rows of which the file holds the first.
MatrixXd rows_of(const std::string& name) {
  const MatrixXd wine = bundled("wine");
  const MatrixXd digits = bundled("digits");
  if (name == "triangle.state") {
    return (MatrixXd(wine.rows(), 15) << wine, wine.leftCols(2) + wine.middleCols(2, 2)).finished();
  }
  if (name == "wide_default.state") {
    return MatrixXd::NullaryExpr(1790, 260, [&](Index i, Index j) { return digits(i + j / 64, j % 64); });
  }
  return name == "held_rows.state" ? digits : wine;
}

}  // namespace

TEST_CASE("every estimator opens whole, is saved again, resumes and merges") {
  for (const std::string name : {"exact.state", "held_rows.state", "triangle.state", "truncated.state",
                                 "gaps.state", "wide_default.state"}) {
    CAPTURE(name);
    const MatrixXd x = rows_of(name);
    const auto [pca, metadata] = load(stored(name));
    CHECK(metadata == Metadata{{"rows", std::to_string(pca.n_samples_seen())}});
    CHECK(same_bits(from_bytes(bytes_of(pca)), pca));

    const MatrixXd rest = x.bottomRows(x.rows() - pca.n_samples_seen());
    IncrementalPCA resumed = pca;
    resumed.partial_fit(rest);
    IncrementalPCA merged = pca;
    merged.merge(fit(pca.options(), rest));
    const BatchSvd oracle(x, pca.options());
    for (const Model& model : {resumed.model(), merged.model()}) {
      CHECK(model.n_samples_seen() == x.rows());
      if (pca.model().is_exact()) {
        check_equals_batch_svd(model, oracle);
      } else {
        CHECK(oracle.excess_residual(model.components()) < 0.02);
        CHECK(model.component_errors().maxCoeff() < 0.2);
      }
    }
  }
}

TEST_CASE("a state that was truncated by default merges with an exact one, in either order") {
  const MatrixXd x = rows_of("wide_default.state");
  const IncrementalPCA old = load(stored("wide_default.state")).pca;
  const IncrementalPCA exact = fit(old.options(), x.middleRows(1024, 400));
  REQUIRE(exact.model().is_exact());
  const BatchSvd oracle(x);
  for (auto [first, second] : {std::pair{old, exact}, {exact, old}}) {
    first.merge(second);
    first = from_bytes(bytes_of(first));
    first.partial_fit(x.bottomRows(366));
    const Model model = first.model();
    check_honest(model, oracle);
    CHECK(model.noise_variance() ==
          doctest::Approx((model.total_variance() - model.explained_variance().sum()) / 258));
    CHECK(Monitor(model).spe_limit() ==
          doctest::Approx(Monitor(fit(old.options(), x).model()).spe_limit()).epsilon(0.05));
  }
}

TEST_CASE("a frozen model and an adaptive monitor open whole and go on") {
  const MatrixXd x = bundled("wine");
  const Model model = load_model(stored("frozen.model"));
  const Model refitted = fit({.n_components = 3, .standardize = true}, x.topRows(100)).model();
  check_equals_batch_svd(model, BatchSvd(x.topRows(100), {.standardize = true}));
  CHECK(model.noise_variance() == doctest::Approx(refitted.noise_variance()).epsilon(1e-12));
  CHECK(distance(model.training_errors(), refitted.training_errors()) < 1e-8);
  CHECK(Monitor(model).spe_limit() == doctest::Approx(Monitor(refitted).spe_limit()).epsilon(1e-10));

  AdaptiveMonitor monitor = load_monitor(stored("adaptive.monitor")).monitor;
  CHECK_FALSE(monitor.step(monitor.monitor().model().mean()).alarm);
  CHECK(monitor.step(x.row(177)).alarm);

  // From its own limits it goes over to an index, without a pause.
  const Model old = monitor.monitor().model();
  const MatrixXd scores =
      Random(1).normal(2000, old.n_components()) * old.explained_variance().cwiseSqrt().asDiagonal();
  const MatrixXd rows =
      old.inverse_transform(scores) + 0.3 * Random(2).normal(2000, 13) * old.scale().asDiagonal();
  int alarms = 0;
  for (const auto row : rows.rowwise()) {
    const Step step = monitor.step(row);
    REQUIRE_FALSE(step.warming_up);
    alarms += step.alarm ? 1 : 0;
  }
  CHECK(alarms < 120);
  CHECK(monitor.step(rows.row(0) + 9 * old.scale()(4) * Eigen::RowVectorXd::Unit(13, 4)).suspect == 4);
}

TEST_CASE("a refinement and its pass in format 2 go on") {
  const MatrixXd x = bundled("digits").topRows(300).leftCols(24);
  const std::filesystem::path folder = std::filesystem::path(TESTS_FOLDER) / "format2";
  std::ifstream refinement_file(folder / "digits.refinement", std::ios::binary);
  std::ifstream pass_file(folder / "digits.pass", std::ios::binary);
  Refinement refinement = load_refinement(refinement_file);
  Pass pass = load_pass(pass_file);  // it has the first 100 rows
  pass.add(x.bottomRows(200));
  for (refinement.take(pass); !refinement.done(); refinement.take(pass)) {
    pass = refinement.next_pass();
    pass.add(x);
  }
  CHECK(variance_error(refinement.result().model(), BatchSvd(x)) < 1e-8);
}
