#pragma once

#include "commands/alarm_table.hpp"

// What `monitor` and `monitor --adaptive` share.
namespace streampca::cli {

/// A whole file of rows, in memory.
struct HeldRows {
  HeldRows(const std::string& path, const InputSettings& settings, const Expectation& expected);

  [[nodiscard]] MatrixView view() const;

  Names names;

 private:
  std::string bytes_;
  MatrixView shape_;
};

MatrixView one_row(MatrixView rows, Index row);

/// For sensors that may have gaps, or words in their place.
inline Expectation tolerating_words(Expectation expected) {
  expected.words_are_gaps = expected.accepts_gaps;
  return expected;
}

/// Runs the stage. However that ends, it then calls `at_end` and sums up the alarms.
void run_monitor(const Arguments& arguments, const Destination& destination, const Expectation& expected,
                 const Stage& stage, const AlarmTable& table, const std::function<void()>& at_end);

void monitor_adaptively(const Arguments& arguments, const Destination& destination);

}  // namespace streampca::cli
