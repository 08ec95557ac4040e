#pragma once

#include <functional>
#include <memory>
#include <tuple>

#include "base/lazy.hpp"
#include "gaps/conditional.hpp"
#include "summary/readout.hpp"

namespace streampca::detail {

class SparseScoring;
class Summary;

/// A profile that is computed on first use, since most readers of a model never need it.
class LazyProfile : public Deferred<Profile> {
 public:
  using Deferred::Deferred;

  /// The Gaussian that fills gaps. Its variances are shares of the total.
  [[nodiscard]] const QuadraticForm& gap_form(Index n_seen) const;

 private:
  Lazy<QuadraticForm> form_;
};

inline constexpr double largest_edited_entry = 1e20;

/// What a model is made of. Sums of squares are in scaled units unless they say otherwise.
struct ModelState {
  Options options;
  std::int64_t count = 0;
  double effective_count = 0;
  /// Turns a sum of squares into a variance.
  double variance_factor = 0;
  /// The trace of the scatter matrix, and what the components leave of it, also in the input's units.
  double total = 0;
  double unexplained = 0;
  double unexplained_in_input = 0;
  bool exact = true;
  Vector mean;
  Vector variance;
  Vector scale;
  /// Features that were missing from every row. They are left out, whatever a later row holds.
  Indices unseen;
  Matrix components;
  Vector singular_values;
  /// The residuals over their values, for at least the components; and the missed variance.
  std::shared_ptr<const Deferred<Errors>> errors;
  /// The components were set by hand, and need not be orthonormal.
  bool edited = false;
  /// Components with no more variance than rounding the rows to floats has given them.
  Indices mere_rounding;
  std::shared_ptr<const LazyProfile> profile;

  [[nodiscard]] Index n_components() const { return components.rows(); }
  [[nodiscard]] Index n_features() const { return components.cols(); }
  [[nodiscard]] Index n_seen() const { return n_features() - std::ssize(unseen); }
  /// A component's sum of squares in the input's units.
  [[nodiscard]] double energy_in_input(Index component) const;

  void keep_first(Index count_kept);
};

/// What x V^T - centre V^T needs, which saves a pass over the rows but costs digits under a large mean.
struct CentreScores {
  Vector scores;
  /// The size that the partial sums of a score reach, in its deviations; the largest over the components.
  double swamping = 0;
};

/// A state with all that follows from it.
struct ModelData : ModelState {
  explicit ModelData(ModelState state);

  Vector explained_variance;
  Vector explained_variance_ratio;
  Vector training_errors;
  double total_variance = 0;
  double noise_variance = 0;
  /// A variance up to this is rounding error.
  double negligible_variance = 0;
  /// Along each component; 0 where there is only rounding error.
  Vector deviations;
  /// What is taken from a row, and what it is then multiplied by.
  Vector centre;
  Vector inverse_scale;
  Vector zeros;

  [[nodiscard]] const QuadraticForm& gap_form() const { return profile->gap_form(n_seen()); }

  [[nodiscard]] const CentreScores& centre_scores() const;

  [[nodiscard]] const SparseScoring& sparse_scoring() const;
  /// V^T, as products with many rows want it.
  template <class T>
  [[nodiscard]] const MatrixOf<T>& columns() const {
    return std::get<Lazy<MatrixOf<T>>>(*cache_).get(
        [&] { return MatrixOf<T>(components.transpose().cast<T>()); });
  }

 private:
  using Cache = std::tuple<Lazy<Matrix>, Lazy<FloatMatrix>, Lazy<CentreScores>,
                           Lazy<std::shared_ptr<const SparseScoring>>>;
  std::unique_ptr<Cache> cache_ = std::make_unique<Cache>();
};

ModelData make_model(const Summary& summary);

}  // namespace streampca::detail
