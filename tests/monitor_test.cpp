#include <algorithm>
#include <fstream>
#include <iterator>

#include "plant.hpp"

TEST_SUITE_BEGIN("monitor");

namespace {

double share_over(const std::vector<Check>& checks, double Check::* statistic, double Check::* limit) {
  const auto over =
      std::ranges::count_if(checks, [&](const Check& check) { return check.*statistic > check.*limit; });
  return static_cast<double>(over) / static_cast<double>(checks.size());
}

void check_one_percent(const std::vector<Check>& checks) {
  CHECK(std::abs(share_over(checks, &Check::t2, &Check::t2_limit) - 0.01) <= 0.004);
  CHECK(std::abs(share_over(checks, &Check::spe, &Check::spe_limit) - 0.01) <= 0.004);
}

/// Five components, and then a residual spectrum of the given shape.
VectorXd spectrum(const std::string& shape) {
  VectorXd deviations = shape == "decaying" ? decay(60) : VectorXd::Constant(60, 0.2);
  deviations.head(5) = VectorXd::LinSpaced(5, 3, 1.5);
  deviations(5) = shape == "one large" ? 1 : deviations(5);
  return deviations;
}

}  // namespace

TEST_CASE("each limit gives about 1% false alarms" * doctest::test_suite("long")) {
  for (const std::string shape : {"flat", "decaying", "one large"}) {
    Random random(1);
    const MatrixXd x = random.rows(40'000, 60, spectrum(shape));
    for (const Solver solver : both_solvers) {
      for (const double gaps : {0.0, 0.2}) {
        INFO(shape, ", solver ", static_cast<int>(solver), ", gaps ", gaps);
        const MatrixXd seen = random.with_gaps(x, gaps);
        Monitor monitor(
            fit({.n_components = 5, .solver = solver, .missing = Missing::impute}, seen.topRows(20'000))
                .model());
        check_one_percent(monitor.check(seen.bottomRows(20'000)));
      }
    }
  }
}

TEST_CASE("Jackson-Mudholkar is refused where it is invalid") {
  const Model model = fit({.n_components = 5}, Random(2).rows(3000, 60, spectrum("one large"))).model();
  CHECK_THROWS_WITH_AS(Monitor(model, {.spe_method = SpeMethod::jackson_mudholkar}), Contains("h0"),
                       InvalidInput);
}

TEST_CASE("with no residual, SPE never alarms") {
  Random random(3);
  const MatrixXd full = random.normal(500, 4);
  CHECK(share_over(Monitor(fit({}, full).model()).check(100 * full), &Check::spe, &Check::spe_limit) == 0);
  const MatrixXd flat = random.rows(1000, 9, decay(3)).array() + 1000;
  Monitor monitor(fit({.n_components = 5}, flat.topRows(500)).model());
  CHECK(share_over(monitor.check(flat), &Check::spe, &Check::spe_limit) == 0);
}

TEST_CASE("limits can be calibrated or set, and an alarm can wait for consecutive rows") {
  Random random(4);
  const MatrixXd heavy = random.normal(30'000, 6).array().cube();
  const Model model = fit({.n_components = 2}, heavy.topRows(10'000)).model();
  Monitor calibrated(model);
  calibrated.calibrate(heavy.middleRows(10'000, 10'000));
  check_one_percent(calibrated.check(heavy.bottomRows(10'000)));
  CHECK_THROWS_WITH_AS(calibrated.calibrate(heavy.topRows(50)), Contains("at least 100"), InvalidInput);

  Monitor patient(model, {.consecutive = 2, .t2_limit = 5, .spe_limit = 7});
  CHECK(patient.spe_limit() == 7);
  const VectorXd far = VectorXd::Constant(6, 100);
  CHECK_FALSE(patient.check(far).alarm);
  CHECK(patient.check(far).alarm);
  CHECK_FALSE(patient.check(model.mean()).alarm);
  CHECK_FALSE(patient.check(far).alarm);
}

TEST_CASE("a biased sensor is named, with or without a gap elsewhere") {
  Random random(5);
  Monitor monitor(
      fit({.n_components = 2, .standardize = true, .missing = Missing::impute}, plant(random, 3000)).model());
  for (const bool gap : {false, true}) {
    int named = 0;
    for (Index trial = 0; trial < 800; ++trial) {
      VectorXd row = plant(random, 1).transpose();
      row(trial % 8) += 8 * 0.2;
      row((trial + 3) % 8) += gap ? std::nan("") : 0;
      const Contributions parts = monitor.contributions(row);
      named += std::ranges::max_element(parts.combined) - parts.combined.begin() == trial % 8 ? 1 : 0;
      const Check check = monitor.check(row);
      REQUIRE(VectorXd::Map(parts.t2.data(), 8).sum() == doctest::Approx(check.t2));
      REQUIRE(VectorXd::Map(parts.spe.data(), 8).sum() == doctest::Approx(check.spe));
    }
    CHECK(named >= 760);
  }
}

TEST_CASE("the adaptive monitor follows a drift, but not a step") {
  Random random(6);
  MatrixXd x = plant(random, 24'000);
  x.col(2) += VectorXd::LinSpaced(24'000, 0, 4);
  x.col(5).tail(4000).array() += 2;
  AdaptiveMonitor monitor({.n_components = 2, .standardize = true});
  const std::vector<Step> steps = run(monitor, x);
  CHECK(steps[499].warming_up);
  CHECK(alarm_share(steps, 500, 19'500) < 0.05);
  CHECK(alarm_share(steps, 23'000, 1000) > 0.99);
  CHECK(Monitor(fit({.n_components = 2, .standardize = true}, x.topRows(500)).model())
            .check(x.row(19'000))
            .alarm);

  monitor.relearn();
  CHECK(monitor.warming_up());
  CHECK(alarm_share(run(monitor, x.bottomRows(2000)), 500, 1500) < 0.06);
}

TEST_CASE("it is quiet again once a frozen sensor is repaired") {
  for (const bool correlated : {true, false}) {
    Random random(7);
    MatrixXd x = plant(random, 7500);
    x.col(3) = correlated ? MatrixXd(x.col(3)) : random.normal(7500, 1);
    x.col(0) += VectorXd::LinSpaced(7500, 0, 1);
    x.col(3).segment(3000, 4000).setConstant(x(3000, 3));
    AdaptiveMonitor monitor({.n_components = 2, .standardize = true});
    CHECK(alarm_share(run(monitor, x), 7020, 480) < 0.08);
    AdaptiveMonitor watchful({.n_components = 2}, {.stuck_after = 30});
    const std::vector<Step> steps = run(watchful, x);
    CHECK_FALSE(steps[3028].stuck_sensor);
    CHECK(steps[3029].stuck_sensor == 3);
    CHECK(alarm_share(steps, 3029, 3971) == 1);
    CHECK_FALSE(steps[7000].stuck_sensor);
  }
}

TEST_CASE("resumed from a checkpoint it gives the same alarms, and a bad row changes nothing") {
  Random random(8);
  MatrixXd x = random.with_gaps(plant(random, 3000), 0.02);
  x.col(1).segment(1500, 100).array() += 1;
  const Options options{.n_components = 2, .missing = Missing::impute};
  AdaptiveMonitor unbroken(options, {.warmup = 200, .stuck_after = 10, .monitor = {.consecutive = 2}});
  AdaptiveMonitor resumed = unbroken;
  for (Index i = 0; i < x.rows(); ++i) {
    if (i % 97 == 0) {
      std::istringstream in(bytes_of(resumed));
      resumed = load_monitor(in).monitor;
      CHECK_THROWS_AS(resumed.step(VectorXd::Constant(8, 1e200)), InvalidInput);
    }
    const Step a = unbroken.step(x.row(i));
    const Step b = resumed.step(x.row(i));
    REQUIRE((a.t2 == b.t2 && a.spe == b.spe && a.spe_limit == b.spe_limit && a.alarm == b.alarm &&
             a.learned == b.learned));
  }
}

TEST_CASE("an infinite limit or an absurd confidence gives a number or a clear error") {
  Random random(9);
  const Model model = fit({.n_components = 2, .missing = Missing::impute}, plant(random, 500)).model();
  const Check check = Monitor(model, {.t2_limit = HUGE_VAL, .spe_limit = HUGE_VAL})
                          .check(VectorXd::Constant(8, std::nan("")));
  CHECK_FALSE(Eigen::Vector4d(check.t2, check.spe, check.t2_limit, check.spe_limit).hasNaN());
  CHECK_THROWS_WITH_AS(Monitor(model, {.confidence = 1e-300}), Contains("confidence"), InvalidInput);
  for (const double confidence : {1e-6, 1 - 1e-16}) {
    CHECK(Monitor(model, {.confidence = confidence}).t2_limit() > 0);
  }
}

TEST_CASE("a refresh that finds no limits keeps the last ones, and the monitor goes on") {
  Random random(10);
  const MatrixXd basis = random.directions(60, 60);
  const MatrixXd invalid = random.rows(4000, basis, spectrum("one large"));
  for (const Index valid_rows : {0, 600}) {
    AdaptiveMonitor monitor(
        {.n_components = 5},
        {.monitor = {.spe_method = SpeMethod::jackson_mudholkar, .t2_limit = 1e3, .spe_limit = 1e3}});
    const std::vector<Step> steps =
        run(monitor, stacked(random.rows(valid_rows, basis, spectrum("flat")), invalid));
    CHECK(steps.back().learned);
    CHECK_THROWS_AS(Monitor(monitor.estimator().model(), {.spe_method = SpeMethod::jackson_mudholkar}),
                    InvalidInput);
    std::istringstream in(bytes_of(monitor));
    CHECK(load_monitor(in).monitor.step(invalid.row(0)).spe == monitor.step(invalid.row(0)).spe);
  }
}

TEST_SUITE_END();

TEST_CASE("the Tennessee Eastman alarm rates are the published ones" *
          doctest::test_suite("tennessee_eastman")) {
  const char* folder = std::getenv("STREAMPCA_TENNESSEE_EASTMAN");
  REQUIRE(folder != nullptr);
  const auto read = [&](const std::string& name, Index cols) {
    std::ifstream file(std::filesystem::path(folder) / name);
    const std::vector<double> values{std::istream_iterator<double>(file), {}};
    return MatrixXd(RowMatrix::Map(values.data(), std::ssize(values) / cols, cols));
  };
  const auto sensors = [](const MatrixXd& all) {
    return (MatrixXd(all.rows(), 33) << all.leftCols(22), all.rightCols(11)).finished();
  };
  const Model model =
      fit({.n_components = 9, .standardize = true}, sensors(read("d00.dat", 500).transpose()), 1).model();
  Monitor monitor(model, {.spe_method = SpeMethod::jackson_mudholkar});
  CHECK(std::abs(monitor.t2_limit() - 22.3948) < 5e-5);

  // Yin et al. 2012, J. Process Control 22, in percent.
  const std::array published{6.13, 99.88, 98.75, 12.88, 100.0, 33.63, 100.0, 100.0,
                             98.0, 8.38,  60.5,  78.88, 99.13, 95.38, 100.0, 14.13};
  for (std::size_t fault = 0; fault < published.size(); ++fault) {
    const MatrixXd x = sensors(read((fault < 10 ? "d0" : "d") + std::to_string(fault) + "_te.dat", 52));
    int alarms = 0;
    for (Index i = 160; i < 960; ++i) {
      alarms += monitor.check(x.row(i)).alarm ? 1 : 0;
    }
    CHECK(std::lround(alarms * 12.5) == std::lround(100 * published.at(fault)));
  }
}
