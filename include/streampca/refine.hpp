#pragma once

#include <iosfwd>
#include <memory>
#include <optional>

#include <streampca/incremental_pca.hpp>

// Further passes over the rows, which take a truncated model to the batch SVD's answer.
namespace streampca {

struct RefineOptions {
  /// Passes end once every component's |C v - lambda v| / lambda is measured below this. A variance is then
  /// off by about its square, or among nearly equal ones by up to the residual itself.
  double tolerance = 1e-2;
  /// The most times that the call reads the rows. Unset: eight beyond the first.
  std::optional<int> max_passes = std::nullopt;
};

/// The sums of one pass, over all the rows or a part of them.
class STREAMPCA_API Pass {
 public:
  /// A placeholder to assign or load into.
  Pass() = default;

  /// Takes what `partial_fit` took, in any batches. Only under `half_life` does their order matter.
  template <class... Batch>
  void add(const Batch&... rows_and_weights) {
    sums().partial_fit(rows_and_weights...);
  }
  /// Adds a part of the same pass, as if its rows followed.
  void merge(const Pass& other);

 private:
  friend struct detail::Access;
  IncrementalPCA& sums();

  IncrementalPCA sums_;
};

namespace detail {
class Refiner;
}

/// The steps of `refine`, for callers that share a pass between workers or save between passes.
class STREAMPCA_API Refinement {
 public:
  explicit Refinement(const IncrementalPCA& pca, const RefineOptions& options = {});
  Refinement(Refinement&& other) noexcept;
  Refinement& operator=(Refinement&& other) noexcept;
  ~Refinement();

  /// True from the start for an exact model, and for one with imputed gaps, whose guesses cannot be repeated.
  [[nodiscard]] bool done() const;
  /// The passes that have been taken.
  [[nodiscard]] int passes() const;
  /// With no rows yet. Copies of it may take different rows, and be merged.
  [[nodiscard]] Pass next_pass() const;
  /// Throws InvalidInput, and changes nothing, if its rows are not those that were fitted.
  void take(const Pass& pass);
  /// The estimator, as far as the passes so far have taken it.
  [[nodiscard]] IncrementalPCA result() const;

 private:
  friend struct detail::Access;
  explicit Refinement(std::unique_ptr<detail::Refiner> refiner);

  std::unique_ptr<detail::Refiner> refiner_;
};

/// Calls replay(pass) for each pass, which must add the rows that `pca` has seen. Other rows, or an
/// exception, leave `pca` unchanged.
template <class Replay>
void refine(IncrementalPCA& pca, Replay replay, const RefineOptions& options = {}) {
  Refinement refinement(pca, options);
  while (!refinement.done()) {
    Pass pass = refinement.next_pass();
    replay(pass);
    refinement.take(pass);
  }
  if (refinement.passes() > 0) {
    pca = refinement.result();
  }
}

/// Fits rows that can be read again, and refines the model. `weights` may be null.
STREAMPCA_API IncrementalPCA fit_all(const Options& options, const MatrixView& rows,
                                     const MatrixView* weights, const RefineOptions& refining = {});

template <detail::AnyRows In>
IncrementalPCA fit_all(const Options& options, const In& rows, const RefineOptions& refining = {}) {
  return detail::with_view(rows,
                           [&](const MatrixView& view) { return fit_all(options, view, nullptr, refining); });
}

/// As checkpoints. A pass holds up to one block of raw rows.
STREAMPCA_API void save(const Pass& pass, std::ostream& out);
STREAMPCA_API Pass load_pass(std::istream& in);
STREAMPCA_API void save(const Refinement& refinement, std::ostream& out);
STREAMPCA_API Refinement load_refinement(std::istream& in);

}  // namespace streampca
