// Fits one stream with all of the truncated solver's heuristics, and then without each.
// Usage: heuristics FILE D K, where FILE holds row-major doubles. Prints a line for each: name, variances,
// components.

#include <filesystem>
#include <fstream>
#include <iomanip>
#include <iostream>

#include "fit/estimator.hpp"

int main(int argc, char** argv) try {
  using namespace streampca::detail;  // NOLINT(google-build-using-namespace)
  const std::vector<std::string> words(argv + 1, argv + argc);
  const auto bytes = static_cast<std::streamsize>(std::filesystem::file_size(words.at(0)));
  const streampca::Index d = std::stol(words.at(1));
  Matrix x(bytes / d / streampca::Index{sizeof(double)}, d);
  std::ifstream(words.at(0), std::ios::binary).read(reinterpret_cast<char*>(x.data()), bytes);
  const streampca::Options options{.n_components = std::stol(words.at(2)),
                                   .solver = streampca::Solver::truncated};

  const auto fit = [&](const char* name, const Policy& policy) {
    Plan plan = make_plan(options, d, streampca::ElementType::f64);
    plan.policy = policy;
    Estimator estimator(Past::empty(plan));
    estimator.add(streampca::MatrixView::row_major(x.data(), x.rows(), d), nullptr);
    const ModelData model = estimator.model();
    std::cout << name << ' ' << std::setprecision(17) << model.explained_variance << ' '
              << model.components.reshaped<Eigen::RowMajor>().transpose() << '\n';
  };
  fit("all", {});
  fit("row_probes", {.row_probes = false});
  fit("random_probes", {.random_probes = false});
  fit("outlier_rows", {.outlier_rows = false});
  fit("repeat_passes", {.repeat_passes = false});
  fit("age_scouts", {.age_scouts = false});
  fit("untilt_newcomers", {.untilt_newcomers = false});
  fit("rank_by_arrears", {.rank_by_arrears = false});
  fit("rank_by_sketch", {.rank_by_sketch = false});
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
