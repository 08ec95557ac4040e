#include <climits>

#include "base/access.hpp"
#include "fit/refiner.hpp"
#include "format/objects.hpp"
#include "format/solvers.hpp"

namespace streampca::detail {
namespace {

bool is_bounded(const ConstMatrixRef& values, double limit) { return (values.array().abs() <= limit).all(); }

void serialize_coordinates(Archive& archive, KrylovState& state) {
  const Index size = state.size;
  for (Matrix* each : {&state.known, &state.asked, &state.images, &state.next, &state.factor}) {
    archive.field(*each, size, size);
  }
  const Index asked = state.asked.rows();
  archive.field(state.lower, asked, asked);
  archive.check(state.images.rows() == asked && state.factor.rows() == asked && state.lower.rows() == asked &&
                    state.next.rows() >= 1 && asked + state.next.rows() <= size,
                "sizes that contradict each other");
  const double root = std::sqrt(max_energy);
  archive.check(is_bounded(state.asked, 2) && is_bounded(state.next, 2) &&
                    is_bounded(state.images, max_energy) && is_bounded(state.known, root) &&
                    is_bounded(state.factor, root) && is_bounded(state.lower, root),
                "a search out of range");
}

/// Only the basis's rows are stored, not its room.
void serialize(Archive& archive, KrylovState& state, Index rank, Index d) {
  archive.field(state.size);
  const Index capacity = std::min(search_capacity(rank), d);
  archive.check(state.size >= 1 && state.size <= capacity, "a basis with too many rows");
  archive.expect(state.size, d);
  if (archive.loading()) {
    allocate(state.basis, capacity, d);
    state.products_hold_known = true;
  }
  archive.field(state.basis.data(), state.size * d);
  archive.check(state.basis.topRows(state.size).rowwise().norm().isOnes(1e-6), "a basis out of range");
  serialize_coordinates(archive, state);
}

void serialize(Archive& archive, RefinerState& state) {
  IncrementalPCA pca = Access::wrap(state.estimator);
  serialize(archive, pca);
  archive.fields(state.tolerance, state.max_passes, state.passes);
  bool searching = state.search.has_value();
  archive.field(searching);
  const Summary& summary = Access::data(pca).state().past.summary;
  const auto* fitted = std::get_if<TruncatedState>(&summary.state().solver);
  const bool is_folded =
      fitted != nullptr && fitted->kept->rows() > 0 && Access::data(pca).state().pending.size() == 0;
  archive.check(state.tolerance >= 0 && state.passes <= state.max_passes && state.max_passes <= INT_MAX &&
                    state.passes <= INT_MAX / 2 && (is_folded || (!searching && state.passes == 0)),
                "passes out of range");
  if (archive.loading()) {
    state.estimator = Access::data(pca);
  }
  if (!searching) {
    return;
  }
  const Index d = fitted->features().size();
  KrylovState loaded;
  serialize(archive, archive.loading() ? loaded : const_cast<KrylovState&>(state.search->state()),
            summary.plan().rank, d);
  Matrix tested = state.tested.size() > 0 ? state.tested : Matrix(0, d);
  archive.field(tested, n_test_vectors, d);
  if (archive.loading()) {
    const bool not_yet = tested.rows() == 0 && state.passes == 0 && loaded.asked.rows() == 0;
    archive.check((not_yet || tested.rows() == n_test_vectors) && is_bounded(tested, max_energy),
                  "a sketch out of range");
    state.search.emplace(std::move(loaded));
    state.tested = std::move(tested);
  }
}

}  // namespace

void serialize(Archive& archive, ProductState& state, const Totals& totals) {
  Query loaded;
  Query& query = archive.loading() ? loaded : const_cast<Query&>(*state.query);  // saving only reads
  Features features = query.features;
  serialize(archive, features, totals.diagonal.size());
  const Index d = features.size();
  archive.check(d > 0, "a pass of nothing");
  archive.field(query.scale, d);
  archive.field(query.vectors, d + n_test_vectors, d);
  archive.enumeration(query.digits, 2);
  archive.field(state.image, query.vectors.rows(), d);
  if (archive.loading()) {
    archive.check(state.image->rows() == query.vectors.rows() && state.image->rows() > 0 &&
                      is_bounded(*state.image, max_energy) && is_bounded(query.vectors, 10) &&
                      query.scale.minCoeff() >= 1 / max_magnitude,
                  "a pass out of range");
    query.features = features;
    state.query = std::make_shared<const Query>(std::move(loaded));
  }
}

void save_fields(Archive& archive, const Refinement& refinement) {
  serialize(archive, const_cast<RefinerState&>(Access::data(refinement).state()));  // saving only reads
}

Refinement load_refinement_fields(Archive& archive) {
  RefinerState state{Estimator(Options{}), 0, 0, 0, {}, {}};
  serialize(archive, state);
  return Access::wrap(Refiner(std::move(state)));
}

}  // namespace streampca::detail
