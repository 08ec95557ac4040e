// Sparse rows that are too wide for the exact solver: one pass as they arrive, then more until it has
// converged.

#include <Eigen/SparseCore>
#include <cmath>
#include <iostream>
#include <random>
#include <streampca/streampca.hpp>

namespace {

constexpr int n_batches = 10;

/// Stands in for a file of word counts: each document has words from one of eight topics.
Eigen::SparseMatrix<double, Eigen::RowMajor> read_batch(int number) {
  std::mt19937 random(static_cast<unsigned>(number));
  std::uniform_real_distribution<double> share;
  Eigen::SparseMatrix<double, Eigen::RowMajor> counts(1000, 20'000);
  counts.reserve(Eigen::VectorXi::Constant(1000, 20));
  for (int document = 0; document < 1000; ++document) {
    for (int word = 0; word < 20; ++word) {
      counts.coeffRef(document, document % 8 * 2000 + static_cast<int>(std::pow(5000, share(random)))) += 1;
    }
  }
  return counts;
}

}  // namespace

int main() {
  streampca::IncrementalPCA pca({.n_components = 7});
  for (int i = 0; i < n_batches; ++i) {
    pca.partial_fit(read_batch(i));
  }
  const auto replay = [](streampca::Pass& pass) {
    for (int i = 0; i < n_batches; ++i) {
      pass.add(read_batch(i));
    }
  };
  streampca::refine(pca, replay, {.tolerance = 1e-6});

  const double error = pca.model().component_errors().maxCoeff();
  std::cout << pca.n_passes() << " passes leave a residual of " << error << '\n';
  return error <= 1e-6 ? 0 : 1;
}
