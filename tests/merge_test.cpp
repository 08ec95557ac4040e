#include "checks.hpp"

TEST_SUITE_BEGIN("merge");

TEST_CASE("eight shards with different means merge to the batch SVD in any order or tree") {
  for (std::uint64_t seed = 0; seed < 24; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const Options options{.n_components = 10,
                          .center = seed % 5 != 0,
                          .standardize = seed % 3 == 0,
                          .solver = both_solvers.at(seed % 2)};
    const MatrixXd basis = random.directions(20, 50);  // fewer than the rank that is kept, in more features
    MatrixXd x(0, 50);
    std::vector<IncrementalPCA> shards;
    for (int i = 0; i < 8; ++i) {
      const Index n = std::array<Index, 4>{0, 3, 600, 1500}.at(static_cast<std::size_t>(i % 4));
      const MatrixXd rows = random.rows(n, basis, decay(20, seed < 12 ? 1 : 10)).array() + i;
      x.conservativeResize(x.rows() + n, Eigen::NoChange);
      x.bottomRows(n) = rows;
      shards.push_back(fit(options, rows));
    }
    while (shards.size() > 1) {
      std::swap(shards.back(), shards[static_cast<std::size_t>(random.integer(0, std::ssize(shards) - 1))]);
      shards[static_cast<std::size_t>(random.integer(0, std::ssize(shards) - 2))].merge(shards.back());
      shards.pop_back();
    }
    CHECK(shards[0].n_samples_seen() == x.rows());
    CHECK(shards[0].model().is_exact() == (options.solver == Solver::exact));
    check_equals_batch_svd(from_bytes(bytes_of(shards[0])).model(), BatchSvd(x, options));
  }
}

TEST_CASE("this side ages by the other's rows, also when the other is itself") {
  const MatrixXd x = widened(Random(1).normal(700, 5));
  for (const Solver solver : both_solvers) {
    const Options options{.n_components = 5, .solver = solver, .half_life = 300};
    IncrementalPCA pca = fit(options, x);
    pca.merge(pca);
    pca.partial_fit(x);
    CHECK(pca.model().is_exact() == (solver == Solver::exact));
    check_equals_batch_svd(pca.model(), BatchSvd(x.replicate(3, 1), options));
  }
}

TEST_CASE("a mismatch is refused by name, and nothing changes") {
  const MatrixXd x = Random(2).normal(50, 6);
  IncrementalPCA pca = fit({.n_components = 2}, x);
  const std::string before = bytes_of(pca);
  CHECK_THROWS_WITH_AS(pca.merge(fit({.n_components = 3}, x)), Contains("n_components: 2 and 3"),
                       InvalidInput);
  CHECK_THROWS_WITH_AS(pca.merge(fit({.n_components = 2, .standardize = true}, x)), Contains("standardize"),
                       InvalidInput);
  CHECK_THROWS_WITH_AS(pca.merge(fit({.n_components = 2}, x.leftCols(5))), Contains("n_features: 6 and 5"),
                       InvalidInput);
  CHECK(bytes_of(pca) == before);
}

TEST_CASE("truncated shards of full rank merge to lower bounds, and say what they missed") {
  Random random(3);
  const MatrixXd basis = random.directions(90, 90);
  const Options options{.n_components = 4, .solver = Solver::truncated};
  MatrixXd x(0, 90);
  IncrementalPCA total(options);
  for (int shard = 0; shard < 4; ++shard) {
    const MatrixXd rows =
        random.rows(1300, basis.bottomRows(90 - 5 * shard), decay(70), 0.05).array() + 0.1 * shard;
    x = stacked(x, rows);
    total.merge(fit(options, rows));
  }
  const BatchSvd oracle(x);
  check_honest(total.model(), oracle);
  CHECK(oracle.excess_residual(total.model().components()) < 1e-4);
}
