#include "format/monitor_parts.hpp"

#include "base/access.hpp"
#include "format/objects.hpp"

namespace streampca::detail {
namespace {

constexpr double largest_double = std::numeric_limits<double>::max();

/// A limit may be infinite, which a checkpoint holds as the largest double.
void serialize_limit(Archive& archive, double& limit) {
  double stored = std::min(limit, largest_double);
  archive.field(stored);
  archive.check(stored >= 0, "a negative limit");
  if (archive.loading()) {
    limit = stored == largest_double ? HUGE_VAL : stored;
  }
}

void serialize_limit(Archive& archive, std::optional<double>& limit) {
  bool present = limit.has_value();
  double value = limit.value_or(0);
  archive.field(present);
  serialize_limit(archive, value);
  if (archive.loading()) {
    limit = present ? std::optional(value) : std::nullopt;
  }
}

bool all_between(const ConstMatrixRef& values, double low, double high) {
  return (values.array() >= low && values.array() <= high).all();
}

void serialize(Archive& archive, std::shared_ptr<const Detector>& detector, Index d) {
  std::shared_ptr<const Frame> frame = archive.loading() ? nullptr : detector->frame;
  NoiseState noise = archive.loading() ? NoiseState{} : NoiseState(detector->noise);
  Index most_directions = archive.loading() ? 0 : detector->most_directions;
  Vector slow_centre = archive.loading() ? Vector() : detector->slow_centre;
  serialize(archive, frame, d);
  archive.field(slow_centre, frame->wander.shared.rows());
  archive.fields(most_directions, noise.inflation);
  archive.check(most_directions <= std::min(d, most_whole_sensors), "too many directions");
  archive.field(noise.mean, d);
  archive.field(noise.weights, d);
  archive.field(noise.loadings, most_directions, d);
  archive.check(noise.inflation >= 1 && noise.inflation <= 1e3 && all_between(noise.mean, -1e40, 1e40) &&
                    all_between(noise.weights, 1e-40, 1e110) && all_between(noise.loadings, -2, 2),
                "a model of the noise out of range");
  if (archive.loading()) {
    detector = std::make_shared<const Detector>(
        Detector{frame, Noise(std::move(noise), frame->wander), most_directions, slow_centre});
  }
}

void serialize(Archive& archive, Rules& rules, const MonitorOptions& options) {
  Model model = archive.loading() ? Model() : rules.statistics->model();
  serialize(archive, model);
  if (archive.loading()) {
    rules = Rules::textbook_or_nearest(model, options);
  }
  serialize_limit(archive, rules.t2_limit);
  serialize_limit(archive, rules.spe_limit);
  bool is_trained = rules.detector != nullptr;
  archive.field(is_trained);
  if (is_trained) {
    serialize(archive, rules.detector, model.n_features());
  }
}

}  // namespace

void serialize(Archive& archive, MonitorOptions& options) {
  archive.fields(options.confidence, options.consecutive);
  serialize_limit(archive, options.t2_limit);
  serialize_limit(archive, options.spe_limit);
  archive.enumeration(options.spe_method, 2);
  validate(options);
}

void serialize(Archive& archive, FreezeDetector& freezes, Index d) {
  for (Vector* vector : {&freezes.last, &freezes.run, &freezes.readings, &freezes.changes}) {
    archive.field(*vector, d);
  }
}

void serialize(Archive& archive, std::shared_ptr<const Frame>& frame, Index d) {
  Frame own = archive.loading() ? Frame{} : *frame;
  Sensors& sensors = own.sensors;
  for (Vector* vector : {&sensors.origin, &sensors.gain, &sensors.resolution, &own.wander.alone}) {
    archive.field(*vector, d);
  }
  archive.field(own.wander.shared, d, d);
  archive.field(own.wander.energy, own.wander.shared.rows());
  archive.check((own.wander.energy.array() > 0).all(), "a direction with no energy");
  archive.fields(sensors.usual_readings, own.cap, own.sensor_limit, own.memory);
  archive.check(all_between(sensors.origin, -2 * max_magnitude, 2 * max_magnitude) &&
                    all_between(sensors.gain, 0, 1e291) && all_between(sensors.resolution, 0, 1e20) &&
                    all_between(own.wander.alone, 0, 1) && all_between(own.wander.shared, -2, 2) &&
                    own.cap > 0 && own.sensor_limit > 0 && own.memory >= 0 && own.memory <= 0.5,
                "sensors out of range");
  if (archive.loading()) {
    frame = std::make_shared<const Frame>(std::move(own));
  }
}

void serialize(Archive& archive, Trail& trail, const Frame& frame) {
  if (archive.loading()) {
    trail = Trail(frame.wander);
  }
  archive.field(trail.last, frame.sensors.size());
  archive.field(trail.guessed, frame.sensors.size());
}

void serialize(Archive& archive, Track& track, const Frame& frame) {
  serialize(archive, track.trail, frame);
  archive.field(track.level);
  archive.field(track.blame, frame.sensors.size());
  archive.field(track.patience, frame.sensors.size());
}

void serialize(Archive& archive, MonitorState& state) {
  Index width = state.freezes.n_sensors();
  bool has_rules = state.rules.statistics != nullptr;
  bool has_track = state.track.blame.size() > 0 && state.rules.detector;
  archive.fields(width, has_rules, has_track, state.rows_over_limit);
  serialize(archive, state.freezes, width);
  if (has_rules) {
    serialize(archive, state.rules, state.options);
    archive.check(width == 0 || width == state.rules.statistics->data().n_features(),
                  "a model of other sensors");
  }
  archive.check(state.rules.detector ? has_track || width == 0 : !has_track, "a track without its detector");
  if (has_track) {
    Usual& usual = state.usual;
    archive.fields(usual.weight, usual.mean, usual.variance, usual.quantile);
    archive.check(usual.weight >= 0 && usual.mean > 0 && usual.variance >= 0, "a limit out of range");
    serialize(archive, state.track, *state.rules.detector->frame);
  }
  if (archive.loading()) {
    state.make_room();
  }
}

void serialize(Archive& archive, Monitor& monitor) {
  MonitorState& state = Access::data(monitor);
  serialize(archive, state.options);
  serialize(archive, state);
  const Index d = monitor.model().n_features();
  archive.check(!state.rules.detector || state.freezes.n_sensors() == d, "a detector without its sensors");
}

}  // namespace streampca::detail
