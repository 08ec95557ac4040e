#include "data.hpp"

#include <zlib.h>

#include <Eigen/QR>
#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <vector>

namespace support {

MatrixXd Random::normal(Index rows, Index cols) {
  std::normal_distribution<double> draw;
  return MatrixXd::NullaryExpr(rows, cols, [&] { return draw(engine_); });
}

MatrixXd Random::directions(Index count, Index d) {
  const Eigen::HouseholderQR<MatrixXd> qr(normal(d, count));
  return MatrixXd(qr.householderQ() * MatrixXd::Identity(d, count)).transpose();
}

MatrixXd Random::rows(Index n, const MatrixXd& directions, const VectorXd& deviations, double noise) {
  MatrixXd x =
      normal(n, deviations.size()) * (deviations.asDiagonal() * directions.topRows(deviations.size()));
  if (noise > 0) {
    x += noise * normal(n, x.cols());
  }
  return x;
}

MatrixXd Random::rows(Index n, Index d, const VectorXd& deviations, double noise) {
  return rows(n, directions(deviations.size(), d), deviations, noise);
}

MatrixXd Random::with_gaps(MatrixXd x, double share) {
  for (double& value : x.reshaped()) {
    value = uniform() < share ? std::nan("") : value;
  }
  return x;
}

VectorXd decay(Index count, double power) {
  return VectorXd::LinSpaced(count, 1, static_cast<double>(count)).array().pow(-power);
}

MatrixXd bundled(const std::string& name) {
  std::ifstream file(std::string(STREAMPCA_SOURCE_FOLDER) + "/data/" + name + ".csv");
  std::vector<double> values;
  Index rows = 0;
  std::string line;
  for (std::getline(file, line); std::getline(file, line); ++rows) {
    std::ranges::replace(line, ',', ' ');
    std::istringstream cells(line);
    for (double value = 0; cells >> value;) {  // stops at the label
      values.push_back(value);
    }
  }
  if (rows == 0) {
    throw std::runtime_error("cannot read the bundled data set " + name);
  }
  return Eigen::Map<RowMatrix>(values.data(), rows, std::ssize(values) / rows);
}

RowMatrix fashion_mnist() {
  gzFile file = gzopen("/usr/share/datasets/fashion-mnist/train-images-idx3-ubyte.gz", "rb");
  if (file == nullptr) {
    return {};
  }
  constexpr int header_bytes = 16;
  Eigen::Matrix<std::uint8_t, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor> pixels(60'000, 784);
  gzseek(file, header_bytes, SEEK_SET);
  const bool whole = gzread(file, pixels.data(), static_cast<unsigned>(pixels.size())) == pixels.size();
  gzclose(file);
  return whole ? RowMatrix(pixels.cast<double>()) : RowMatrix();
}

TemporaryFolder::TemporaryFolder() {
  std::string name = std::filesystem::temp_directory_path() / "streampca-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) {
    throw std::runtime_error("cannot make a temporary folder");
  }
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace support
