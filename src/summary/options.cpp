#include "summary/options.hpp"

#include <cmath>

#include <streampca/option_list.hpp>

#include "base/message.hpp"
#include "summary/plan.hpp"

namespace streampca {
namespace {

template <class T>
std::string text(const std::optional<T>& value) {
  return value ? detail::message(*value) : "unset";
}
std::string text(bool value) { return value ? "true" : "false"; }
std::string text(Choice auto value) { return name_of(value); }

}  // namespace

std::string describe_difference(const Options& a, const Options& b) {
  std::string result;
  for_each_option([&](const char* name, auto field, const char* /*help*/) {
    if (result.empty() && a.*field != b.*field) {
      result = detail::message(name, ": ", text(a.*field), " and ", text(b.*field));
    }
  });
  return result;
}

void detail::validate(const Options& options) {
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
  for_each_option([&]<class T>(const char* name, T Options::* field, const char* /*help*/) {
    if constexpr (Choice<T>) {
      require(static_cast<std::size_t>(options.*field) < choice_names(T{}).size(), "unknown ", name);
    }
  });
  require(options.n_components || options.solver != Solver::truncated,
          "the truncated solver needs n_components");
}

}  // namespace streampca
