// One thread learns the last 5000 rows of a stream that turns, while two others score against the latest
// model.

#include <atomic>
#include <iostream>
#include <random>
#include <streampca/streampca.hpp>
#include <thread>

int main() {
  streampca::LatestModel latest;
  std::atomic<bool> done = false;
  std::atomic<int> scored = 0;
  const auto serve = [&] {
    const std::vector<double> request{1, 2, 3};
    while (!done) {
      if (const std::optional<streampca::Model> model = latest.get()) {
        scored += model->transform(request).allFinite() ? 1 : 0;
      }
      std::this_thread::yield();
    }
  };
  std::thread first(serve);
  std::thread second(serve);

  std::mt19937 engine(1);  // NOLINT(bugprone-random-generator-seed): the example should repeat
  std::normal_distribution<double> noise;
  const auto next_batch = [&](int number) {
    Eigen::MatrixXd batch = Eigen::MatrixXd::NullaryExpr(500, 3, [&] { return noise(engine); });
    batch.col(number < 50 ? 0 : 2) *= number < 50 ? 1000 : 10;
    return batch;
  };
  streampca::WindowedPCA recent({.n_components = 1}, {.rows = 5000, .panes = 10});
  for (int number = 0; number < 100 || scored == 0; ++number) {
    recent.partial_fit(next_batch(number));
    latest.publish(recent.model());
  }
  done = true;
  first.join();
  second.join();

  std::cout << scored << " requests; the main direction is now " << latest.get()->components() << '\n';
  return std::abs(latest.get()->components()(0, 2)) > 0.999 ? 0 : 1;
}
