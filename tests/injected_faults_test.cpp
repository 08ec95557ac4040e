// This program replaces a few functions of LAPACK and the C library, to make them fail or to count calls.

#include <dlfcn.h>
#include <malloc.h>
#include <unistd.h>

#include <cerrno>
#include <set>

#include "checks.hpp"

namespace {

std::set<std::string> broken;
bool device_is_full = false;
thread_local std::int64_t allocations = 0;

template <class... Arguments>
void lapack(const char* name, int* info, Arguments... arguments) {
  reinterpret_cast<void (*)(Arguments...)>(dlsym(RTLD_NEXT, name))(arguments...);
  *info = broken.contains(name) ? 1 : *info;
}

template <class Call>
bool allocates(Call call) {
  const std::int64_t before = allocations;
  call();
  return allocations > before;
}

std::size_t bytes_in_use() { return mallinfo2().uordblks + mallinfo2().hblkhd; }

}  // namespace

// NOLINTBEGIN(readability-*,bugprone-reserved-identifier,cert-dcl*)
extern "C" {
using P = void*;
using N = std::size_t;
void dsyevd_(P a, P b, P c, P d, P e, P f, P g, P h, P i, P j, int* info, N x, N y) {
  lapack("dsyevd_", info, a, b, c, d, e, f, g, h, i, j, info, x, y);
}
void dstein_(P a, P b, P c, P d, P e, P f, P g, P h, P i, P j, P k, P l, int* info) {
  lapack("dstein_", info, a, b, c, d, e, f, g, h, i, j, k, l, info);
}
void dsyev_(P a, P b, P c, P d, P e, P f, P g, P h, int* info, N x, N y) {
  lapack("dsyev_", info, a, b, c, d, e, f, g, h, info, x, y);
}
void dgesdd_(P a, P b, P c, P d, P e, P f, P g, P h, P i, P j, P k, P l, P m, int* info, N x) {
  lapack("dgesdd_", info, a, b, c, d, e, f, g, h, i, j, k, l, m, info, x);
}

ssize_t pwrite64(int descriptor, const void* bytes, size_t size, off64_t offset) {
  if (device_is_full && offset > 0) {
    errno = ENOSPC;
    return -1;
  }
  const auto real = reinterpret_cast<decltype(&pwrite64)>(dlsym(RTLD_NEXT, "pwrite64"));
  return real(descriptor, bytes, device_is_full ? size / 2 : size, offset);
}

void* __libc_memalign(size_t, size_t);
void* aligned_alloc(size_t alignment, size_t size) noexcept {
  ++allocations;
  return __libc_memalign(alignment, size);
}

void* __libc_malloc(size_t);
void* malloc(size_t size) noexcept {
  ++allocations;
  return __libc_malloc(size);
}
}
// NOLINTEND(readability-*,bugprone-reserved-identifier,cert-dcl*)

TEST_CASE("a LAPACK failure falls back, or throws with the model intact" *
          doctest::skip(backend() == "Eigen")) {
  const MatrixXd x = Random(1).rows(3000, 60, decay(10, 9));
  const BatchSvd oracle(x);
  broken = {"dsyevd_", "dstein_", "dgesdd_"};
  for (const Solver solver : both_solvers) {
    check_equals_batch_svd(fit({.n_components = 12, .solver = solver}, x).model(), oracle);
  }
  IncrementalPCA pca = fit({.n_components = 12, .solver = Solver::truncated}, x.topRows(1500));
  const std::string before = bytes_of(pca);
  broken.insert("dsyev_");
  CHECK_THROWS_AS(pca.partial_fit(x), NumericalError);
  CHECK_THROWS_AS(pca.merge(pca), NumericalError);
  broken.clear();
  CHECK(bytes_of(pca) == before);
}

TEST_CASE("a device that fills up leaves the old file") {
  const TemporaryFolder folder;
  save(fit({}, MatrixXd::Ones(3, 4)), folder / "job");
  device_is_full = true;
  CHECK_THROWS_WITH_AS(save(fit({}, MatrixXd::Ones(9, 4)), folder / "job"), Contains("No space left"),
                       IoError);
  device_is_full = false;
  CHECK(load(folder / "job").pca.n_samples_seen() == 3);
  CHECK(std::distance(std::filesystem::directory_iterator(folder.path()), {}) == 1);
}

TEST_CASE("checking and transforming a row allocate nothing, and adding one only as it closes a block") {
  const RowMatrix x = Random(2).rows(3000, 52, decay(52));
  const Options options{.n_components = 10, .solver = Solver::exact, .block_rows = 100};
  IncrementalPCA pca = fit(options, x.topRows(599));
  const Model model = pca.model();
  Monitor monitor(model);
  Eigen::Matrix<float, 1, 10> scores;
  monitor.check(x.row(0));
  int closes = 0;
  for (Index i = 601; i < x.rows(); ++i) {
    REQUIRE_FALSE(allocates([&] { monitor.check(x.row(i)); }));
    REQUIRE_FALSE(allocates([&] { model.transform_into(x.row(i), scores); }));
    if (allocates([&] { pca.partial_fit(x.row(i)); })) {
      REQUIRE(pca.n_samples_seen() % 100 <= 1);  // the row after takes the next block's room
      ++closes;
    }
  }
  CHECK(closes >= 23);
}

TEST_CASE("after the warm-up a step allocates nothing, whatever the row") {
  for (const Index d : {52, 300}) {
    Random random(7);
    RowMatrix x = random.with_gaps(random.rows(2600, d, 10 * decay(5), 1), 0.02);
    x.col(1).head(700).setConstant(std::nan(""));  // it comes alive, so the monitor trains again
    x.col(2).segment(800, 100).setConstant(0.5);
    x.block(1000, 0, 5, d / 3).setConstant(std::nan(""));
    x.middleRows(1100, 5).setConstant(std::nan(""));
    x.col(3).segment(1200, 20).array() += 30;
    AdaptiveMonitor live;
    Monitor trained = Monitor::trained_on(x.topRows(500));
    for (Index i = 0; i < x.rows(); ++i) {
      CAPTURE(i);
      const bool allocated =
          allocates([&] { live.step(x.row(i)); }) || allocates([&] { trained.check(x.row(i)); });
      REQUIRE((i < 500 || !allocated));
    }
    CHECK(live.estimator().n_samples_seen() > 2000);
  }
}

TEST_CASE("memory follows the data") {
  const MatrixXd x = Random(5).normal(1151, 52);  // one row short of closing a block
  const auto bytes_each = [](Index count, const MatrixXd& rows) {
    const std::size_t before = bytes_in_use();
    std::vector<std::pair<IncrementalPCA, Model>> fitted;
    for (Index i = 0; i < count; ++i) {
      IncrementalPCA pca = fit({.n_components = 3}, rows, 50);
      const Model model = pca.model();
      fitted.emplace_back(std::move(pca), model);
    }
    return static_cast<Index>(bytes_in_use() - before) / count;
  };
  CHECK(bytes_each(100, x) < 145'000);
  CHECK(bytes_each(100, x.topRows(5)) < 20'000);
  CHECK(bytes_each(10, Random(6).normal(5, 4096)) < 2'000'000);
}

TEST_CASE("memory does not grow with the rows, and wide data never takes d x d") {
  const MatrixXd x = Random(3).normal(2048, 300);
  for (const Solver solver : both_solvers) {
    IncrementalPCA pca = fit({.n_components = 5, .solver = solver}, x.replicate(2, 1));
    const std::size_t before = bytes_in_use();
    for (int round = 0; round < 18; ++round) {
      pca.partial_fit(x);
    }
    CHECK(bytes_in_use() <= before + 100'000);
  }
  const MatrixXd wide = Random(4).normal(20, 100'000);
  const std::size_t before = bytes_in_use();
  const IncrementalPCA pca = fit({}, wide);
  const Model model = pca.model();
  CHECK(model.n_components() == 20);
  CHECK(bytes_in_use() - before < 200'000'000);
}
