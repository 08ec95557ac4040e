// ThreadSanitizer runs this suite too.

#include <sys/wait.h>
#include <unistd.h>
#include <Eigen/SparseCore>

#include <thread>

#include "checks.hpp"

TEST_SUITE_BEGIN("threads");

TEST_CASE("monitors learn beside their callers, and windows and running folds are read side by side") {
  const MatrixXd x = Random(9).rows(2400, 40, decay(40, 1));
  WindowedPCA window({.n_components = 2}, {.rows = 500, .panes = 8});
  window.partial_fit(x);
  const IncrementalPCA pca = fit({.n_components = 2, .solver = Solver::truncated}, x);
  std::array<std::string, 3> results;
  std::vector<std::thread> threads;
  threads.reserve(results.size());
  for (std::string& result : results) {
    threads.emplace_back([&] {
      AdaptiveMonitor live({}, {.warmup = 200, .refresh = 50});
      for (Index i = 0; i < 500; ++i) {
        live.step(x.row(i).head(8));
      }
      result = bytes_of(window.model()) + bytes_of(pca.model()) + bytes_of(live);
    });
  }
  std::ranges::for_each(threads, &std::thread::join);
  CHECK((results[0] == results[1] && results[1] == results[2]));
}

namespace {

class WithThreads {
 public:
  explicit WithThreads(int count) { set_thread_count(count); }
  WithThreads(const WithThreads&) = delete;
  WithThreads& operator=(const WithThreads&) = delete;
  ~WithThreads() { set_thread_count(0); }
};

template <class Work>
void on_four_threads(Work work) {
  std::array<std::jthread, 4> threads;
  for (std::size_t i = 0; i < threads.size(); ++i) {
    threads.at(i) = std::jthread(work, i);
  }
}

}  // namespace

TEST_CASE("the number of threads changes no bit") {
  const RowMatrix x =
      Random(1).rows(4200, 20, decay(20)).replicate(1, 30) + 0.3 * MatrixXd::Random(4200, 600);
  for (const Solver solver : both_solvers) {
    for (const Precision precision : {Precision::single, Precision::double_}) {
      std::vector<std::pair<std::string, MatrixXd>> results;
      for (const int count : {1, 3}) {
        const WithThreads threads(count);
        IncrementalPCA pca({.n_components = 4, .solver = solver, .precision = precision});
        pca.partial_fit(x);
        results.emplace_back(bytes_of(pca), pca.model().transform(x));
      }
      CHECK(results[0].first == results[1].first);
      CHECK(results[0].second == results[1].second);
    }
  }
}

TEST_CASE("of several bad rows the first is named, whichever thread meets it") {
  const WithThreads threads(3);
  RowMatrix x = Random(2).normal(3000, 200);
  const Model model = fit({.n_components = 20}, x.topRows(50)).model();
  x.col(9).tail(2000).setConstant(HUGE_VAL);
  CHECK_THROWS_WITH_AS((void)model.transform(x), Contains("row 1000, column 9"), InvalidInput);
}

TEST_CASE("threads read one estimator and one model at once, and learn on copies of it") {
  const WithThreads threads(2);
  Random random(3);
  const MatrixXd x = random.rows(1400, 150, decay(150));
  const MatrixXd gappy = random.with_gaps(x.topRows(40), 0.1);
  for (const Solver solver : both_solvers) {
    const IncrementalPCA pca = fit({.n_components = 3, .solver = solver, .missing = Missing::skip_row}, x);
    const Model shared = pca.model();
    std::array<std::string, 4> learned;
    std::array<MatrixXd, 4> scores;
    on_four_threads([&](std::size_t i) {
      scores.at(i) = shared.transform(gappy) + pca.model().transform(gappy);
      scores.at(i)(0, 0) += Monitor(shared).check(gappy).back().spe + shared.score_samples(gappy).sum();
      IncrementalPCA copy = pca;
      copy.partial_fit(x);
      copy.merge(from_bytes(bytes_of(pca)));
      learned.at(i) = bytes_of(copy);
    });
    for (std::size_t i = 1; i < 4; ++i) {
      CHECK(learned.at(i) == learned[0]);
      CHECK(scores.at(i) == scores[0]);
    }
  }
}

TEST_CASE("one thread learns while others use its earlier models") {
  const MatrixXd x = Random(4).rows(600, 100, decay(100));
  IncrementalPCA pca({.n_components = 3});
  std::array<double, 6> limits{};
  {
    std::vector<std::jthread> readers;
    for (double& limit : limits) {
      pca.partial_fit(x.topRows(512));
      readers.emplace_back([&limit, model = pca.model()] { limit = Monitor(model).spe_limit(); });
    }
  }
  CHECK(limits.front() == doctest::Approx(limits.back()).epsilon(0.01));
}

TEST_SUITE_END();

TEST_CASE("a child that is forked after the threads have run can use them too" *
          doctest::test_suite("fork")) {
  const WithThreads threads(2);
  const MatrixXd x = Random(5).normal(1100, 300);
  const std::string expected = bytes_of(fit({.n_components = 2}, x));
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(bytes_of(fit({.n_components = 2}, x)) == expected ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  CHECK(status == 0);
}

TEST_CASE("the number of threads changes no bit of a sparse or a refined fit") {
  Random random(7);
  const MatrixXd dense = random.rows(1500, 500, decay(100, 0.2), 0.1);
  const Eigen::SparseMatrix<double, Eigen::RowMajor> sparse = dense.sparseView(1, 0.5);
  const auto results = [&](int threads) {
    const WithThreads limit(threads);
    const Options options{.n_components = 12, .solver = Solver::truncated};
    const Model exact = fit_all({.n_components = 12}, sparse).model();
    return std::pair(bytes_of(fit_all(options, dense)) + bytes_of(fit_all(options, sparse)) + bytes_of(exact),
                     exact.transform(sparse));
  };
  REQUIRE(sparse.nonZeros() < dense.size() / 20);
  CHECK(results(1) == results(3));
}
