#pragma once

#include <boost/mpi/collectives/broadcast.hpp>
#include <boost/mpi/communicator.hpp>
#include <boost/serialization/string.hpp>
#include <cstdint>
#include <exception>
#include <string>
#include <utility>

#include <streampca/errors.hpp>
#include <streampca/serialization.hpp>

// Optional: the caller links MPI, Boost.MPI and Boost.Serialization.
namespace streampca::mpi {

namespace detail {

/// A merged estimator, or the first error on the way to it. Errors travel like results, so no rank is left
/// waiting.
struct Outcome {
  IncrementalPCA pca;
  std::string error;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & error & pca;
  }
};

}  // namespace detail

/// Collective: leaves on every rank the merge of all ranks' estimators, as if their rows came in rank order.
/// If they cannot be merged, every rank throws InvalidInput and keeps its own estimator.
inline void all_merge(const boost::mpi::communicator& ranks, IncrementalPCA& pca) {
  const boost::mpi::communicator own(ranks, boost::mpi::comm_duplicate);  // apart from the caller's messages
  detail::Outcome merged{pca, {}};
  for (int step = 1; step < own.size(); step *= 2) {
    if (own.rank() % (2 * step) != 0) {
      own.send(own.rank() - step, 0, merged);
      break;
    }
    if (const int source = own.rank() + step; source < own.size()) {
      try {
        detail::Outcome other;
        own.recv(source, 0, other);
        merged.error = merged.error.empty() ? other.error : merged.error;
        if (merged.error.empty()) {
          merged.pca.merge(other.pca);
        }
      } catch (const std::exception& error) {
        merged.error =
            "ranks " + std::to_string(own.rank()) + " and " + std::to_string(source) + ": " + error.what();
      }
    }
  }
  boost::mpi::broadcast(own, merged, 0);
  if (!merged.error.empty()) {
    throw InvalidInput("all_merge: " + merged.error);
  }
  pca = std::move(merged.pca);
}

}  // namespace streampca::mpi
