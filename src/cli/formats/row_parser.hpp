#pragma once

#include "formats/layout.hpp"
#include "formats/records.hpp"

namespace streampca::cli {

/// Turns one record of a table into one row. Every record passes the same rules, in `parse`.
class RowParser {
 public:
  enum class Outcome : std::uint8_t { row, no_row, open_quote };

  /// `decimal` is the reader's: 0 until a row shows the mark.
  RowParser(std::string file, Layout layout, char& decimal, const InputSettings& settings,
            const Expectation& expected);

  /// Reads the first record of `text`, which must finish with a line end, into `row` and onto `kept`.
  /// Throws if it is bad, and then changes nothing but `row`.
  Outcome parse(std::string_view text, std::int64_t line, double* row, Names& kept);

  /// The extent of the last record.
  [[nodiscard]] const Record& record() const { return record_; }

  [[noreturn]] void refuse_quote() const;

 private:
  static constexpr Index no_feature = -1;

  void split(std::string_view text, double* row);
  [[nodiscard]] bool is_passed_over() const;
  [[nodiscard]] bool is_comment() const;
  [[nodiscard]] bool is_skipped_total() const;
  void refuse_second_header() const;
  void check_shape();
  [[nodiscard]] char decimal_mark() const;
  [[nodiscard]] double convert(std::size_t column, char decimal) const;
  void keep(Names& kept) const;
  [[noreturn]] void refuse(std::size_t column, std::string_view problem) const;

  std::string file_;
  Layout layout_;
  char& decimal_;
  bool decimal_was_given_;
  Gaps gaps_;
  bool accepts_gaps_;
  bool words_are_gaps_;
  bool answers_empty_rows_;
  /// For each column, its place among the features.
  std::vector<Index> slots_;
  /// Columns that were left out only because they were empty.
  std::vector<std::size_t> must_stay_empty_;

  Record record_;
  std::int64_t line_ = 0;
  /// The record's cells that `split` has not read as a feature's value.
  std::vector<std::size_t> unread_;
};

}  // namespace streampca::cli
