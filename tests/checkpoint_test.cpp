#include <boost/archive/binary_iarchive.hpp>
#include <boost/archive/binary_oarchive.hpp>
#include <boost/archive/text_iarchive.hpp>
#include <boost/archive/text_oarchive.hpp>
#include <boost/archive/xml_iarchive.hpp>
#include <boost/archive/xml_oarchive.hpp>
#include <cstring>
#include <fstream>
#include <iterator>

#include <streampca/serialization.hpp>

#include "checks.hpp"
#include "fuzz/reseal.hpp"

TEST_SUITE_BEGIN("checkpoint");

namespace {

IncrementalPCA small_estimator(Solver solver) {
  return fit({.n_components = 2, .solver = solver, .extra_components = 1, .block_rows = 8},
             Random(1).normal(21, 5));
}

template <class Out, class In>
void check_round_trip() {
  IncrementalPCA pca = small_estimator(Solver::truncated);
  const IncrementalPCA earlier = pca;
  std::stringstream stream;
  {
    Out archive(stream);
    archive << boost::serialization::make_nvp("first", pca);
    pca.partial_fit(Random(2).normal(9, 5));
    const Model model = pca.model();
    archive << boost::serialization::make_nvp("second", pca)
            << boost::serialization::make_nvp("model", model);
  }
  IncrementalPCA first;
  IncrementalPCA second;
  Model model;
  In archive(stream);
  archive >> boost::serialization::make_nvp("first", first) >>
      boost::serialization::make_nvp("second", second) >> boost::serialization::make_nvp("model", model);
  CHECK(bytes_of(first) == bytes_of(earlier));
  CHECK(bytes_of(second) == bytes_of(pca));
  CHECK(bytes_of(model) == bytes_of(pca.model()));
}

}  // namespace

TEST_CASE("metadata of any bytes comes back") {
  const Metadata metadata{{"offset", "81920"}, {"", std::string("\0\xff\n", 3)}};
  std::stringstream stream;
  save(small_estimator(Solver::exact), stream, metadata);
  CHECK(load(stream).metadata == metadata);
}

TEST_CASE("a frozen model is small, holds no raw rows, and monitors alike") {
  const MatrixXd x = Random(2).rows(1000, 200, decay(200));
  const IncrementalPCA pca = fit({.n_components = 3}, x);
  const std::string frozen = bytes_of(pca.model());
  const std::string raw(reinterpret_cast<const char*>(&x(999, 0)), sizeof(double));
  CHECK(bytes_of(pca).find(raw) != std::string::npos);
  CHECK(frozen.find(raw) == std::string::npos);
  CHECK(frozen.size() < 40 * 200 * sizeof(double));
  for (const std::string& bytes : {frozen, bytes_of(pca)}) {
    std::istringstream in(bytes);
    const Model model = load_model(in);
    CHECK(model.transform(x) == pca.model().transform(x));
    CHECK(Monitor(model).spe_limit() == Monitor(pca.model()).spe_limit());
  }
  CHECK_THROWS_WITH_AS(from_bytes(frozen), Contains("frozen model"), InvalidCheckpoint);
}

TEST_CASE("objects travel exactly inside the caller's archives") {
  check_round_trip<boost::archive::binary_oarchive, boost::archive::binary_iarchive>();
  check_round_trip<boost::archive::text_oarchive, boost::archive::text_iarchive>();
  check_round_trip<boost::archive::xml_oarchive, boost::archive::xml_iarchive>();
}

TEST_CASE("damage is refused with its cause") {
  const std::string good = bytes_of(small_estimator(Solver::truncated));
  for (std::size_t i = 0; i < good.size(); ++i) {
    std::string flipped = good;
    flipped[i] = static_cast<char>(flipped[i] ^ (1 << (i % 8)));
    CHECK_THROWS_WITH_AS(from_bytes(flipped), Contains("damaged"), InvalidCheckpoint);
    CHECK_THROWS_WITH_AS(from_bytes(good.substr(0, i)), Contains(i == 0 ? "empty" : "truncated"),
                         InvalidCheckpoint);
  }
  CHECK_THROWS_WITH_AS(from_bytes(good + "\n"), Contains("trailing"), InvalidCheckpoint);
  CHECK_THROWS_WITH_AS(from_bytes("a,b\n1,2\n"), Contains("not a streampca file"), InvalidCheckpoint);
  std::string newer = good;
  newer[8] = 2;
  CHECK_THROWS_WITH_AS(from_bytes(reseal(newer)), Contains("version 2 is newer"), InvalidCheckpoint);
}

TEST_CASE("impossible contents behind a valid checksum are refused, or harmless") {
  for (const Solver solver : both_solvers) {
    const IncrementalPCA pca = small_estimator(solver);
    for (const std::string& good : {bytes_of(pca), bytes_of(pca.model())}) {
      for (const double poison : {std::nan(""), -1.0, 1e305, 1e-300}) {
        for (std::size_t i = 24; i + 12 <= good.size(); ++i) {
          std::string bad = good;
          std::memcpy(&bad[i], &poison, sizeof poison);
          std::istringstream in(reseal(bad));
          CAPTURE(i);
          try {
            const Model model = load_model(in);
            REQUIRE(model.explained_variance().minCoeff<Eigen::PropagateNaN>() >= 0);
            REQUIRE(model.variance().minCoeff<Eigen::PropagateNaN>() >= 0);
            REQUIRE(model.transform(MatrixXd::Ones(1, 5)).allFinite());
          } catch (const InvalidCheckpoint& error) {
            REQUIRE(Contains("impossible contents").checkWith(error.what()));
          }
        }
      }
    }
  }
}

TEST_CASE("files of format 1 load, resume, and are still what the writer produces") {
  const auto stored = [](const std::string& name) {
    std::ifstream file(std::string(TESTS_FOLDER) + "/format1/" + name, std::ios::binary);
    return std::string(std::istreambuf_iterator<char>(file), {});
  };
  // Each holds the first 100 rows of Wine, with k = 3, standardised, in blocks of 32.
  const MatrixXd x = bundled("wine");
  const BatchSvd oracle(x, {.standardize = true});
  for (const std::string name : {"exact.state", "truncated.state", "gaps.state"}) {
    CAPTURE(name);
    std::istringstream in(stored(name));
    auto [pca, metadata] = load(in);
    CHECK(metadata == Metadata{{"rows", "100"}});
    std::ostringstream out;
    save(pca, out, metadata);
    CHECK(out.str() == stored(name));
    pca.partial_fit(x.bottomRows(78));
    CHECK(oracle.excess_residual(pca.model().components()) < (name == "exact.state" ? 1e-12 : 0.02));
    CHECK(pca.model().component_errors().maxCoeff() < 0.2);
  }
  std::istringstream model_file(stored("frozen.model"));
  const Model model = load_model(model_file);
  check_equals_batch_svd(model, BatchSvd(x.topRows(100), {.standardize = true}));
  CHECK(bytes_of(model) == stored("frozen.model"));
  std::istringstream monitor_file(stored("adaptive.monitor"));
  AdaptiveMonitor monitor = load_monitor(monitor_file).monitor;
  CHECK(bytes_of(monitor) == stored("adaptive.monitor"));
  CHECK_FALSE(monitor.step(monitor.monitor().model().mean()).alarm);
  CHECK(monitor.step(x.row(177)).alarm);
}
