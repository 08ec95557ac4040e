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

/// A merged estimator or pass, or the first error on the way to it. Errors travel like results, so no rank is
/// left waiting.
template <class T>
struct Outcome {
  T value;
  std::string error;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & error;
    if (error.empty()) {
      archive & value;
    }
  }
};

/// Leaves on rank 0 the merge of all ranks' parts, in rank order.
template <class T>
void merge_to_first(const boost::mpi::communicator& ranks, Outcome<T>& merged) {
  for (int step = 1; step < ranks.size(); step *= 2) {
    if (ranks.rank() % (2 * step) != 0) {
      ranks.send(ranks.rank() - step, 0, merged);
      break;
    }
    if (const int source = ranks.rank() + step; source < ranks.size()) {
      try {
        Outcome<T> other;
        ranks.recv(source, 0, other);
        merged.error = merged.error.empty() ? other.error : merged.error;
        if (merged.error.empty()) {
          merged.value.merge(other.value);
        }
      } catch (const std::exception& error) {
        merged.error =
            "ranks " + std::to_string(ranks.rank()) + " and " + std::to_string(source) + ": " + error.what();
      }
    }
  }
}

/// Runs `work` unless there is an error already, and keeps its error.
template <class Work>
void attempt(const boost::mpi::communicator& ranks, std::string& error, Work work) try {
  if (error.empty()) {
    work();
  }
} catch (const std::exception& thrown) {
  error = "rank " + std::to_string(ranks.rank()) + ": " + thrown.what();
}

/// Gives every rank the value of rank 0, or throws its error on every rank.
template <class T>
T share(const boost::mpi::communicator& ranks, Outcome<T> outcome, const std::string& caller) {
  boost::mpi::broadcast(ranks, outcome, 0);
  if (!outcome.error.empty()) {
    throw InvalidInput(caller + ": " + outcome.error);
  }
  return std::move(outcome.value);
}

}  // namespace detail

/// Collective: leaves on every rank the merge of all ranks' estimators, as if their rows came in rank order.
/// If they cannot be merged, every rank throws InvalidInput and keeps its own estimator.
inline void all_merge(const boost::mpi::communicator& ranks, IncrementalPCA& pca) {
  const boost::mpi::communicator own(ranks, boost::mpi::comm_duplicate);  // apart from the caller's messages
  detail::Outcome<IncrementalPCA> merged{pca, {}};
  detail::merge_to_first(own, merged);
  pca = detail::share(own, std::move(merged), "all_merge");
}

/// Collective, after `all_merge`: each rank's replay(pass) adds that rank's rows, and every rank gets the
/// refined estimator. If a replay throws or gives other rows, every rank throws InvalidInput and keeps its
/// estimator.
template <class Replay>
void all_refine(const boost::mpi::communicator& ranks, IncrementalPCA& pca, Replay replay,
                const RefineOptions& options = {}) {
  const boost::mpi::communicator own(ranks, boost::mpi::comm_duplicate);
  // Rank 0 alone decides, since other processors may round differently.
  const auto on_first = [&](std::string& error, auto work) {
    if (own.rank() == 0) {
      detail::attempt(own, error, work);
    }
  };
  std::optional<Refinement> refinement;
  std::string error;
  on_first(error, [&] { refinement.emplace(pca, options); });
  for (;;) {
    detail::Outcome<bool> done{false, error};
    on_first(done.error, [&] { done.value = refinement->done(); });
    if (detail::share(own, std::move(done), "all_refine")) {
      break;
    }
    detail::Outcome<Pass> pass;
    on_first(pass.error, [&] { pass.value = refinement->next_pass(); });
    pass = {detail::share(own, std::move(pass), "all_refine"), {}};
    detail::attempt(own, pass.error, [&] { replay(pass.value); });
    detail::merge_to_first(own, pass);
    on_first(error = pass.error, [&] { refinement->take(pass.value); });
  }
  detail::Outcome<IncrementalPCA> result;
  on_first(result.error, [&] { result.value = refinement->result(); });
  pca = detail::share(own, std::move(result), "all_refine");
}

}  // namespace streampca::mpi
