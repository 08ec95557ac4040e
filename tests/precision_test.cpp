#include "checks.hpp"

TEST_SUITE_BEGIN("precision");

namespace {

using Floats = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

constexpr Index n = 16'000;
constexpr Index d = 100;

IncrementalPCA fit_floats(const Options& options, const Floats& x, Index batch = 1000) {
  IncrementalPCA pca(options);
  for (Index first = 0; first < x.rows(); first += batch) {
    pca.partial_fit(x.middleRows(first, std::min(batch, x.rows() - first)));
  }
  return pca;
}

/// Streams on which rounding would do the most harm.
std::vector<std::pair<std::string, MatrixXd>> hostile_streams() {
  Random random(1);
  const MatrixXd directions = random.directions(d, d);
  const MatrixXd usual = random.rows(n, directions, decay(d, 0.7));
  // Rows whose sample variances are exactly as given.
  const MatrixXd half = random.directions(d, n / 2).transpose();
  const MatrixXd white = stacked(half, -half);
  VectorXd plateau = VectorXd::Ones(d);
  plateau.head(3).setConstant(12);
  MatrixXd units = usual;
  units.col(7) *= 1e4;
  MatrixXd glitch = usual;
  glitch.row(9000).setConstant(9999);
  MatrixXd twins = usual;
  twins.rightCols(90) = 30 * usual.col(0).replicate(1, 90) + 0.1 * usual.rightCols(90);
  return {
      {"decaying", usual},
      {"white", white * directions},
      {"plateau", white * plateau.asDiagonal() * directions},
      {"steep", random.rows(n, directions, decay(d, 3))},
      {"rank k and a little noise", random.rows(n, directions, decay(10), 1e-4)},
      {"mixed units", units},
      {"a glitch", glitch},
      {"near twins", twins},
      {"a few rows again and again", usual.topRows(16).replicate(n / 16, 1)},
      {"two levels", (usual.array() > 0).cast<double>() * 0.37},
      {"heavy tails", usual.array() * random.normal(n, 1).array().cube().replicate(1, d)},
      {"loud, then quiet", stacked(usual.topRows(6000), 1e-3 * usual.bottomRows(10'000).rowwise().reverse())},
      {"a large mean", usual.array() + 3000},
      {"tiny", 1e-25 * usual},
      {"huge", 1e25 * usual}};
}

}  // namespace

TEST_CASE("single precision keeps every variance within 1e-4 of itself on hostile streams") {
  int rounded = 0;
  for (const auto& [name, rows] : hostile_streams()) {
    const Floats x = rows.cast<float>();
    for (const auto half_life : {std::optional<double>(), std::optional<double>(4000)}) {
      INFO(name, ", half-life ", half_life.value_or(0));
      const Options options{.n_components = 10, .half_life = half_life};
      const BatchSvd oracle(x.cast<double>(), options);
      const Model model = fit_floats(options, x).model();
      CHECK(variance_error(model, oracle) < 1e-4);
      const double noise = oracle.singular_values.tail(d - 10).squaredNorm() / oracle.divisor / (d - 10);
      CHECK(model.noise_variance() / noise == doctest::Approx(1).epsilon(2e-3));
      CHECK(distance(model.variance(), oracle.variance) <= 1e-11 * oracle.variance.maxCoeff());
      rounded += variance_error(model, oracle) > 1e-8 ? 1 : 0;
    }
  }
  CHECK(rounded >= 10);
}

TEST_CASE("floats are rounded only if the precision allows it, and never while they are few or whole") {
  const MatrixXd rows = Random(2).rows(n, d, decay(d, 0.3));
  const Floats x = rows.cast<float>();
  const BatchSvd oracle(x.cast<double>());
  const IncrementalPCA automatic = fit_floats({.n_components = 5}, x);
  CHECK(variance_error(automatic.model(), oracle) > 1e-8);
  CHECK(fit({.n_components = 5, .precision = Precision::single}, x.cast<double>()).model().components() ==
        automatic.model().components());
  check_equals_batch_svd(fit_floats({.n_components = 5, .precision = Precision::double_}, x).model(), oracle);
  check_equals_batch_svd(fit({.n_components = 5}, x.cast<double>()).model(), oracle);
  check_equals_batch_svd(fit_floats({.n_components = 5}, x.topRows(2048)).model(),
                         BatchSvd(x.topRows(2048).cast<double>()));
  const Floats pixels = (100 * x).array().round();
  check_equals_batch_svd(fit_floats({.n_components = 5}, pixels).model(), BatchSvd(pixels.cast<double>()));
}

TEST_CASE("in single precision too, cuts and checkpoints change no bit, and shards merge") {
  const Floats x = Random(3).rows(n, d, decay(d, 0.3)).cast<float>();
  const BatchSvd oracle(x.cast<double>());
  for (const Solver solver : both_solvers) {
    const Options options{.n_components = 5, .solver = solver};
    IncrementalPCA pieces = from_bytes(bytes_of(fit_floats(options, x.topRows(9001), 77)));
    IncrementalPCA merged = pieces;
    pieces.partial_fit(x.bottomRows(n - 9001).cast<double>());
    CHECK(bytes_of(pieces) == bytes_of(fit_floats(options, x, n)));
    merged.merge(fit_floats(options, x.bottomRows(n - 9001)));
    IncrementalPCA in_double = fit(options, x.topRows(9001).cast<double>());
    in_double.merge(fit(options, x.bottomRows(n - 9001).cast<double>()));
    CHECK(variance_error(merged.model(), oracle) < 1e-4 + variance_error(in_double.model(), oracle));
  }
}

TEST_CASE("the truncated solver loses no accuracy in single precision") {
  for (const auto& [name, rows] : hostile_streams()) {
    CAPTURE(name);
    const Floats x = rows.cast<float>();
    const Options options{.n_components = 10, .solver = Solver::truncated};
    const BatchSvd oracle(x.cast<double>());
    const Model model = fit_floats(options, x).model();
    CHECK(variance_error(model, oracle) <
          1e-5 + 1.3 * variance_error(fit(options, x.cast<double>()).model(), oracle));
    CHECK(model.singular_values().cwiseQuotient(oracle.singular_values.head(10)).maxCoeff() < 1 + 1e-5);
    CHECK(orthonormality_error(model.components()) < 1e-11);
  }
}

TEST_CASE("floats are transformed and rebuilt to their own precision, whatever the mean") {
  for (const double offset : {0.0, 3.0, 1e5}) {
    for (const bool whiten : {false, true}) {
      Floats x = (Random(4).rows(700, d, decay(d)).array() + offset).cast<float>();
      const Model model =
          fit_floats({.n_components = 7, .whiten = whiten, .missing = Missing::skip_row}, x).model();
      x(300, 5) = std::nanf("");
      Floats scores(700, 7);
      model.transform_into(x, scores);
      CHECK(distance(scores.cast<double>(), model.transform(x.cast<double>())) < 2e-5);
      Floats rebuilt(700, d);
      model.inverse_transform_into(scores, rebuilt);
      CHECK(distance(rebuilt.cast<double>(), model.inverse_transform(scores.cast<double>())) <
            1e-7 * (offset + 10));
      x(699, 2) = HUGE_VALF;
      CHECK_THROWS_WITH_AS(model.transform_into(x, scores), Contains("row 699, column 2"), InvalidInput);
    }
  }
}
