#pragma once

#include "commands/row_stage.hpp"

namespace streampca::cli {

/// Writes each row's verdict, and sums up the alarms at the end.
class AlarmTable {
 public:
  /// `rows_before` have been answered in earlier runs.
  explicit AlarmTable(std::int64_t rows_before = 0) : first_(rows_before), row_(rows_before) {}

  /// The columns that `write` fills.
  static Names header();

  /// `monitor` has just checked `row`. It may be null while there is no alarm.
  void write(const Check& check, const Monitor* monitor, const MatrixView& row, std::optional<Index> stuck,
             TableWriter& out);
  /// The further columns "index" and "missing".
  static void write_index(const Check& check, TableWriter& out);
  void tell_summary() const;

  [[nodiscard]] std::int64_t rows() const { return row_; }
  /// Empty for sensors that go by their positions.
  Names names;

 private:
  /// Alarms with only a few quiet rows between them.
  struct Episode {
    std::int64_t first = 0;
    std::int64_t last = 0;
    std::int64_t alarms = 0;
    /// For each sensor, in how many rows it was the likeliest.
    std::map<std::string, std::int64_t> votes = {};
  };

  [[nodiscard]] std::string name_of(std::size_t sensor) const;
  [[nodiscard]] Names suspects(const Contributions& contributions) const;
  void count_alarm(const std::string& likeliest);

  std::int64_t first_;
  std::int64_t row_;
  std::int64_t alarms_ = 0;
  std::int64_t episodes_ = 0;
  /// The longest few, and the latest, in order.
  std::vector<Episode> kept_;
};

}  // namespace streampca::cli
