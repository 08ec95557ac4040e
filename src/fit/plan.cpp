#include "fit/plan.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <streampca/build_info.hpp>
#include <streampca/option_list.hpp>

#include "base/message.hpp"

namespace streampca {
namespace {

template <class T>
std::string text(const std::optional<T>& value) {
  return value ? detail::message(*value) : "unset";
}
std::string text(bool value) { return value ? "true" : "false"; }
std::string text(Choice auto value) { return name_of(value); }

}  // namespace

std::string version() { return STREAMPCA_VERSION; }

std::string describe_difference(const Options& a, const Options& b) {
  std::string result;
  for_each_option([&](const char* name, auto field, const char* /*help*/) {
    if (result.empty() && a.*field != b.*field) {
      result = detail::message(name, ": ", text(a.*field), " and ", text(b.*field));
    }
  });
  return result;
}

namespace detail {
namespace {

bool asks_to_truncate(const Options& options) {
  return options.solver == Solver::truncated ||
         (options.solver == Solver::automatic && (options.extra_components || options.block_rows));
}

}  // namespace

void validate(const Options& options) {
  const Index k = options.n_components.value_or(1);
  require(k >= 1, "n_components is ", k, "; it must be at least 1");
  const double fraction = options.variance_fraction.value_or(1);
  require(fraction > 0 && fraction <= 1, "variance_fraction is ", fraction, "; it must be in (0, 1]");
  const double half_life = options.half_life.value_or(1);
  require(half_life > 0 && std::isfinite(half_life), "half_life is ", half_life,
          "; it must be positive and finite");
  const Index extra = options.extra_components.value_or(0);
  require(extra >= 0, "extra_components is ", extra, "; it must not be negative");
  const Index block_rows = options.block_rows.value_or(1);
  require(block_rows >= 1 && block_rows <= max_block_rows, "block_rows is ", block_rows,
          "; it must be from 1 to ", max_block_rows);
  require(options.solver <= Solver::truncated && options.missing <= Missing::impute,
          "unknown solver or missing");
  require(options.n_components || options.solver != Solver::truncated,
          "the truncated solver needs n_components");
}

Index working_rank(const Options& options, Index n_components, Index n_features) {
  const Index extra = options.extra_components.value_or(std::max<Index>(n_components, 22));
  return n_components + std::min(extra, n_features - n_components);
}

Plan make_plan(const Options& options, Index n_features) {
  const Index k = options.n_components.value_or(n_features);
  require(n_features >= 1, "partial_fit: the batch has no columns");
  require(k <= n_features, "n_components is ", k, ", but the data has only ", n_features,
          " features; it must not exceed them");
  const bool cheap_to_be_exact = n_features <= std::max<Index>(256, 16 * k);
  const bool truncates =
      options.n_components &&
      (asks_to_truncate(options) || (options.solver == Solver::automatic && !cheap_to_be_exact));
  const Index rank = truncates ? working_rank(options, k, n_features) : 0;

  // A block of at most 64 MiB, but with enough rows to outweigh the work on the kept directions.
  constexpr Index block_entries = Index{1} << 23;
  const Index longest = n_features <= 256 && !truncates ? 512 : 1024;
  const Index block_rows = std::max(std::clamp<Index>(block_entries / n_features, 64, longest), 3 * rank);
  return {n_features, options.block_rows.value_or(std::min(block_rows, max_block_rows)), rank};
}

}  // namespace detail
}  // namespace streampca
