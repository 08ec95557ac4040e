#pragma once

#include <span>
#include <vector>

#include "formats/numbers.hpp"
#include "formats/settings.hpp"

// The facts about the first lines of a text. What they mean is guessed in guesses.cpp.
namespace streampca::cli {

struct Cell {
  enum class Kind : std::uint8_t { gap, number, word };

  /// As it stands, and without its blanks and quotes.
  std::string_view raw;
  std::string_view text;
  Kind kind = Kind::gap;
  double value = 0;

  [[nodiscard]] bool is_number() const { return kind == Kind::number; }
  [[nodiscard]] bool is_word() const { return kind == Kind::word; }
};

/// A place in the text.
struct Place {
  std::size_t offset = 0;
  std::int64_t line = 0;
};

struct Row {
  std::vector<Cell> cells;
  Place begin;
  Place end;
  bool is_comment = false;
  bool has_number = false;

  [[nodiscard]] std::vector<double> numbers() const;
  /// Its numbers are 0, 1, 2 and so on.
  [[nodiscard]] bool counts_from_zero() const;
};

/// What one column holds.
struct Content {
  std::vector<double> numbers;
  std::vector<const Cell*> words;
  bool empty = true;

  /// In any other column a word is an error.
  [[nodiscard]] bool is_text() const { return words.size() > 10 * numbers.size(); }
};

/// The rows that are not blank, split at one separator. It points into the text.
struct Sample {
  char separator = ',';
  Place begin;
  std::vector<Row> rows;
  /// The commonest number of cells in a row that has numbers; 0 if none has.
  std::size_t width = 0;
  /// Of all the regular rows.
  std::vector<Content> columns;
  /// A quoted cell was still open where the text ended.
  bool cut_in_quote = false;

  /// It has that width and a number, and is no comment.
  [[nodiscard]] bool is_regular(const Row& row) const {
    return row.cells.size() == width && row.has_number && !row.is_comment;
  }
  [[nodiscard]] bool is_label(const Row& row, std::size_t column) const {
    return row.cells.size() == width && columns[column].is_text();
  }
  /// Each column of the regular rows from `first` on.
  [[nodiscard]] std::vector<Content> contents(std::size_t first) const;
};

/// `text` must finish with a line end.
Sample split_sample(std::string_view text, char separator, std::int64_t first_line,
                    const InputSettings& settings);

}  // namespace streampca::cli
