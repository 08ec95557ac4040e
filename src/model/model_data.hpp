#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>

#include "format/archive.hpp"
#include "gaps/gap_filler.hpp"
#include "summary/readout.hpp"

namespace streampca::detail {

class Summary;

/// A profile that is computed on first use, since most readers of a model never need it.
class LazyProfile {
 public:
  explicit LazyProfile(std::function<Profile()> compute) : compute_(std::move(compute)) {}

  const Profile& profile() const { return get().profile; }
  /// Its variances are shares of the total.
  const GapFiller& gap_filler() const { return get().filler; }

 private:
  struct Value {
    Profile profile;
    GapFiller filler;
  };
  const Value& get() const;

  mutable std::mutex mutex_;
  mutable std::function<Profile()> compute_;
  mutable std::optional<Value> value_;
};

struct ModelData {
  Options options;
  std::int64_t count = 0;
  double effective_count = 0;
  /// Turns a sum of squares into a variance.
  double variance_factor = 0;
  /// The trace of the scaled scatter matrix.
  double total = 0;
  bool exact = true;
  double missed_variance = 0;
  Vector mean;
  Vector variance;
  Vector scale;
  /// Features that were missing from every row. They count as gaps whatever a later row holds.
  Indices unseen;
  Matrix components;
  Vector singular_values;
  Vector component_errors;
  std::shared_ptr<const LazyProfile> lazy;

  // Derived from the fields above by `derive`.
  Vector explained_variance;
  Vector explained_variance_ratio;
  Vector training_errors;
  double total_variance = 0;
  double noise_variance = 0;
  /// A variance up to this is rounding error.
  double negligible_variance = 0;
  /// What is taken from a row, and what it is then multiplied by.
  Vector centre;
  Vector inverse_scale;
  /// centre V^T
  Vector centre_scores;

  [[nodiscard]] Index n_components() const { return components.rows(); }
  [[nodiscard]] Index n_features() const { return components.cols(); }

  void derive();
  void keep_first(Index n_components);
  void transfer(Archive& archive);
};

ModelData make_model(Summary summary);

}  // namespace streampca::detail
