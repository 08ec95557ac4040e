#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <filesystem>
#include <random>
#include <string>

// Data for the tests, the demo and the benchmarks.
namespace support {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using RowMatrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  Index integer(Index low, Index high) { return std::uniform_int_distribution<Index>(low, high)(engine_); }
  double uniform() { return std::uniform_real_distribution<double>()(engine_); }
  MatrixXd normal(Index rows, Index cols);
  /// Orthonormal rows.
  MatrixXd directions(Index count, Index d);
  /// Gaussian rows with these deviations along the first directions, plus noise in all of them.
  MatrixXd rows(Index n, const MatrixXd& directions, const VectorXd& deviations, double noise = 0);
  /// The same along new directions.
  MatrixXd rows(Index n, Index d, const VectorXd& deviations, double noise = 0);
  MatrixXd with_gaps(MatrixXd x, double share);

 private:
  std::mt19937_64 engine_;
};

/// j^-power for j from 1.
VectorXd decay(Index count, double power = 0.5);

/// "iris", "wine" or "digits", from the project's data folder.
MatrixXd bundled(const std::string& name);

/// The training images of Debian's dataset-fashion-mnist; empty if that is not installed.
RowMatrix fashion_mnist();

/// A new folder that is removed with its contents.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::string& name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

}  // namespace support
