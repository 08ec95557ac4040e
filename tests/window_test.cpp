// Windows, decay by the clock, and reading after every batch.

#include <Eigen/SparseCore>

#include "checks.hpp"

TEST_SUITE_BEGIN("window");

namespace {

WindowedPCA reloaded(const WindowedPCA& pca) {
  std::istringstream in(bytes_of(pca));
  return load_window(in).pca;
}

}  // namespace

TEST_CASE("a window is the batch SVD of its rows, also after far louder ones have left") {
  Random random(1);
  for (const auto& [rows, panes] : {std::pair<Index, Index>{300, 7}, {50, 50}, {9000, 3}}) {
    MatrixXd x = random.rows(4 * rows, 12, decay(12)).array() + 100;
    x.middleRows(rows / 2, rows) *= 1e7;
    const Options options{.n_components = 4, .standardize = panes == 50};
    WindowedPCA pca(options, {.rows = rows, .panes = panes});
    for (Index seen = 0; seen < x.rows();) {
      const Index count = std::min(random.integer(1, rows / 3), x.rows() - seen);
      pca.partial_fit(x.middleRows(seen, count));
      seen += count;
      const Index held = pca.n_samples_seen();
      REQUIRE((held >= std::min(seen, rows) && held <= rows + (rows + panes - 1) / panes));
      if (held > 4) {
        check_equals_batch_svd(pca.model(), BatchSvd(x.middleRows(seen - held, held), options));
      }
    }
  }
}

TEST_CASE("its bits do not depend on batches, reads or checkpoints, and a bad batch changes nothing") {
  Random random(2);
  const MatrixXd x = random.rows(2000, 70, decay(70));
  VectorXd weights = VectorXd::NullaryExpr(2000, [&] { return static_cast<double>(random.integer(0, 3)); });
  for (const Solver solver : both_solvers) {
    for (const std::optional<Index> block_rows : {std::optional<Index>(), {30}}) {
      const Options options{.n_components = 3, .solver = solver, .block_rows = block_rows};
      WindowedPCA whole(options, {.rows = 400, .panes = 6});
      WindowedPCA cut = whole;
      whole.partial_fit(x, weights);
      for (Index seen = 0, count = 0; seen < x.rows(); seen += count) {
        count = std::min(random.integer(5, 90), x.rows() - seen);
        CHECK_THROWS_AS(cut.partial_fit(stacked(x.topRows(150), MatrixXd::Constant(1, 70, HUGE_VAL))),
                        InvalidInput);
        cut.partial_fit(x.middleRows(seen, count), weights.segment(seen, count));
        count % 3 == 0 ? void(cut = reloaded(cut)) : void(cut.model());
      }
      CHECK(bytes_of(cut.model()) == bytes_of(whole.model()));
      CHECK(whole.model().is_exact() == (solver == Solver::exact));
    }
  }
}

TEST_CASE("a truncated window of sparse rows is close to its rows' SVD") {
  Random random(3);
  const MatrixXd dense = random.rows(3000, 400, 3 * decay(6), 0.1);
  const MatrixXd x = (random.normal(3000, 400).array() > 1.3).select(dense, 0.0) * decay(400).asDiagonal();
  WindowedPCA pca({.n_components = 3, .solver = Solver::truncated}, {.rows = 1000, .panes = 4});
  pca.partial_fit(Eigen::SparseMatrix<double, Eigen::RowMajor>(x.sparseView()));
  CHECK_FALSE(pca.model().is_exact());
  CHECK(variance_error(pca.model(), BatchSvd(x.bottomRows(pca.n_samples_seen()))) < 1e-2);
}

TEST_CASE("the caller can close the panes, and a half-life counts within the window") {
  const MatrixXd x = Random(4).rows(700, 6, decay(6));
  const Options options{.n_components = 2, .half_life = 100};
  WindowedPCA pca(options, {.panes = 3});
  for (Index pane = 0; pane < 6; ++pane) {
    pca.partial_fit(x.middleRows(100 * pane, 100));
    pca.advance();
  }
  pca.partial_fit(x.bottomRows(100));
  check_equals_batch_svd(pca.model(), BatchSvd(x.bottomRows(400), options));
  check_equals_batch_svd(pca.without_raw_rows().model(), BatchSvd(x.bottomRows(400), options));
  for (int quiet = 0; quiet < 4; ++quiet) {
    pca.advance();
  }
  CHECK_THROWS_WITH_AS(void(pca.model()), Contains("no rows"), InvalidInput);
  CHECK_THROWS_AS(WindowedPCA({}, {.rows = 10}).advance(), InvalidInput);
}

TEST_CASE("decay is a weight on the rows so far, wherever blocks close") {
  Random random(5);
  const MatrixXd x = random.rows(1500, 8, decay(8));
  VectorXd weights = VectorXd::Ones(1500);
  IncrementalPCA pca({.n_components = 3});
  IncrementalPCA resumed = pca;
  for (Index seen = 0, count = 0; seen < x.rows(); seen += count) {
    count = std::min(random.integer(1, 200), x.rows() - seen);
    const double factor = random.uniform();
    weights.head(seen + count) *= factor;
    for (IncrementalPCA* each : {&pca, &resumed}) {
      each->partial_fit(x.middleRows(seen, count));
      each->decay(factor);
    }
    resumed = from_bytes(bytes_of(resumed));
  }
  CHECK(same_bits(pca, resumed));
  check_equals_batch_svd(pca.model(), BatchSvd(x, {}, weights));

  const VectorXd variances = pca.model().explained_variance();
  pca.decay(0);
  pca.decay(0);
  CHECK(distance(from_bytes(bytes_of(pca.without_raw_rows())).model().explained_variance(), variances) <
        1e-12);
  pca.partial_fit(x.topRows(100));
  check_equals_batch_svd(pca.model(), BatchSvd(x.topRows(100)));
  CHECK_THROWS_AS(pca.decay(1.5), InvalidInput);
}

TEST_CASE("reading a truncated model after every batch changes no bit, and misses no new direction") {
  Random random(6);
  const MatrixXd basis = random.directions(120, 120);
  const MatrixXd x = random.rows(3600, basis, decay(120, 1));
  for (const std::optional<double> half_life : {std::optional<double>(), {2000}}) {
    const Options options{.n_components = 4,
                          .standardize = half_life.has_value(),
                          .solver = Solver::truncated,
                          .half_life = half_life};
    IncrementalPCA read(options);
    for (Index seen = 0; seen < x.rows(); seen += 50) {
      read.partial_fit(x.middleRows(seen, 50));
      static_cast<void>(read.model());
    }
    CHECK(same_bits(read, fit(options, x, 3600)));
    CHECK(same_bits(read, read.without_raw_rows()));
    check_honest(read.model(), BatchSvd(x, options));

    const MatrixXd news = 20 * random.normal(5, 1) * basis.bottomRows(1);
    read.partial_fit(news);
    const BatchSvd oracle(stacked(x, news), options);
    check_honest(read.model(), oracle);
    CHECK((options.standardize ||
           variance_error(read.model(), oracle) < 1e-3));  // new scales show what was dropped
  }
}

TEST_CASE("reading an exact model after every batch changes no bit, under either kind of decay") {
  const MatrixXd x = Random(10).rows(3900, 260, decay(260, 1));
  for (const Precision precision : {Precision::double_, Precision::single}) {
    const Options options{.n_components = 4, .half_life = 3000, .precision = precision};
    IncrementalPCA read(options);
    IncrementalPCA unread(options);
    for (Index seen = 0; seen < x.rows(); seen += 300) {
      read.partial_fit(x.middleRows(seen, 300));
      unread.partial_fit(x.middleRows(seen, 300));
      static_cast<void>(read.model());
    }
    CHECK(same_bits(read, read.without_raw_rows()));
    const double error = variance_error(read.model(), BatchSvd(x, options));
    CHECK(error < (precision == Precision::single ? 1e-4 : 1e-11));
    for (const bool whiten : {true, false}) {
      read.set_whitening(whiten);
      CHECK(read.model().options().whiten == whiten);
    }
    read.decay(0.8);
    unread.decay(0.8);
    CHECK(same_bits(read, unread));
  }
}

TEST_CASE("rank-one updates keep an honest account of what they drop") {
  const MatrixXd x = Random(7).rows(400, 80, decay(80, 1.5));
  const Options options{.n_components = 5, .center = false, .extra_components = 0, .block_rows = 1};
  check_honest(fit(options, x, 1).model(), BatchSvd(x, options));
}

TEST_CASE("a row may be a vector, a span or an array, and rows a view") {
  const RowMatrix x = Random(8).normal(200, 3);
  const std::vector<double> row(x.data(), x.data() + 3);
  const MatrixView all = MatrixView::row_major(x.data(), 200, 3);
  IncrementalPCA pca({.n_components = 2});
  pca.partial_fit(row);
  pca.partial_fit(std::span(x.data() + 3, 3), std::array{1.0});
  pca.partial_fit(x.bottomRows(198), std::vector<float>(198, 1));
  REQUIRE(same_bits(pca, fit({.n_components = 2}, x)));

  const Model model = pca.model();
  std::vector<double> scores(2);
  model.transform_into(row, scores);
  CHECK(distance(model.transform(all).row(0), VectorXd::Map(scores.data(), 2).transpose()) < 1e-14);
  CHECK(model.inverse_transform(scores) == model.inverse_transform(model.transform(std::span(row))));
  CHECK(model.score_samples(row) == model.score_samples(x.row(0)));
  CHECK(model.reconstruction_error(all) == model.reconstruction_error(x));

  Monitor monitor = Monitor::trained_on(all);
  CHECK(monitor.check(row).t2 == monitor.check(all).front().t2);
  CHECK(monitor.contributions(row).combined.size() == 3);
  CHECK(AdaptiveMonitor().step(row).learned);
  CHECK_THROWS_WITH_AS(pca.partial_fit(std::vector<int>(4)), Contains("4 columns"), InvalidInput);
}
