// A job that may be killed at any moment: run it again, and each row still counts exactly once.
// Usage: resumable CHECKPOINT

#include <filesystem>
#include <iomanip>
#include <iostream>
#include <streampca/streampca.hpp>

#include "source.hpp"

int main(int argc, char** argv) try {
  const std::filesystem::path path = argc > 1 ? argv[1] : "job.ckpt";
  constexpr long total_rows = 400'000;
  constexpr long batch_rows = 1000;

  streampca::Checkpoint job{streampca::IncrementalPCA({.n_components = 5}), {{"next_row", "0"}}};
  if (std::filesystem::exists(path)) {
    job = streampca::load(path);
  }
  for (long row = std::stol(job.metadata.at("next_row")); row < total_rows;) {
    job.pca.partial_fit(read_rows(row, batch_rows));
    row += batch_rows;
    if (row % 10'000 == 0) {  // the position is saved with the model, so the two cannot disagree
      streampca::save(job.pca, path, {{"next_row", std::to_string(row)}});
    }
  }

  std::cout << job.pca.n_samples_seen() << " rows: " << std::setprecision(17)
            << job.pca.model().explained_variance().transpose() << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
