#include "summary/truncated/sparse_merge.hpp"

#include <numeric>

#include "summary/truncated/krylov.hpp"

namespace streampca::detail {
namespace {

using policy::probes;

Matrix random_rows(Index rows, Index cols, std::uint64_t seed) {
  Matrix values(rows, cols);
  fill_random(values, seed);
  return values;
}

/// Whether `width` values that a search cannot tell apart stand above the k-th. There may then be more of
/// them.
bool may_hide_copies(const Vector& values, Index k, Index width, double tolerance) {
  for (Index last = width - 1; last < std::min(k, values.size()) - 1; ++last) {
    const double ceiling = (1 + 2 * tolerance) * values(last);
    if (values(last - width + 1) <= ceiling &&
        values(last) > (1 + tolerance * tolerance) * values(std::min(k, values.size()) - 1) &&
        values(last) > (1 + 2 * tolerance) * values.minCoeff()) {
      return true;
    }
  }
  return false;
}

class SparseSearch {
 public:
  SparseSearch(const Stack& stack, const Plan& plan, std::uint64_t seed, Digits digits)
      : stack_(stack),
        plan_(plan),
        seed_(seed),
        tolerance_(plan.only_block ? plan.only_block->tolerance : policy::sparse_block_tolerance),
        digits_(digits) {}

  Matrix multiply(const ConstMatrixRef& vectors) {
    Matrix image = stack_.fresh.times_scatter(vectors, digits_);
    ++passes_;
    if (plan_.only_block) {
      plan_.only_block->after_pass();
    }
    return image;
  }

  /// With no directions to start from, narrow blocks find them with the fewest products.
  SparseMerge from_nothing() {
    const Index rank = plan_.rank;
    const Index budget = std::max<Index>((plan_.only_block ? 10 : 4) * rank, 30 * probes);
    Krylov search(stack_.kept, {}, fresh_probes(probes), false, budget + 8 * probes);
    double unchecked_work = 0;
    for (Index width = probes;;) {
      if (search.n_next() > 0) {
        step(search);
      }
      // A check costs about 10 m^3, and should be a small part of the work.
      const auto m = static_cast<double>(search.n_asked());
      unchecked_work += probes * (8 * static_cast<double>(stack_.fresh.entries()) +
                                  4 * m * static_cast<double>(stack_.fresh.cols()));
      const bool stuck =
          search.n_next() == 0 || search.n_asked() >= budget || !search.has_room(search.n_next());
      if (!stuck &&
          (search.n_asked() < std::max(rank + probes, 2 * k()) || unchecked_work < 30 * m * m * m)) {
        continue;
      }
      unchecked_work = 0;
      const Bound bound = search.bound(rank);
      if (!stuck && !is_settled(bound)) {
        continue;
      }
      const Vector& values = bound.pairs.values;
      // A block finds only as many copies of a repeated value as it is wide.
      const bool lacks_some = search.n_next() == 0 ? values.sum() < (1 - 1e-6) * stack_.total()
                                                   : may_hide_copies(values, k(), width, tolerance_);
      const Index before = search.n_next();
      if (lacks_some && search.n_asked() < budget && search.has_room(2 * probes + before)) {
        search.add_probes(fresh_probes(probes));
        width += probes;
      }
      if (search.n_next() == before) {
        return result(search, bound);
      }
    }
  }

  /// The kept directions are multiplied all at once, and then whatever still moves.
  SparseMerge from_kept(Matrix first_probes) {
    const Index rank = plan_.rank;
    Indices all(static_cast<std::size_t>(stack_.kept.rows()));
    std::iota(all.begin(), all.end(), 0);
    Krylov search(stack_.kept, all, std::move(first_probes), false, 5 * (rank + probes));
    for (int pass = 1;; ++pass) {
      step(search);
      const Bound bound = search.bound(rank);
      if (pass == policy::max_passes || !has_moved(bound)) {
        return result(search, bound);
      }
      search.aim(bound, k(), tolerance_, probes, rank);
      if (search.n_next() == 0 || !search.has_room(search.n_next())) {
        return result(search, bound);
      }
    }
  }

  Matrix fresh_probes(Index count) { return random_rows(count, stack_.fresh.cols(), seed_ += 0x51ED270B1U); }

 private:
  [[nodiscard]] Index k() const { return stack_.n_components; }
  [[nodiscard]] bool is_settled(const Bound& bound) const {
    return bound.pairs.values.size() >= k() && bound.open_residuals(k(), tolerance_).maxCoeff() <= tolerance_;
  }
  /// As in probing, only a direction's lead over the weakest counts: trading noise for noise gains nothing.
  [[nodiscard]] bool has_moved(const Bound& bound) const {
    const Vector& values = bound.pairs.values;
    const Vector lead = values.array() - values.minCoeff();
    return values.size() < k() || lead.cwiseProduct(bound.residuals().cwiseAbs2()).maxCoeff() >
                                      policy::first_movement * values(k() - 1);
  }
  void step(Krylov& search) { search.take(multiply(search.next_vectors()), digits_); }
  [[nodiscard]] SparseMerge result(const Krylov& search, const Bound& bound) const {
    return {
        search.rows_of(bound), bound.residuals().head(std::min(k(), bound.pairs.values.size())), {}, passes_};
  }

  const Stack& stack_;
  const Plan& plan_;
  std::uint64_t seed_;
  double tolerance_;
  Digits digits_;
  std::int64_t passes_ = 0;
};

SparseMerge search_with(const Stack& stack, const Plan& plan, const Matrix& tests, std::uint64_t seed,
                        Digits digits) {
  SparseSearch search(stack, plan, seed, digits);
  // The probes ride along with the test vectors, which leaves them pointing at what is strong in the block.
  Matrix vectors = tests;
  append_rows(vectors, search.fresh_probes(policy::random_probes));
  const Matrix images = search.multiply(vectors);
  SparseMerge merged = stack.kept.rows() == 0 ? search.from_nothing()
                                              : search.from_kept(images.bottomRows(policy::random_probes) /
                                                                 std::max(stack.fresh.total(), 1e-290));
  merged.tested = images.topRows(tests.rows());
  return merged;
}

}  // namespace

bool suits_sparse_merge(const Stack& stack, Index rank) {
  const Index kept = stack.kept.rows();
  const Index least_rows = 2 * kept >= rank ? 2 * probes : 2 * (rank + probes);
  return stack.fresh.is_sparse() && stack.fresh.rows() > least_rows && stack.fresh.total() > 1e-200 &&
         (kept == 0 || 2 * kept >= rank);
}

std::optional<SparseMerge> merge_sparse(const Stack& stack, const Plan& plan, const Matrix& tests,
                                        std::uint64_t seed) {
  const Index k = stack.n_components;
  // A first block is tried in floats, and done again if it turns out to need more digits.
  const bool floats_allowed =
      stack.single_precision && (!plan.only_block || plan.only_block->tolerance >= 1e-4);
  Digits digits = stack.kept.rows() > 0 ? stack.digits_for_result(stack.kept_energy)
                                        : (floats_allowed ? Digits::single : Digits::full);
  for (;; digits = Digits::full) {
    SparseMerge merged = search_with(stack, plan, tests, seed, digits);
    const Vector energy = row_energy(merged.rows);
    const double total = stack.total();
    const double lost = stack.dropped + total - energy.sum();
    if (energy.size() < k || std::min(energy(k - 1), lost) < gram_resolution * total) {
      return std::nullopt;
    }
    if (digits == Digits::full || floats_resolve(energy, k, stack.fresh.total(), lost, total)) {
      return merged;
    }
  }
}

}  // namespace streampca::detail
