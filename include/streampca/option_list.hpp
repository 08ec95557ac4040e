#pragma once

#include <array>
#include <cstddef>

#include <streampca/options.hpp>

// The one list of the options, for whatever compares, saves, prints or parses them.
namespace streampca {

/// The words for an option's choices, in the order of its enumerators.
constexpr std::array<const char*, 3> choice_names(Solver /*kind*/) {
  return {"automatic", "exact", "truncated"};
}
constexpr std::array<const char*, 3> choice_names(Missing /*kind*/) {
  return {"reject", "skip_row", "impute"};
}
constexpr std::array<const char*, 3> choice_names(Precision /*kind*/) {
  return {"automatic", "single", "double"};
}

template <class T>
concept Choice = requires(T value) { choice_names(value); };

template <Choice T>
constexpr const char* name_of(T choice) {
  return choice_names(choice).at(static_cast<std::size_t>(choice));
}

/// Calls visit(name, pointer to the member, a line of help) for each field of Options, in order.
template <class Visit>
constexpr void for_each_option(Visit visit) {
  visit("n_components", &Options::n_components, "Components to report (default: all)");
  visit("variance_fraction", &Options::variance_fraction,
        "Report the fewest components that explain this share");
  visit("center", &Options::center, "Subtract the mean (default), or not");
  visit("standardize", &Options::standardize, "Divide each feature by its standard deviation");
  visit("whiten", &Options::whiten, "Give the scores unit variance");
  visit("solver", &Options::solver, "Default: exact for up to max(4096, 16 k) features");
  visit("half_life", &Options::half_life, "A row's weight halves every this many rows");
  visit("missing", &Options::missing, "What to do about a gap (default: reject)");
  visit("extra_components", &Options::extra_components, "Spare directions that the truncated solver keeps");
  visit("block_rows", &Options::block_rows, "Rows in each merge");
  visit("precision", &Options::precision,
        "Default: single for floats, which keeps four digits of a variance");
}

}  // namespace streampca
