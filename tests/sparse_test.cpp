#include <Eigen/SparseCore>

#include "checks.hpp"

TEST_SUITE_BEGIN("sparse");

namespace {

using Csr = Eigen::SparseMatrix<double, Eigen::RowMajor>;

/// Counts of words in documents of a few topics, where a word is about as rare as its number is high.
MatrixXd documents(Index n, Index d, Index words = 8, std::uint64_t seed = 1) {
  Random random(seed);
  MatrixXd x = MatrixXd::Zero(n, d);
  for (Index i = 0; i < n; ++i) {
    const Index topic = random.integer(0, 5);
    for (Index word = 0; word < words; ++word) {
      x(i, (topic * 37 + static_cast<Index>(std::pow(static_cast<double>(d), random.uniform()))) % d) += 1;
    }
  }
  return x;
}

IncrementalPCA fit_sparse(const Options& options, const Csr& x, Index batch = 500) {
  IncrementalPCA pca(options);
  for (Index first = 0; first < x.rows(); first += batch) {
    pca.partial_fit(x.middleRows(first, std::min(batch, x.rows() - first)));
  }
  return pca;
}

constexpr Options six_truncated{.n_components = 6, .solver = Solver::truncated};

std::vector<Options> variants(Options options) {
  std::vector all(4, options);
  all[1].center = false;
  all[2].standardize = true;
  all[3].half_life = 1500;
  return all;
}

}  // namespace

TEST_CASE("the exact solver gives the batch SVD at any density, whatever the options") {
  for (const Index words : {5, 14, 200}) {
    const MatrixXd x = documents(3000, 260, words);
    for (const Options& options : variants({.n_components = 6})) {
      check_equals_batch_svd(fit_sparse(options, x.sparseView()).model(), BatchSvd(x, options));
    }
  }
}

TEST_CASE("the truncated solver stays honest over many sparse blocks, and is refined to the batch SVD") {
  const MatrixXd x = documents(3000, 400);
  const Csr sparse = x.sparseView();
  for (Options options : variants(six_truncated)) {
    const BatchSvd oracle(x, options);
    CHECK(variance_error(fit_all(options, sparse).model(), oracle) < 1e-3);
    options.block_rows = 700;
    IncrementalPCA pca = fit_sparse(options, sparse);
    const Model rough = pca.model();
    CHECK_FALSE(rough.is_exact());
    CHECK((rough.singular_values() - oracle.singular_values.head(6)).maxCoeff() < 1e-10);
    CHECK(variance_error(rough, oracle) < (options.standardize ? 0.3 : 0.01));
    refine(pca, [&](Pass& pass) { pass.add(sparse); });
    CHECK(variance_error(pca.model(), oracle) < 1e-3);
  }
}

TEST_CASE("floats, weights and skipped rows") {
  const MatrixXd x = documents(2000, 300);
  const VectorXd weights =
      VectorXd::NullaryExpr(x.rows(), [](Index i) { return static_cast<double>(i % 3); });
  MatrixXd gappy = x;
  gappy(Eigen::seq(0, 1999, 3), 9).setConstant(std::nan(""));
  Eigen::SparseMatrix<float, Eigen::RowMajor> floats = x.cast<float>().sparseView();
  for (Index i = 0; i < x.rows(); i += 3) {
    floats.coeffRef(i, 9) = std::nanf("");
  }
  for (const Solver solver : both_solvers) {
    IncrementalPCA pca({.n_components = 6, .solver = solver, .missing = Missing::skip_row});
    const VectorXd given = weights.cwiseMax(1.0);
    pca.partial_fit(floats, given);
    refine(pca, [&](Pass& pass) { pass.add(floats, given); });
    CHECK(pca.n_samples_seen() == 1333);
    CHECK(variance_error(pca.model(), BatchSvd(x, {}, weights)) < 1e-4);
    CHECK(distance(pca.model().transform(floats), pca.model().transform(gappy)) < 1e-10);
  }
}

TEST_CASE("the cut of the stream changes no bit, also where dense and sparse batches alternate") {
  MatrixXd x = stacked(documents(1200, 300), documents(1200, 300, 150));
  x = stacked(x, documents(1200, 300, 6, 2));
  const Csr sparse = x.sparseView();
  for (const Options& options : {Options{.n_components = 6}, six_truncated}) {
    const auto fit_in = [&](Index batch, bool resumes) {
      IncrementalPCA pca(options);
      for (Index first = 0; first < x.rows(); first += batch) {
        first / 300 % 3 == 1 ? pca.partial_fit(x.middleRows(first, batch))
                             : pca.partial_fit(sparse.middleRows(first, batch));
        pca = resumes ? from_bytes(bytes_of(pca)) : std::move(pca);
      }
      return pca;
    };
    const IncrementalPCA whole = fit_in(300, false);
    CHECK(same_bits(whole, fit_in(1, false)));
    CHECK(same_bits(whole, fit_in(100, true)));
    CHECK(variance_error(whole.model(), BatchSvd(x)) < (options.solver == Solver::truncated ? 0.02 : 1e-12));
  }
}

TEST_CASE("a nearly full column with a large offset loses no digits") {
  MatrixXd x = documents(2500, 300);
  x.col(7) = Random(2).normal(2500, 1).array() + 1e9;
  x.col(8).setConstant(2024);
  const Csr sparse = x.sparseView();
  const BatchSvd oracle(x);
  const Model exact = fit_sparse({.n_components = 6}, sparse).model();
  check_equals_batch_svd(exact, oracle);
  CHECK(exact.variance()(8) == 0);
  CHECK(distance(exact.transform(sparse), exact.transform(x)) < 1e-11);
  CHECK(variance_error(fit_all(six_truncated, sparse, {.tolerance = 1e-6}).model(), oracle) < 1e-10);

  x.col(7) = 1e8 * (x.col(7).array() - 1e9);  // now it hides the others from a scatter matrix
  CHECK(variance_error(fit_all(six_truncated, Csr(x.sparseView())).model(), BatchSvd(x)) < 1e-3);
}

TEST_CASE("every copy of a repeated variance is found") {
  MatrixXd x = MatrixXd::Zero(3000, 400);
  for (Index i = 0; i < 3000; ++i) {
    x(i, i < 2000 ? i % 50 : 50 + static_cast<Index>(std::pow(350.0, static_cast<double>(i - 2000) / 1000))) =
        i < 2000 ? 3 : 1;
  }
  CHECK(
      variance_error(fit_all({.n_components = 45, .solver = Solver::truncated}, Csr(x.sparseView())).model(),
                     BatchSvd(x)) < 1e-3);
}

TEST_CASE("features that are never seen cost the state nothing, and shards that saw others merge") {
  const MatrixXd x = stacked(documents(1500, 300), documents(1500, 300, 8, 2).rowwise().reverse());
  Csr spreading(300, 30'000);
  for (Index j = 0; j < 300; ++j) {
    spreading.insert(j, 100 * j + 1) = 1;
  }
  const Csr wide = Csr(x.sparseView()) * spreading;
  IncrementalPCA pca = fit_all({.n_components = 6}, wide.topRows(1500));
  CHECK(bytes_of(pca).size() < 5 * 30'000 * sizeof(double));
  pca.merge(from_bytes(bytes_of(fit_all({.n_components = 6}, wide.bottomRows(1500)))));
  refine(pca, [&](Pass& pass) { pass.add(wide); });
  const Model model = pca.model();
  const BatchSvd oracle(x);
  CHECK(variance_error(model, oracle) < 1e-3);
  CHECK(subspace_distance(model.components() * spreading.transpose(), oracle.components.topRows(6)) < 0.05);

  Csr unseen = wide.topRows(20);
  unseen.coeffRef(3, 2) = 5;
  CHECK(distance(model.reconstruction_error(unseen), model.reconstruction_error(MatrixXd(unseen))) < 1e-10);
  pca.partial_fit(MatrixXd(unseen));
  CHECK(variance_error(pca.model(), BatchSvd(stacked(x, x.topRows(20)))) < 0.01);
}

TEST_CASE("sparse rows score as dense ones do") {
  MatrixXd x = documents(700, 300);
  x.col(3).array() += 1990;
  const Csr sparse = x.sparseView();
  for (Options options : variants({.n_components = 40, .whiten = true})) {
    for (const Index k : {40, 300}) {
      options.n_components = k;
      const Model model = fit(options, x).model();
      const auto check_close = [](const MatrixXd& a, const MatrixXd& b) {
        CHECK(distance(a, b) <= 1e-9 * b.cwiseAbs().maxCoeff());
      };
      check_close(model.transform(sparse), model.transform(x));
      check_close(model.reconstruction_error(sparse), model.reconstruction_error(x));
      check_close(model.score_samples(sparse), model.score_samples(x));
    }
  }
}

TEST_CASE("any order, map, vector, expression and index type is the same rows") {
  const MatrixXd x = documents(300, 200);
  const Csr sparse = x.sparseView();
  const Options options{.n_components = 4};
  const IncrementalPCA expected = fit_sparse(options, sparse);
  const auto check_same = [&](const auto& rows) {
    IncrementalPCA pca(options);
    pca.partial_fit(rows);
    CHECK(same_bits(pca, expected));
  };
  const Eigen::SparseMatrix<double> by_columns = sparse;
  check_same(by_columns);
  check_same(Eigen::SparseMatrix<int, Eigen::RowMajor, std::int64_t>(sparse.cast<int>()));
  check_same(Eigen::Map<const Eigen::SparseMatrix<double>>(
      300, 200, by_columns.nonZeros(), by_columns.outerIndexPtr(), by_columns.innerIndexPtr(),
      by_columns.valuePtr()));
  check_same(0.5 * sparse + 0.5 * sparse);
  check_same(MatrixView::csr(300, 200, sparse.outerIndexPtr(), sparse.innerIndexPtr(), sparse.valuePtr()));
  Csr uncompressed = sparse;
  uncompressed.reserve(Eigen::VectorXi::Constant(300, 3));
  check_same(uncompressed);
  const Model model = expected.model();
  CHECK(distance(model.transform(Eigen::SparseVector<double>(sparse.row(5))), model.transform(x.row(5))) <
        1e-12);
}

TEST_CASE("entries may be unsorted or repeated, and a bad index changes nothing") {
  for (const Index d : {6, 500}) {
    std::vector<std::int64_t> starts{0, 3, 3, 5};
    std::vector<std::int32_t> columns{4, 1, 4, 2, 0};
    const std::vector values{1.0, 2.0, 3.0, 4.0, 5.0};
    const MatrixView rows = MatrixView::csr(3, d, starts.data(), columns.data(), values.data());
    MatrixXd x = MatrixXd::Zero(3, d);
    x.leftCols(5) << 0, 2, 0, 0, 4, 0, 0, 0, 0, 0, 5, 0, 4, 0, 0;
    IncrementalPCA pca({.n_components = 2});
    pca.partial_fit(rows);
    check_equals_batch_svd(pca.model(), BatchSvd(x));
    const std::string before = bytes_of(pca);
    for (const auto bad : {static_cast<std::int32_t>(d), -1}) {
      columns[3] = bad;
      CHECK_THROWS_WITH_AS(pca.partial_fit(rows), Contains("row 2 has the index"), InvalidInput);
    }
    starts[1] = 4;
    CHECK_THROWS_WITH_AS(pca.partial_fit(rows), Contains("must rise"), InvalidInput);
    CHECK(bytes_of(pca) == before);
  }
}

TEST_CASE("no variance is overstated where a search runs out of directions") {
  // Standardized categories have two variances, 0 and about 1, so the vectors asked soon depend on each
  // other.
  Random random(4);
  MatrixXd x = MatrixXd::Zero(1900, 110);
  for (Index i = 0; i < x.rows(); ++i) {
    x(i, random.integer(27, 109)) = 1;
  }
  const Options options{.n_components = 30, .standardize = true, .solver = Solver::truncated};
  const VectorXd found = fit_sparse(options, x.sparseView()).model().singular_values();
  CHECK((found - BatchSvd(x, options).singular_values.head(30)).maxCoeff() < 1e-8 * found(0));
}

TEST_CASE("a feature that is first seen late, in tiny units, starts from nothing") {
  MatrixXd x = 1e-60 * documents(1400, 120, 4);
  x.topLeftCorner(700, 10).setZero();
  const Options options{
      .n_components = 3, .standardize = true, .solver = Solver::truncated, .block_rows = 700};
  CHECK(variance_error(fit_all(options, Csr(x.sparseView(0, 0))).model(), BatchSvd(x, options)) < 2e-3);
}
