// Streams Fashion-MNIST through both solvers, with a checkpoint halfway, and compares with a batch SVD.

#include <chrono>
#include <cstdio>
#include <streampca/streampca.hpp>

#include "oracle.hpp"

namespace {

using streampca::Index;
using Clock = std::chrono::steady_clock;

streampca::Model stream(const support::RowMatrix& x, streampca::Solver solver, const char* name) {
  constexpr Index batch_rows = 256;
  const support::TemporaryFolder folder;
  const Index halfway = x.rows() / 2 / batch_rows * batch_rows;
  std::printf("\n%s solver\n", name);
  const Clock::time_point start = Clock::now();
  streampca::IncrementalPCA pca({.n_components = 50, .solver = solver});
  for (Index row = 0; row < x.rows(); row += batch_rows) {
    if (row == halfway) {
      streampca::save(pca, folder / "demo.ckpt", {{"next_row", std::to_string(row)}});
      streampca::Checkpoint resumed = streampca::load(folder / "demo.ckpt");
      pca = std::move(resumed.pca);
      std::printf("\r  saved a checkpoint and resumed from it at row %s\n",
                  resumed.metadata.at("next_row").c_str());
    }
    pca.partial_fit(x.middleRows(row, std::min(batch_rows, x.rows() - row)));
    if (row / batch_rows % 20 == 0) {
      std::printf("\r  %3td%%", 100 * row / x.rows());
      std::fflush(stdout);
    }
  }
  streampca::Model model = pca.model();
  const std::chrono::duration<double> elapsed = Clock::now() - start;
  std::printf("\r  %.0f rows a second, checkpoint included\n",
              static_cast<double>(x.rows()) / elapsed.count());
  return model;
}

void print_scree(const streampca::Model& exact, const streampca::Model& truncated) {
  const Eigen::VectorXd ratios = exact.explained_variance_ratio();
  std::printf("\n%4s %14s %14s %8s %11s\n", "k", "exact", "truncated", "share", "cumulative");
  for (const Index k : {1, 2, 3, 4, 5, 10, 20, 30, 40, 50}) {
    const std::string bar(static_cast<std::size_t>(std::lround(30 * ratios(k - 1) / ratios(0))), '#');
    std::printf("%4td %14.2f %14.2f %7.2f%% %10.2f%% %s\n", k, exact.explained_variance()(k - 1),
                truncated.explained_variance()(k - 1), 100 * ratios(k - 1), 100 * ratios.head(k).sum(),
                bar.c_str());
  }
}

}  // namespace

int main() try {
  support::RowMatrix x = support::fashion_mnist();
  const char* name = x.size() > 0 ? "Fashion-MNIST" : "Digits (dataset-fashion-mnist is not installed)";
  if (x.size() == 0) {
    x = support::bundled("digits");
  }
  std::printf("%s: %td x %td, k = 50, batches of 256, on %s\n", name, x.rows(), x.cols(),
              streampca::backend().c_str());
  const streampca::Model exact = stream(x, streampca::Solver::exact, "Exact");
  const streampca::Model truncated = stream(x, streampca::Solver::truncated, "Truncated");
  print_scree(exact, truncated);

  std::printf("\nDistance from a full batch SVD (which takes a while)\n");
  std::fflush(stdout);
  const support::BatchSvd oracle(x);
  for (const auto& [label, model] : {std::pair{"exact", exact}, {"truncated", truncated}}) {
    const double worst = (model.singular_values() - oracle.singular_values.head(50)).cwiseAbs().maxCoeff();
    std::printf("  %-9s  singular values within %.1e of the largest, excess residual %.1e\n", label,
                worst / oracle.singular_values(0), std::max(oracle.excess_residual(model.components()), 0.0));
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
