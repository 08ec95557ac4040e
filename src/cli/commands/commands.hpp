#pragma once

#include <streampca/adaptive_monitor.hpp>
#include <streampca/refine.hpp>

#include "formats/settings.hpp"

namespace streampca::cli {

/// Every flag and argument; each command reads its own.
struct Arguments {
  Names files;
  std::string state;
  std::string output = "-";
  InputSettings input;
  Options options;
  RefineOptions refining;
  AdaptiveOptions monitoring;
  std::string calibration;
  std::string training;
  /// Where a monitor is kept between runs.
  std::string monitor_state;
  bool adapts = false;
  std::optional<Missing> gaps_in_monitor;
  std::int64_t checkpoint_every = 0;
  bool resume = false;
  bool force = false;
  int threads = 0;
  bool quiet = false;
  bool json = false;
  bool scree = false;
  bool loadings = false;
};

void fit(const Arguments& arguments);
void info(const Arguments& arguments);
void transform(const Arguments& arguments);
void inverse(const Arguments& arguments);
void monitor(const Arguments& arguments);
void merge(const Arguments& arguments);
void export_model(const Arguments& arguments);

}  // namespace streampca::cli
