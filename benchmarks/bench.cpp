// Times one job through the C++ API and prints seconds. run.py supplies the data and the peers.
// Usage: bench JOB FILE D K BATCH SOLVER, where FILE holds row-major doubles.

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <fstream>
#include <iostream>
#include <numeric>
#include <streampca/streampca.hpp>

namespace {

using streampca::Index;
using Rows = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

template <class Work>
double seconds(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

template <class Work>
double best_of(int repeats, Work work) {
  double best = HUGE_VAL;
  for (int i = 0; i < repeats; ++i) {
    best = std::min(best, seconds(work));
  }
  return best;
}

Rows read_rows(const std::string& path, Index d) {
  const auto bytes = static_cast<Index>(std::filesystem::file_size(path));
  Rows x(bytes / d / Index{sizeof(double)}, d);
  std::ifstream(path, std::ios::binary).read(reinterpret_cast<char*>(x.data()), bytes);
  return x;
}

streampca::IncrementalPCA fit(const Rows& x, const streampca::Options& options, Index batch, bool read_each) {
  streampca::IncrementalPCA pca(options);
  for (Index row = 0; row < x.rows(); row += batch) {
    pca.partial_fit(x.middleRows(row, std::min(batch, x.rows() - row)));
    if (read_each || row + batch >= x.rows()) {
      static_cast<void>(pca.model());
    }
  }
  return pca;
}

/// A save, then a plain write and fsync of as many bytes.
void time_saving(const streampca::IncrementalPCA& pca, const std::string& path) {
  std::cout << best_of(15, [&] { streampca::save(pca, path); }) << ' ';
  const std::string bytes(std::filesystem::file_size(path), 'x');
  std::cout << best_of(15, [&] {
    const int file = ::open(path.c_str(), O_WRONLY | O_TRUNC);
    if (::write(file, bytes.data(), bytes.size()) != std::ssize(bytes) || ::fsync(file) != 0 ||
        ::close(file) != 0) {
      throw std::runtime_error("the plain write failed");
    }
  }) << ' ' << bytes.size();
}

/// The mean, the 99.9th percentile and the worst.
void time_steps(const Rows& x, const streampca::Options& options) {
  streampca::AdaptiveMonitor live(options);
  std::vector<double> times;
  for (const auto row : x.rowwise()) {
    times.push_back(seconds([&] { live.step(row); }));
  }
  std::ranges::sort(times);
  std::cout << std::reduce(times.begin(), times.end()) / static_cast<double>(times.size()) << ' '
            << times[times.size() * 999 / 1000] << ' ' << times.back();
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  const std::string& job = words.at(0);
  if (job == "backend") {
    std::cout << streampca::backend();
    return 0;
  }
  const Rows x = read_rows(words.at(1), std::stol(words.at(2)));
  const streampca::Options options{
      .n_components = std::stol(words.at(3)),
      .solver = words.at(5) == "truncated" ? streampca::Solver::truncated : streampca::Solver::automatic};
  const Index batch = std::stol(words.at(4));
  if (job == "fit" || job == "read_each") {
    std::cout << best_of(job == "fit" ? 3 : 1, [&] { fit(x, options, batch, job == "read_each"); });
  } else if (job == "transform") {
    const streampca::Model model = fit(x, options, batch, false).model();
    std::cout << best_of(3, [&] { static_cast<void>(model.transform(x)); });
  } else if (job == "save") {
    time_saving(fit(x, options, batch, false), words.at(1) + ".state");
  } else {
    time_steps(x, options);
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
