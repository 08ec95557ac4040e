#include <boost/archive/binary_iarchive.hpp>
#include <boost/archive/binary_oarchive.hpp>
#include <boost/archive/text_iarchive.hpp>
#include <boost/archive/text_oarchive.hpp>
#include <boost/archive/xml_iarchive.hpp>
#include <boost/archive/xml_oarchive.hpp>
#include <cstring>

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
  CHECK(bytes_of(pca).contains(raw));
  CHECK(!frozen.contains(raw));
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
  newer[8] = 3;
  CHECK_THROWS_WITH_AS(from_bytes(reseal(newer)), Contains("version 3 is newer"), InvalidCheckpoint);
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

TEST_CASE("a copy without raw rows has none, reports the same components, and goes on") {
  Random random(3);
  // Equal variances, between which only rounding chooses.
  const MatrixXd turned = random.directions(30, 30) * random.directions(30, 90);
  for (const MatrixXd& x : {turned, random.rows(1300, 90, decay(12))}) {
    for (const Solver solver : both_solvers) {
      const Options options{.n_components = 10, .center = false, .solver = solver, .block_rows = 20};
      const IncrementalPCA pca = fit(options, x.topRows(x.rows() - 1));
      const std::string bytes = bytes_of(pca.without_raw_rows());
      for (const double value : x.col(3)) {
        REQUIRE(bytes.find(std::string(reinterpret_cast<const char*>(&value) + 1, 7)) == std::string::npos);
      }
      IncrementalPCA copy = from_bytes(bytes);
      CHECK(copy.model().components() == pca.model().components());
      copy.partial_fit(x.bottomRows(1));
      copy.merge(copy);
      CHECK(distance(copy.model().singular_values(),
                     std::sqrt(2) * BatchSvd(x, options).singular_values.head(10)) < 1e-9);
    }
  }
}

TEST_CASE("tuning state of another revision is passed over") {
  const MatrixXd x = Random(4).rows(400, 12, decay(3));
  IncrementalPCA pca = fit({.n_components = 2, .extra_components = 2, .block_rows = 20}, x.topRows(300));
  std::string bytes = bytes_of(pca);
  // From the end: the checksum, no decay, no pending rows and their kind, the challenger, the arrears, their
  // length and their revision.
  char& revision = bytes[bytes.size() - 4 - 1 - 8 * (2 + 1 + 12 + 17 + 1 + 1)];
  REQUIRE(revision == 1);
  revision = 9;
  IncrementalPCA loaded = from_bytes(reseal(bytes));
  CHECK(bytes_of(loaded) != bytes_of(pca));
  loaded.partial_fit(x.bottomRows(100));
  check_equals_batch_svd(loaded.model(), BatchSvd(x));
}
