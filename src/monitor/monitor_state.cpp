#include "monitor/monitor_state.hpp"

#include <algorithm>
#include <cmath>

#include "base/message.hpp"
#include "model/tiles.hpp"

namespace streampca::detail {
namespace {

/// A row's own limit, moved in the proportion in which the limit for complete rows was moved.
double adjusted(double own, double theoretical, double chosen) {
  if (own == theoretical) {
    return chosen;
  }
  return std::isinf(own) || own == 0 || theoretical == 0 ? own : own * (chosen / theoretical);
}

double share_of_limit(double statistic, double limit) {
  return statistic > 0 && std::isfinite(limit) ? statistic / limit : 0;
}

}  // namespace

void validate(const MonitorOptions& options) {
  require(options.confidence >= 1e-6 && options.confidence < 1, "confidence is ", options.confidence,
          "; it must be at least 1e-6 and below 1");
  require(options.consecutive >= 1, "consecutive is ", options.consecutive, "; it must be at least 1");
  require(options.t2_limit.value_or(1) > 0 && options.spe_limit.value_or(1) > 0,
          "t2_limit and spe_limit must be positive");
}

Options for_sensors(Options options, Index n_sensors, double rows) {
  if (!options.n_components && !options.variance_fraction) {
    options.n_components = std::clamp<Index>(static_cast<Index>(std::min(rows / 4, 40.0)), 1, n_sensors);
    options.variance_fraction = 0.9;
    options.standardize = true;
    // The model is read every few hundred rows, and must be ready by the next.
    if (options.solver == Solver::automatic && n_sensors > 256) {
      options.extra_components = options.extra_components.value_or(8);
    }
  }
  return options;
}

Rules Rules::textbook(const Model& model, const MonitorOptions& options) {
  auto statistics = std::make_shared<const Statistics>(model, options);
  const double spe = statistics->spe_limit();
  return {statistics, options.t2_limit.value_or(statistics->t2_limit()),
          std::isinf(spe) ? spe : options.spe_limit.value_or(spe), nullptr};
}

Rules Rules::textbook_or_nearest(const Model& model, MonitorOptions options) {
  try {
    return textbook(model, options);
  } catch (const InvalidInput&) {
    options.spe_method = SpeMethod::three_moment;
    return textbook(model, options);
  }
}

void Rules::measure(const MatrixView& x, std::span<Check> results) const {
  const ModelData& model = statistics->data();
  const Input input = model_input("check", x, model);
  for_each_tile(input, model, [&](const Tile& tile) {
    const bool has_gaps = read_scaled(input, model, tile);
    statistics->measure(tile.rows(), tile.scores(), has_gaps,
                        results.subspan(static_cast<std::size_t>(tile.first())));
  });
  for (Check& check : results) {
    check.t2_limit = adjusted(check.t2_limit, statistics->t2_limit(), t2_limit);
    check.spe_limit = adjusted(check.spe_limit, statistics->spe_limit(), spe_limit);
    check.index = check.n_missing >= model.n_seen() ? HUGE_VAL
                                                    : std::max(share_of_limit(check.t2, check.t2_limit),
                                                               share_of_limit(check.spe, check.spe_limit));
  }
}

void MonitorState::adopt(std::shared_ptr<const Detector> detector, const Usual& its_usual) {
  usual = its_usual;
  track = Track(*detector->frame, usual.mean);
  rules.detector = std::move(detector);
  make_room();
}

void MonitorState::make_room() {
  row.setZero(freezes.n_sensors());
  scores.setZero(freezes.n_sensors());
  room = rules.detector ? Detector::Room(*rules.detector) : Detector::Room();
}

Check MonitorState::judge(double& excess) {
  const Index missing = row.array().isNaN().count();
  const Index frozen = freezes.mask(scores = row);
  Check check;
  if (rules.detector == nullptr) {
    rules.measure(MatrixView::row_major(row.data(), 1, row.size()), {&check, 1});
    excess = check.index;
  } else if (frozen > 0 && freezes.is_outage(frozen)) {
    track.trail.interrupt();
    check.index = excess = HUGE_VAL;
  } else {
    const Finding found = rules.detector->score(row, usual, track, room);
    if (std::isfinite(found.index)) {
      const ModelData& model = rules.statistics->data();
      row = (row - model.centre).cwiseProduct(model.inverse_scale);
      std::ranges::for_each(model.unseen, [&](Index j) { row(j) = 0; });
      rules.statistics->measure({row.data(), 1, row.size()}, {scores.data(), 1, model.n_components()}, false,
                                {&check, 1});
    }
    check.index = found.index;
    excess = found.excess;
    if (check.over_limit() && std::isfinite(check.index)) {
      track.blame.maxCoeff(&check.suspect.emplace());
    }
  }
  if (rules.detector != nullptr) {
    check.t2_limit = rules.t2_limit;
    check.spe_limit = rules.spe_limit;
  }
  check.n_missing = missing;
  count_toward_alarm(check);
  return check;
}

void MonitorState::count_toward_alarm(Check& check) {
  rows_over_limit = check.over_limit() ? rows_over_limit + 1 : 0;
  check.alarm = rows_over_limit >= options.consecutive;
}

MonitorState MonitorState::without_raw_rows() const {
  MonitorState copy{options, rules, rows_over_limit, freezes.without_readings(), usual, track};
  if (rules.detector) {
    copy.track.trail.keep_only(rules.detector->frame->wander);
  }
  copy.make_room();
  return copy;
}

}  // namespace streampca::detail
