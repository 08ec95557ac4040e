// The index of trained and adaptive monitors.

#include "plant.hpp"

TEST_SUITE_BEGIN("alarms");

namespace {

constexpr Index normal_rows = 500;

/// The verdicts on the rows after the normal ones.
std::vector<Check> verdicts(bool adapts, const MatrixXd& x) {
  if (!adapts) {
    return Monitor::trained_on(x.topRows(normal_rows)).check(x.bottomRows(x.rows() - normal_rows));
  }
  AdaptiveMonitor live;
  const std::vector<Step> steps = run(live, x);
  return {steps.begin() + normal_rows, steps.end()};
}

double alarm_share(const std::vector<Check>& checks) { return ::alarm_share(checks, 0, std::ssize(checks)); }

double blamed_share(const std::vector<Check>& checks, Index first, Index sensor) {
  const auto blames = [&](const Check& check) { return check.alarm && check.suspect == sensor; };
  return static_cast<double>(std::count_if(checks.begin() + first, checks.end(), blames)) /
         static_cast<double>(std::ssize(checks) - first);
}

/// One random walk in all the sensors, under noise of deviation 0.2.
MatrixXd wandering_together(Random& random, Index n, Index d) {
  return autoregressive(random, n, 1, 0.9999) * VectorXd::LinSpaced(d, 0.5, 1.5).transpose() +
         0.2 * random.normal(n, d);
}

bool same_verdict(const Check& a, const Check& b) {
  return a.index == b.index && a.t2 == b.t2 && a.spe == b.spe && a.alarm == b.alarm && a.suspect == b.suspect;
}

}  // namespace

TEST_CASE("about 1% of normal rows alarm, however slowly they move" * doctest::test_suite("long")) {
  Random random(1);
  for (const bool adapts : {false, true}) {
    for (const Index d : {1, 8, 52, 200}) {
      for (const double phi : {0.0, 0.5, 0.9, 0.99}) {
        INFO("adapts ", adapts, ", d ", d, ", phi ", phi);
        double share = 0;
        for (int trial = 0; trial < 3; ++trial) {
          share += alarm_share(verdicts(adapts, autoregressive(random, 3000, d, phi))) / 3;
        }
        CHECK(share >= 0.005);
        CHECK(share <= 0.04);
      }
    }
  }
}

TEST_CASE("a bias of ten noise deviations is blamed on its sensor for as long as it lasts") {
  Random random(2);
  for (const bool adapts : {false, true}) {
    for (Index trial = 0; trial < 16; ++trial) {
      INFO("adapts ", adapts, ", trial ", trial);
      MatrixXd x = trial < 8 ? plant(random, 1600) : wandering_together(random, 1600, 8);
      x.col(trial % 8).tail(800).array() += 2;
      const std::vector<Check> checks = verdicts(adapts, trial % 2 == 0 ? x : random.with_gaps(x, 0.02));
      CHECK(::alarm_share(checks, 0, 300) < 0.1);
      CHECK(blamed_share(checks, 302, trial % 8) > 0.95);
    }
  }
}

TEST_CASE("so it is among more sensors than there are training rows" * doctest::test_suite("long")) {
  Random random(3);
  for (const bool adapts : {false, true}) {
    MatrixXd x = wandering_together(random, 1600, 600);
    x.col(77).tail(500).array() += 2;
    const std::vector<Check> checks = verdicts(adapts, x);
    CHECK(::alarm_share(checks, 0, 600) < 0.06);
    CHECK(blamed_share(checks, 602, 77) > 0.99);
  }
}

TEST_CASE("the jump of a sensor that wanders alone is blamed on it") {
  Random random(4);
  for (const Index d : {5, 150}) {
    MatrixXd x = autoregressive(random, 700, d, 0.99);
    x.col(3).tail(100).array() += 10;
    const Check check = verdicts(false, x).at(100);
    CHECK((check.alarm && check.suspect == 3));
  }
}

TEST_CASE("contributions name the sensor, for the last row and for any other") {
  Random random(5);
  MatrixXd x = wandering_together(random, 900, 6);
  x.col(4).segment(600, 100).array() += 2;
  x.col(1).tail(50).array() -= 2;
  Monitor monitor = Monitor::trained_on(x.topRows(500));
  monitor.check(x.bottomRows(400));
  for (const auto& [row, sensor] : {std::pair{650, 4}, {899, 1}}) {
    const std::vector<double> blame = monitor.contributions(x.row(row)).combined;
    CHECK(std::ranges::max_element(blame) - blame.begin() == sensor);
  }
}

TEST_CASE("alarms do not depend on units, even for a sensor that was constant") {
  Random random(6);
  MatrixXd x(1500, 12);
  x << plant(random, 1500), wandering_together(random, 1500, 3), VectorXd::Constant(1500, 0.3);
  x.col(11).segment(800, 30).array() += 0.1;
  x.col(2).tail(100).array() += 1;
  const VectorXd units = VectorXd::LinSpaced(12, 9, -9).unaryExpr([](double p) { return std::pow(10, p); });
  for (const bool adapts : {false, true}) {
    const std::vector<Check> plain = verdicts(adapts, x);
    const std::vector<Check> scaled = verdicts(adapts, x * units.asDiagonal());
    for (std::size_t i = 0; i < plain.size(); ++i) {
      REQUIRE(scaled[i].index == doctest::Approx(plain[i].index).epsilon(1e-6));
    }
    CHECK((plain[300].suspect == 11 && plain[329].alarm));
    CHECK(::alarm_share(plain, 330, 500) < 0.05);
  }
}

TEST_CASE("status bits, a quantised sensor and marks for no reading neither flood nor blind it") {
  Random random(7);
  MatrixXd x(3000, 12);
  x << plant(random, 3000), MatrixXd::Zero(3000, 2), (0.2 * random.normal(3000, 1)).array().round(),
      MatrixXd::Zero(3000, 1);
  x.col(8).segment(100, 3).setOnes();  // rarely on
  x.col(8).segment(1000, 400).setOnes();
  for (Index i = 0; i < 3000; ++i) {
    x(i, 9) = i / 170 % 2 == 0 ? 0 : 1;
    x(i, 11) = i > 600 && i % 5 == 0 ? 1 : 0;  // it begins to flicker
  }
  x(200, 3) = -9999;
  x.col(5).segment(300, 40).setConstant(-9999);
  CHECK(Monitor::trained_on(x.topRows(500)).model().variance().maxCoeff() < 2);
  for (const Index sensor : {3, 5}) {
    for (const bool adapts : {false, true}) {
      MatrixXd faulty = x;
      faulty.col(sensor).tail(300).array() += 2;
      const std::vector<Check> checks = verdicts(adapts, faulty);
      CHECK(::alarm_share(checks, 0, 2200) < 0.06);
      CHECK(blamed_share(checks, 2202, sensor) > 0.99);
    }
  }
}

TEST_CASE("too few training rows are refused") {
  const MatrixXd x = Random(8).normal(99, 3);
  CHECK_THROWS_WITH_AS(Monitor::trained_on(x), Contains("at least 100"), InvalidInput);
  CHECK_THROWS_WITH_AS(AdaptiveMonitor({}, {.warmup = 99}), Contains("at least 100"), InvalidInput);
  CHECK_THROWS_AS(Monitor().check(x), InvalidInput);
}

TEST_CASE("an outage alarms, is not learned, and leaves no alarm behind") {
  Random random(9);
  MatrixXd x = wandering_together(random, 2400, 8);
  x.middleRows(700, 300).setConstant(std::nan(""));
  x.block(1000, 7, 100, 1).setConstant(std::nan(""));
  x.block(1300, 0, 50, 6).setConstant(std::nan(""));
  x.middleRows(1700, 200).rowwise() = x.row(1699).eval();  // the logger repeats itself
  AdaptiveMonitor live;
  const std::vector<Step> steps = run(live, x);
  for (const auto& [row, missing] : {std::pair{700, 8}, {999, 8}, {1320, 6}, {1750, 0}}) {
    const Step& step = steps.at(row);
    CHECK((step.alarm && std::isinf(step.index) && step.n_missing == missing && !step.learned));
  }
  CHECK((steps[999].stalled && !steps[1020].stalled && steps[1050].n_missing == 1));
  for (const Index end : {1000, 1350, 1900}) {
    CHECK(::alarm_share(steps, end, 200) < 0.08);
  }
  CHECK(Monitor(live.monitor().model()).check(x.row(700)).alarm);
}

TEST_CASE("a slow ramp is absorbed, and reported as drift") {
  Random random(10);
  MatrixXd x = plant(random, 20'000);
  x.col(2) += VectorXd::LinSpaced(20'000, 0, 4);
  AdaptiveMonitor live;
  const std::vector<Step> steps = run(live, x);
  CHECK(::alarm_share(steps, 500, 19'500) < 0.04);
  CHECK(steps[1000].drift < 0.3);
  CHECK(steps.back().drift == doctest::Approx(4).epsilon(0.15));
  CHECK(live.drift()[2] == steps.back().drift);
  CHECK(std::abs(live.drift()[3]) < 0.3);
}

TEST_CASE("relearning can go on scoring against the old model") {
  Random random(11);
  MatrixXd x = plant(random, 2600);
  x.col(1).tail(1800).array() += 3;
  AdaptiveMonitor live;
  CHECK(run(live, x.topRows(1100)).back().stalled);
  live.relearn(Meanwhile::keep_scoring);
  const std::vector<Step> steps = run(live, x.bottomRows(1500));
  CHECK((steps[698].warming_up && steps[698].alarm && steps[698].suspect == 1 && !steps[699].warming_up));
  CHECK(::alarm_share(steps, 700, 800) < 0.04);
}

TEST_CASE("a sensor that comes alive after the warm-up is taken in") {
  Random random(12);
  MatrixXd x = plant(random, 3000);
  x.col(0).head(800).setConstant(std::nan(""));
  x.col(0).tail(200).array() += 2;
  const std::vector<Check> checks = verdicts(true, x);
  CHECK(::alarm_share(checks, 0, 2300) < 0.04);
  CHECK(blamed_share(checks, 2302, 0) > 0.99);
}

TEST_CASE("a trained monitor is saved and copied with its calibration, and a refused batch changes nothing") {
  Random random(13);
  const MatrixXd x =
      random.with_gaps(plant(random, 9000) + autoregressive(random, 9000, 1, 0.95).replicate(1, 8), 0.02);
  Monitor monitor = Monitor::trained_on(x.topRows(300), {.confidence = 0.9, .consecutive = 2});
  monitor.calibrate(x.middleRows(300, 4000));
  monitor.check(x.middleRows(4300, 100));
  std::istringstream in(bytes_of(monitor));
  Monitor loaded = load_frozen_monitor(in);
  Monitor shared = monitor.without_raw_rows();
  CHECK_THROWS_AS(loaded.check(stacked(x.topRows(5), MatrixXd::Constant(1, 8, HUGE_VAL))), InvalidInput);

  const std::vector<Check> checks = monitor.check(x.bottomRows(4600));
  CHECK(static_cast<double>(std::ranges::count_if(checks, &Check::over_limit)) ==
        doctest::Approx(460).epsilon(0.25));
  for (Index i = 4400; const Check& check : checks) {
    REQUIRE(same_verdict(check, loaded.check(x.row(i))));
    REQUIRE(same_verdict(check, shared.check(x.row(i++))));
  }
}

TEST_CASE("limits set by hand keep their textbook meaning") {
  Random random(14);
  AdaptiveMonitor live({.n_components = 2}, {.monitor = {.t2_limit = 9, .spe_limit = 0.6}});
  for (const Step& step : run(live, plant(random, 2000))) {
    REQUIRE(step.alarm == (step.t2 > 9 || step.spe > 0.6));
  }
}
