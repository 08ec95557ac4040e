// Watches six drifting sensors, survives a reboot, and names the one that fails.

#include <iostream>
#include <random>
#include <sstream>
#include <streampca/streampca.hpp>

int main() {
  constexpr int fault_starts = 6000;
  constexpr int faulty_sensor = 4;
  std::mt19937 engine(1);  // NOLINT(bugprone-random-generator-seed): the example should repeat
  std::normal_distribution<double> noise;
  const auto read_sensors = [&](int time) {
    Eigen::VectorXd row = Eigen::VectorXd::LinSpaced(6, 1, 2) * noise(engine);  // one load drives them all
    row += Eigen::VectorXd::NullaryExpr(6, [&] { return 0.1 * noise(engine); });
    row(0) += 5e-5 * time;                            // a slow drift
    row(2) = time % 50 == 0 ? std::nan("") : row(2);  // a reading that drops out
    row(faulty_sensor) += time >= fault_starts ? 1 : 0;
    return row;
  };

  streampca::AdaptiveMonitor live({.missing = streampca::Missing::impute},
                                  {.monitor = {.confidence = 0.9999}});
  for (int time = 0; time < 7000; ++time) {
    if (time == 3000) {  // a reboot; a real job saves to a path
      std::stringstream checkpoint;
      streampca::save(live, checkpoint);
      live = streampca::load_monitor(checkpoint).monitor;
    }
    if (const streampca::Step step = live.step(read_sensors(time)); step.alarm && step.suspect) {
      std::cout << "alarm at row " << time << ": look at sensor " << *step.suspect << '\n';
      return time >= fault_starts && step.suspect == faulty_sensor ? 0 : 1;
    }
  }
  return 1;
}
