#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include <streampca/options.hpp>

#include "text.hpp"

namespace streampca::cli {

inline constexpr std::size_t max_line_bytes = std::size_t{1} << 26U;
inline constexpr std::size_t max_columns = std::size_t{1} << 20U;

/// The flags that say how to read input.
struct InputSettings {
  /// Names, positions from 1, or ranges such as 2-5.
  Names columns;
  Names ignore;
  Names keep;
  std::int64_t skip_rows = 0;
  std::optional<bool> header;
  /// 0: detect. A blank stands for any run of blanks and tabs.
  char separator = 0;
  char decimal = 0;

  std::string raw_type;
  std::int64_t dim = 0;
  std::int64_t skip_bytes = 0;
};

/// What the model asks of its input.
struct Expectation {
  /// Empty where the model has none; the features are then taken in order.
  Names names;
  /// 0: any.
  Index n_features = 0;
  bool accepts_gaps = false;
  /// Start on a pipe as soon as one row has arrived.
  bool live = false;
  /// Any leading part of the features will do, as when scores were cut to fewer components.
  bool accepts_fewer = false;
  /// Waits a moment for input, and says if none came. A slow pipe then starts with the rows that it has.
  std::function<bool()> stalled = [] { return false; };
};

}  // namespace streampca::cli
