// Prints the rows a second of a job that is split over the ranks and then merged.

#include <boost/mpi/environment.hpp>
#include <boost/mpi/timer.hpp>
#include <iostream>
#include <streampca/mpi.hpp>

int main() try {
  const boost::mpi::environment environment;
  const boost::mpi::communicator world;
  constexpr int batches = 400;
  const Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor> batch =
      Eigen::MatrixXd::Random(1000, 784);

  world.barrier();
  const boost::mpi::timer timer;
  streampca::IncrementalPCA pca({.n_components = 50});
  for (int i = world.rank(); i < batches; i += world.size()) {
    pca.partial_fit(batch);
  }
  streampca::mpi::all_merge(world, pca);
  const auto rows = static_cast<double>(pca.model().n_samples_seen());
  if (world.rank() == 0) {
    std::cout << rows / timer.elapsed();
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
