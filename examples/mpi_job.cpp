// Each rank fits its own shard, with its own checkpoint; one collective call then joins them.
// Usage: mpirun -n RANKS mpi_job FOLDER

#include <boost/mpi/environment.hpp>
#include <filesystem>
#include <iostream>
#include <streampca/mpi.hpp>

#include "source.hpp"

namespace {

void run(const boost::mpi::communicator& world, const std::filesystem::path& folder) {
  constexpr long total_rows = 200'000;
  const long first = total_rows * world.rank() / world.size();
  const long end = total_rows * (world.rank() + 1) / world.size();

  // The name holds the number of ranks, so a run with another split cannot resume from the wrong shard.
  const std::filesystem::path path =
      folder / ("rank-" + std::to_string(world.rank()) + "-of-" + std::to_string(world.size()));
  streampca::IncrementalPCA pca = std::filesystem::exists(path)
                                      ? streampca::load(path).pca
                                      : streampca::IncrementalPCA({.n_components = 5});
  for (long row = first + pca.n_samples_seen(); row < end; row = first + pca.n_samples_seen()) {
    pca.partial_fit(read_rows(row, std::min(10'000L, end - row)));
    streampca::save(pca, path);
  }

  streampca::mpi::all_merge(world, pca);  // the checkpoints keep only each rank's own rows
  if (world.rank() == 0) {
    std::cout << pca.n_samples_seen() << " rows: " << pca.model().explained_variance().transpose() << '\n';
  }
}

}  // namespace

int main(int argc, char** argv) {
  // Outside the try block: an exception that unwinds it aborts the job before the message is printed.
  const boost::mpi::environment environment;
  try {
    run(boost::mpi::communicator(), argc > 1 ? argv[1] : ".");
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    boost::mpi::environment::abort(1);  // the other ranks would wait for this one for ever
  }
}
