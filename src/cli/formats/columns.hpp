#pragma once

#include <string>
#include <vector>

#include "formats/settings.hpp"

namespace streampca::cli {

struct Column {
  /// Empty if the file gives none.
  std::string name;
  /// Why it is no feature unless asked for; empty for a column of numbers.
  std::string objection;
  /// It held nothing where the layout was guessed.
  bool empty = false;
};

/// Which columns of a file are used, by their positions from 0.
struct Selection {
  /// Empty for a sparse file, which uses them all.
  std::vector<std::size_t> features;
  Index n_features = 0;
  /// In libsvm text, the index of the first.
  std::optional<std::int64_t> first_index;
  std::vector<std::size_t> kept;
  /// For each column: flags or the model's names decided its use, whatever it holds.
  std::vector<bool> dictated;
  /// Empty if the file has no header.
  Names feature_names;
  Names kept_names;
  /// What was used and what was left out, in words.
  Names notes;
};

Selection select_columns(const std::string& file, const std::vector<Column>& columns,
                         const InputSettings& settings, const Expectation& expected);

}  // namespace streampca::cli
