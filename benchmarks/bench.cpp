// Times one job through the C++ API and prints seconds. run.py supplies the data and the peers.
// Usage: bench JOB TRIES FILE TYPE D K BATCH SOLVER PRECISION, where FILE holds row-major values of a NumPy
// TYPE.

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <Eigen/SVD>
#include <algorithm>
#include <chrono>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <numeric>
#include <streampca/streampca.hpp>
#include <thread>

namespace {

using streampca::Index;
template <class T>
using Rows = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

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

template <class T>
Rows<T> read_rows(const std::string& path, Index d) {
  const auto bytes = static_cast<Index>(std::filesystem::file_size(path));
  Rows<T> x(bytes / d / Index{sizeof(T)}, d);
  constexpr std::uintptr_t page = 4096;  // huge pages, as NumPy asks for
  ::madvise(reinterpret_cast<char*>(x.data()) + -reinterpret_cast<std::uintptr_t>(x.data()) % page,
            static_cast<std::size_t>(bytes) / page * page - page, MADV_HUGEPAGE);
  std::ifstream(path, std::ios::binary).read(reinterpret_cast<char*>(x.data()), bytes);
  return x;
}

template <class T>
streampca::IncrementalPCA fit(const Rows<T>& x, const streampca::Options& options, Index batch,
                              bool read_each) {
  streampca::IncrementalPCA pca(options);
  for (Index row = 0; row < x.rows(); row += batch) {
    pca.partial_fit(x.middleRows(row, std::min(batch, x.rows() - row)));
    if (read_each) {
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

/// The median, the 99.99th percentile and the worst, after the warm-up. A period of 0 is as fast as it goes,
/// and then the mean stands for the median.
template <class T>
void time_steps(const Rows<T>& x, std::chrono::microseconds period) {
  constexpr Index warmup = streampca::AdaptiveOptions().warmup;
  streampca::AdaptiveMonitor live;
  std::vector<double> times(static_cast<std::size_t>(x.rows()));
  auto next = std::chrono::steady_clock::now();
  for (Index i = 0; i < x.rows(); ++i) {
    const Rows<T> row = x.row(i);
    times.begin()[i] = seconds([&] { live.step(row); });
    next = i < warmup ? std::chrono::steady_clock::now() : next + period;
    std::this_thread::sleep_until(next);
  }
  times.erase(times.begin(), times.begin() + warmup);
  std::ranges::sort(times);
  const double mean = std::reduce(times.begin(), times.end()) / static_cast<double>(times.size());
  std::cout << (period.count() > 0 ? times[times.size() / 2] : mean) << ' '
            << times[times.size() * 9999 / 10'000] << ' ' << times.back();
}

/// The library's rank-one updates with a read after each, and then Brand's formula with nothing around it.
template <class T>
void time_video(const Rows<T>& x, Index k, int tries) {
  const streampca::Options options{
      .n_components = k, .center = false, .extra_components = 0, .block_rows = 1};
  std::cout << best_of(tries, [&] { fit(x, options, 1, true); }) << ' ';
  std::cout << best_of(tries, [&] {
    Eigen::MatrixXd basis = Eigen::MatrixXd::Identity(x.cols(), k + 1);
    Eigen::VectorXd values = Eigen::VectorXd::Zero(k + 1);
    for (const auto frame : x.rowwise()) {
      const Eigen::VectorXd scores =
          basis.leftCols(k).transpose() * frame.transpose().template cast<double>();
      basis.col(k) = frame.transpose().template cast<double>() - basis.leftCols(k) * scores;
      Eigen::MatrixXd core = values.asDiagonal();
      core.col(k) << scores, basis.col(k).norm();
      basis.col(k) /= core(k, k);
      const Eigen::JacobiSVD<Eigen::MatrixXd, Eigen::NoQRPreconditioner> svd(core, Eigen::ComputeFullU);
      basis.leftCols(k) = basis * svd.matrixU().leftCols(k);
      values = svd.singularValues();
    }
  });
}

template <streampca::Choice T>
T choice(const std::string& word) {
  const auto names = streampca::choice_names(T{});
  return static_cast<T>(std::ranges::find(names, word) - names.begin());
}

/// A fit is followed by its variances.
template <class T>
void run(const std::vector<std::string>& words) {
  const std::string& job = words.at(0);
  const int tries = std::stoi(words.at(1));
  const Rows<T> x = read_rows<T>(words.at(2), std::stol(words.at(4)));
  const streampca::Options options{.n_components = std::stol(words.at(5)),
                                   .solver = choice<streampca::Solver>(words.at(7)),
                                   .precision = choice<streampca::Precision>(words.at(8))};
  const Index batch = std::stol(words.at(6));
  if (job == "fit" || job == "read_each") {
    streampca::Model model;
    std::cout << best_of(tries, [&] { model = fit(x, options, batch, job == "read_each").model(); }) << ' '
              << std::setprecision(17) << model.explained_variance().transpose();
  } else if (job == "fit_all") {
    streampca::Model model;
    std::cout << best_of(tries, [&] { model = streampca::fit_all(options, x).model(); }) << ' '
              << std::setprecision(17) << model.explained_variance().transpose();
  } else if (job == "transform") {
    const streampca::Model model = fit(x, options, batch, false).model();
    std::cout << best_of(tries, [&] {
      Rows<std::conditional_t<std::is_same_v<T, float>, float, double>> scores(x.rows(),
                                                                               model.n_components());
      model.transform_into(x, scores);
    });
  } else if (job == "video") {
    time_video(x, *options.n_components, tries);
  } else if (job == "save") {
    time_saving(fit(x, options, batch, false), words.at(2) + ".state");
  } else {
    time_steps(x, std::chrono::microseconds(job == "paced" ? 1000 : 0));
  }
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  const std::string& type = words.at(3);
  type == "uint8" ? run<std::uint8_t>(words) : (type == "float32" ? run<float>(words) : run<double>(words));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
