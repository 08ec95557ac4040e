#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include <streampca/export.hpp>

namespace streampca {

using Index = std::ptrdiff_t;

enum class Solver : std::uint8_t { automatic, exact, truncated };

/// What a NaN in the input means.
enum class Missing : std::uint8_t { reject, skip_row, impute };

/// Single precision is several times faster, and keeps each reported variance within 1e-4 of itself.
enum class Precision : std::uint8_t {
  automatic,  ///< single if the first batch is floats, and otherwise double
  single,
  double_
};

// The initialisers keep `{.n_components = 10}` free of -Wmissing-field-initializers.
struct Options {
  /// The model reports min(k, n, d) components. Unset: all of them.
  std::optional<Index> n_components = std::nullopt;
  /// Report the fewest components that explain this share, at most `n_components`.
  std::optional<double> variance_fraction = std::nullopt;
  /// false gives the truncated SVD of the raw rows.
  bool center = true;
  /// Divide each feature by its running standard deviation.
  bool standardize = false;
  /// Give the scores unit variance.
  bool whiten = false;
  /// `automatic` is exact for d <= max(4096, 16 k) and when k is unset.
  Solver solver = Solver::automatic;
  /// A row's weight halves every this many accepted rows.
  std::optional<double> half_life = std::nullopt;
  Missing missing = Missing::reject;
  /// Directions that the truncated solver keeps beyond k. Unset: max(k, 22).
  std::optional<Index> extra_components = std::nullopt;
  /// Rows per merge; 1 is Brand's rank-one update. Unset: chosen from d and k.
  std::optional<Index> block_rows = std::nullopt;
  Precision precision = Precision::automatic;

  bool operator==(const Options&) const = default;
};

/// The first option that differs, as "name: a and b"; empty if none does.
STREAMPCA_API std::string describe_difference(const Options& a, const Options& b);

}  // namespace streampca
