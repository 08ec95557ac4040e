#include "monitor/adaptive_state.hpp"

#include "base/access.hpp"
#include "format/monitor_parts.hpp"
#include "format/objects.hpp"

namespace streampca::detail {
namespace {

void serialize(Archive& archive, AdaptiveOptions& options) {
  archive.fields(options.warmup, options.refresh, options.hold_off, options.stuck_after);
  serialize(archive, options.monitor);
}

void check_learner(const Archive& archive, const IncrementalPCA& learner, Index d) {
  archive.check((learner.n_features() == d || learner.n_features() == 0) &&
                    learner.options().missing == Missing::impute && learner.options().half_life,
                "parts that do not belong together");
}

/// It has no index yet. Its limits go on deciding until it has learned enough rows to train on.
AdaptiveState load_adaptive_format_1(Archive& archive) {
  AdaptiveState state;
  Missing missing = Missing::reject;
  IncrementalPCA learner;
  serialize(archive, state.adaptive);
  archive.field(missing);
  serialize(archive, learner);
  state.options = learner.options();
  state.options.missing = missing;
  validate(state.options, state.adaptive);

  MonitorState& monitor = Access::data(state.monitor);
  monitor.options = state.adaptive.monitor;
  Index width = 0;
  bool ready = false;
  Index hold = 0;
  Index since_refresh = 0;
  archive.fields(width, ready, monitor.rows_over_limit, hold, since_refresh);
  serialize(archive, monitor.freezes, width);
  check_learner(archive, learner, width);
  if (ready) {
    Model model;
    serialize(archive, model);
    archive.check(model.n_features() == width, "a model of other sensors");
    monitor.rules = Rules::textbook_or_nearest(model, monitor.options);
  }
  if (width > 0) {
    monitor.make_room();
    state.begin(width, learner);
    Tutor& tutor = state.study->done().tutor;
    tutor.warming_up = state.warming_up = !ready;
    tutor.rows_since_edition = since_refresh;
    state.counters = {
        .hold = hold, .learned = learner.n_samples_seen(), .early = since_refresh % state.lesson.rows.rows()};
  }
  return state;
}

void serialize(Archive& archive, Tutor& tutor, Index d) {
  serialize(archive, tutor.learner);
  check_learner(archive, tutor.learner, d);
  archive.fields(tutor.rows_since_edition, tutor.warming_up, tutor.gathers);
  archive.readings(tutor.gathered, Index{1} << 20, d);
  archive.field_or_empty(tutor.first_mean, d);
  archive.field(tutor.first_deviation, tutor.first_mean.size());
  archive.if_present(tutor.baseline, [&](Baseline& baseline) {
    serialize(archive, baseline.frame, d);
    serialize(archive, baseline.learner);
    check_learner(archive, baseline.learner, d);
    archive.check(baseline.learner.options().n_components.has_value(), "a baseline of no rank");
    serialize(archive, tutor.trail, *baseline.frame);
  });
}

void serialize(Archive& archive, Lesson& lesson) {
  Matrix rows = lesson.rows.topRows(lesson.size);
  archive.readings(rows, lesson.rows.rows() - 1, rows.cols());
  archive.field(lesson.breaks.data(), rows.rows());
  if (archive.loading()) {
    lesson.rows.topRows(lesson.size = rows.rows()) = rows;
  }
}

/// Whether one detector can take over the other's track and room.
bool fits_in(const Detector& next, const Detector& current) {
  return next.most_directions == current.most_directions &&
         next.frame->wander.shared.rows() == current.frame->wander.shared.rows();
}

void serialize(Archive& archive, Homework& homework, const MonitorState& current) {
  const Index d = current.freezes.n_sensors();
  serialize(archive, homework.tutor, d);
  archive.check(homework.tutor.warming_up || current.rules.statistics, "a warm-up that gave no model");
  std::optional<Edition> waiting = homework.is_collected ? std::nullopt : homework.edition;
  archive.if_present(waiting, [&](Edition& edition) {
    edition.monitor.options = current.options;
    serialize(archive, edition.monitor);
    archive.field(edition.drift, d);
    edition.working = edition.monitor.track;
    const Rules& rules = edition.monitor.rules;
    archive.check(rules.statistics && rules.statistics->data().n_features() == d &&
                      (!rules.detector || edition.is_retrained() ||
                       (current.rules.detector && fits_in(*rules.detector, *current.rules.detector) &&
                        homework.tutor.baseline)),
                  "a next model that does not fit");
  });
  if (const auto& baseline = homework.tutor.baseline) {
    const auto& detector = (waiting ? waiting->monitor : current).rules.detector;
    archive.check(detector && detector->most_directions == baseline->learner.options().n_components &&
                      detector->frame->wander.shared.rows() == baseline->frame->wander.shared.rows(),
                  "a baseline that does not fit");
  }
  if (archive.loading()) {
    homework.is_collected = !waiting;
    homework.edition = std::move(waiting);
  }
}

void serialize(Archive& archive, AdaptiveState& state) {
  archive.field(state.options);
  serialize(archive, state.adaptive);
  validate(state.options, state.adaptive);
  MonitorState& monitor = Access::data(state.monitor);
  if (archive.loading()) {
    monitor.options = state.adaptive.monitor;
  }
  serialize(archive, monitor);
  const Index d = monitor.freezes.n_sensors();
  if (d == 0) {
    archive.check(!monitor.rules.statistics, "a model of no sensors");
    return;
  }
  if (archive.loading()) {
    state.begin(d);
    state.working = monitor.track;
  }
  AdaptiveCounters& counters = state.counters;
  archive.fields(state.warming_up, state.is_split, counters.hold, counters.learned, counters.unlearned,
                 counters.early, counters.due);
  if (state.is_split) {
    archive.check(monitor.rules.detector != nullptr, "a track without its detector");
    serialize(archive, state.working, *monitor.rules.detector->frame);
  }
  archive.field(state.drift, d);
  serialize(archive, state.lesson);
  serialize(archive, state.study->done(), monitor);
}

}  // namespace

void serialize(Archive& archive, AdaptiveMonitor& monitor) {
  if (archive.version() == 1) {
    monitor = Access::wrap(load_adaptive_format_1(archive));
  } else if (archive.loading()) {
    AdaptiveState state;
    serialize(archive, state);
    monitor = Access::wrap(std::move(state));
  } else {
    serialize(archive, const_cast<AdaptiveState&>(Access::data(monitor)));
  }
}

}  // namespace streampca::detail
