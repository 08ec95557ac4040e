#include <boost/mpi/environment.hpp>
#include <iostream>

#include <streampca/mpi.hpp>

#include "oracle.hpp"

// Every rank runs the same checks, so this is a plain program rather than a doctest one.
int main() try {
  const boost::mpi::environment environment;
  const boost::mpi::communicator world;
  const auto expect = [&](bool holds, const char* what) {
    if (!holds) {
      std::cerr << "rank " << world.rank() << ": " << what << '\n';
      world.abort(1);
    }
  };

  // Rank 0 has no rows, unless it is alone. With decay, the order of the merges matters too.
  const Eigen::MatrixXd x = support::Random(1).rows(4200, 30, support::decay(30, 5));
  const Eigen::Index share = x.rows() / std::max(world.size() - 1, 1);
  const streampca::Options options{.n_components = 8, .half_life = 3000};
  streampca::IncrementalPCA pca(options);
  if (world.rank() > 0 || world.size() == 1) {
    pca.partial_fit(x.middleRows(share * std::max(world.rank() - 1, 0), share));
  }
  streampca::mpi::all_merge(world, pca);
  const Eigen::VectorXd truth = support::BatchSvd(x, options).singular_values.head(8);
  expect(pca.n_samples_seen() == x.rows(), "rows were lost");
  expect((pca.model().singular_values() - truth).norm() < 1e-10 * truth(0), "not the batch SVD");
  double on_first_rank = pca.model().components().sum();
  boost::mpi::broadcast(world, on_first_rank, 0);
  expect(on_first_rank == pca.model().components().sum(), "the ranks differ");

  const Eigen::MatrixXd wide = support::Random(2).rows(1400, 200, support::decay(150, 0.2), 0.1);
  const auto own_rows = wide.middleRows(1400 / world.size() * world.rank(), 1400 / world.size());
  streampca::IncrementalPCA rough({.n_components = 5, .solver = streampca::Solver::truncated});
  rough.partial_fit(own_rows);
  streampca::mpi::all_merge(world, rough);
  bool refused = false;
  try {
    streampca::mpi::all_refine(world, rough, [&](streampca::Pass& pass) {
      pass.add(world.rank() == world.size() - 1 ? wide.leftCols(3) : wide.leftCols(200));
    });
  } catch (const streampca::InvalidInput&) {
    refused = true;
  }
  expect(refused && rough.n_passes() == 1, "a failed replay was not refused");
  streampca::mpi::all_refine(world, rough, [&](streampca::Pass& pass) { pass.add(own_rows); });
  const Eigen::VectorXd best = support::BatchSvd(wide).singular_values.head(5);
  expect((best - rough.model().singular_values()).maxCoeff() < 1e-4 * best(4), "not refined");

  streampca::IncrementalPCA odd({.n_components = world.rank() == world.size() - 1 ? 2 : 3});
  odd.partial_fit(x.topRows(10));
  std::string message;
  try {
    streampca::mpi::all_merge(world, odd);
  } catch (const streampca::InvalidInput& error) {
    message = error.what();
  }
  expect(world.size() == 1 || message.contains("n_components: 3 and 2"), "no clear error");
  expect(odd.n_samples_seen() == 10, "a failed merge changed the estimator");
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
