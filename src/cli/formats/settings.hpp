#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include <streampca/options.hpp>

#include "text.hpp"

namespace streampca::cli {

inline constexpr std::size_t max_line_bytes = std::size_t{1} << 26U;
inline constexpr std::size_t max_columns = std::size_t{1} << 20U;

/// What to do with a row that is labelled as a total.
enum class Totals : std::uint8_t { refuse, skip, use };

constexpr std::array<const char*, 3> choice_names(Totals /*kind*/) { return {"refuse", "skip", "use"}; }

/// The indices in libsvm text.
struct IndexRange {
  bool has_zero = false;
  std::int64_t highest = 0;
};

/// What looking through the command's files has shown, so that it is done once.
struct Scans {
  Names files;
  std::optional<IndexRange> libsvm;
  std::map<std::string, bool> in_row_order;
};

/// The flags that say how to read input.
struct InputSettings {
  /// Names, positions from 1, or ranges such as 2-5.
  Names columns;
  Names ignore;
  Names keep;
  Names na_values;
  std::int64_t skip_rows = 0;
  std::optional<bool> header;
  /// Whether a line that starts with # is a comment.
  std::optional<bool> comments;
  Totals totals = Totals::refuse;
  /// 0: detect. A blank stands for any run of blanks and tabs.
  char separator = 0;
  char decimal = 0;

  std::string raw_type;
  std::int64_t dim = 0;
  std::int64_t skip_bytes = 0;
  bool never_gzip = false;

  std::optional<std::int64_t> first_index;
  bool transpose = false;
  /// In an HDF5 file.
  std::string dataset;
  std::shared_ptr<Scans> scans = std::make_shared<Scans>();
};

/// What the model asks of its input.
struct Expectation {
  /// Empty where the model has none; the features are then taken in order.
  Names names = {};
  /// 0: any.
  Index n_features = 0;
  bool accepts_gaps = false;
  /// Any word or infinity among the readings is a gap, as when a historian writes "Bad".
  bool words_are_gaps = false;
  /// Otherwise a sparse file is given with its zeros.
  bool accepts_sparse = false;
  /// A short sparse file could ask for more memory than any machine has.
  std::optional<Index> most_sparse_features = std::nullopt;
  /// Of the libsvm text that the model was fitted on.
  std::optional<std::int64_t> first_index = std::nullopt;
  /// Each row gets a row of output from a finished model.
  bool answers_rows = false;
  /// Any leading part of the features will do, as when scores were cut to fewer components.
  bool accepts_fewer = false;
  /// If set, says whether the values are like those that the model was fitted on.
  std::function<bool(std::span<const double>)> is_typical = nullptr;
};

}  // namespace streampca::cli
