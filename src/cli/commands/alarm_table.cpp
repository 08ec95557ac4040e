#include "commands/alarm_table.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace streampca::cli {

Names AlarmTable::header() { return {"row", "t2", "spe", "t2_limit", "spe_limit", "alarm", "sensors"}; }

std::string AlarmTable::name_of(std::size_t sensor) const {
  return names.empty() ? fmt::format("column {}", sensor + 1) : names[sensor];
}

/// Up to three sensors that explain at least half as much as the likeliest.
Names AlarmTable::suspects(const Contributions& contributions) const {
  const std::vector<double>& share = contributions.combined;
  std::vector<std::size_t> order(share.size());
  std::iota(order.begin(), order.end(), 0);
  const auto top = order.begin() + std::min<Index>(3, std::ssize(order));
  std::ranges::partial_sort(order, top, std::greater(), [&](std::size_t j) { return share[j]; });
  Names found{name_of(order[0])};
  for (auto next = order.begin() + 1; next != top && share[*next] > 0.5 * share[order[0]]; ++next) {
    found.push_back(name_of(*next));
  }
  return found;
}

void AlarmTable::write(const Check& check, const Monitor* monitor, const MatrixView& row,
                       std::optional<Index> stuck, TableWriter& out) {
  Names sensors;
  if (check.alarm && std::isinf(check.index)) {
    sensors = {"(outage)"};
  } else if (check.alarm && check.over_limit()) {
    sensors = suspects(monitor->contributions(row));
  } else if (check.alarm && stuck) {
    sensors = {name_of(static_cast<std::size_t>(*stuck))};
  }
  out.integer(++row_);
  out.numbers(std::array{check.t2, check.spe, check.t2_limit, check.spe_limit});
  out.integer(check.alarm ? 1 : 0);
  out.text(sensors.empty() ? "" : fmt::to_string(fmt::join(sensors, " | ")));
  if (!sensors.empty()) {
    count_alarm(sensors[0]);
  }
}

void AlarmTable::write_index(const Check& check, TableWriter& out) {
  out.numbers({&check.index, 1});
  out.integer(check.n_missing);
}

void AlarmTable::count_alarm(const std::string& likeliest) {
  constexpr std::int64_t longest_pause = 10;
  constexpr std::size_t most_kept = 10;
  if (kept_.empty() || row_ - kept_.back().last > longest_pause + 1) {
    if (kept_.size() == most_kept + 1) {
      kept_.erase(std::ranges::min_element(kept_, {}, &Episode::alarms));
    }
    kept_.push_back({.first = row_});
    ++episodes_;
  }
  Episode& episode = kept_.back();
  episode.last = row_;
  ++episode.alarms;
  ++episode.votes[likeliest];
  ++alarms_;
}

void AlarmTable::tell_summary() const {
  tell(fmt::format("{} of {} rows raised an alarm, in {} episode(s){}", alarms_, row_ - first_, episodes_,
                   episodes_ > std::ssize(kept_) ? "; the longest, and the last:" : ""));
  for (const Episode& episode : kept_) {
    std::vector<std::pair<std::string, std::int64_t>> votes(episode.votes.begin(), episode.votes.end());
    std::ranges::stable_sort(votes, std::greater(), [](const auto& vote) { return vote.second; });
    Names sensors;
    for (const auto& [name, count] : votes) {
      if (sensors.empty() || (sensors.size() < 3 && 10 * count >= episode.alarms)) {
        sensors.push_back(fmt::format("{} ({})", quote(name), count));
      }
    }
    tell(fmt::format("  rows {} to {}: {} alarm(s), likeliest {}", episode.first, episode.last,
                     episode.alarms, fmt::join(sensors, ", ")));
  }
}

}  // namespace streampca::cli
