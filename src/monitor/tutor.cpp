#include "monitor/tutor.hpp"

#include <algorithm>
#include <cmath>

#include "base/access.hpp"

namespace streampca::detail {
namespace {

/// A longer warm-up trains on its last rows.
constexpr Index most_gathered = 8192;

/// A read follows, so the rows are merged once now, rather than again at every read.
void teach(IncrementalPCA& learner, const Matrix& rows) {
  learner.partial_fit(rows);
  learner = learner.without_raw_rows();
}

/// A sensor that is read only now and then would be idle again after the training.
bool wakes_a_sensor(const Sensors& sensors, const Matrix& rows) {
  return std::ranges::any_of(where(sensors.gain.array() == 0), [&](Index j) {
    return 4 * (!rows.col(j).array().isNaN()).count() >= rows.rows() &&
           std::ranges::any_of(rows.col(j), [&](double reading) { return sensors.has_moved(j, reading); });
  });
}

}  // namespace

Matrix Lesson::in_sequence() const {
  Matrix sequence =
      Matrix::Constant(size + (breaks.head(size).array() != 0).count(), rows.cols(), std::nan(""));
  for (Index i = 0, place = 0; i < size; ++i) {
    place += breaks(i) != 0 ? 1 : 0;
    sequence.row(place++) = rows.row(i);
  }
  return sequence;
}

void Tutor::absorb(const Lesson& lesson) {
  if (lesson.size == 0) {
    return;
  }
  const Matrix rows = lesson.in_sequence();
  teach(learner, rows);
  rows_since_edition += lesson.size;
  if (baseline) {
    const Frame& frame = *baseline->frame;
    Matrix news = scaled_rows(frame.sensors, rows);
    for (Index i = 0; i < news.rows(); ++i) {
      trail.follow(frame.wander, news.row(i));
    }
    teach(baseline->learner, news);
    gathers = gathers || wakes_a_sensor(frame.sensors, rows);
  }
  if (gathers && !has_limits_by_hand(options.monitor)) {
    if (gathered.rows() >= 2 * most_gathered) {
      gathered = gathered.bottomRows(most_gathered).eval();
    }
    gathered.conservativeResize(Eigen::NoChange, rows.cols());
    append_rows(gathered, rows);
  }
}

std::optional<Usual> Tutor::retrain() {
  const Index count = gathered.rows() > 0 ? (!gathered.array().isNaN()).rowwise().any().count() : 0;
  const bool is_whole = count >= std::min(options.warmup, most_gathered / 2);
  if (count < fewest_training_rows || (baseline && !is_whole)) {
    return std::nullopt;
  }
  Matrix rows = gathered;
  remove_glitches(rows);
  Training training = train(rows, options.monitor.confidence, learner.options().half_life,
                            baseline ? &baseline->frame->sensors : nullptr);
  if (count == learner.n_samples_seen()) {  // so that it has seen no glitch either
    learner = IncrementalPCA(learner.options());
    teach(learner, rows);
  }
  baseline = std::move(training.baseline);
  teach(baseline->learner, Matrix(0, rows.cols()));
  trail = Trail(baseline->frame->wander);
  if (is_whole) {
    gathers = false;
    gathered = Matrix();
  }
  return training.usual;
}

void Tutor::forget_raw_rows() {
  learner = learner.without_raw_rows();
  gathered = Matrix();
  if (baseline) {
    baseline->learner = baseline->learner.without_raw_rows();
    trail.keep_only(baseline->frame->wander);
  }
}

Vector Tutor::drift_of(const Model& model) {
  const ModelData& now = Access::data(model);
  if (first_mean.size() == 0) {
    first_mean = now.mean;
    first_deviation = now.variance.cwiseSqrt();
  }
  return (now.mean - first_mean)
      .cwiseProduct(reciprocal_or_zero(first_deviation))
      .cwiseMin(1e100)
      .cwiseMax(-1e100);
}

std::optional<Edition> Tutor::edit(const Rules& current) {
  if (warming_up ? learner.n_samples_seen() < options.warmup : rows_since_edition < options.refresh) {
    return std::nullopt;
  }
  rows_since_edition = 0;
  Tutor next = *this;  // a failure leaves this one as it was
  std::optional<Usual> usual;
  try {
    usual = next.retrain();
  } catch (const InvalidInput&) {  // too few readings so far
    usual.reset();
  }
  const Model model = next.learner.model();
  Edition edition{{options.monitor, current}, next.drift_of(model)};
  Rules& rules = edition.monitor.rules;
  if (warming_up) {
    rules = Rules::textbook_or_nearest(model, options.monitor);
  } else {
    try {
      rules = Rules::textbook(model.aligned_to(current.statistics->model()), options.monitor);
    } catch (const InvalidInput&) {  // it gives no limits, so the last ones stand
      rules = current;
    }
  }
  if (usual) {
    edition.monitor.adopt(next.baseline->detector(Access::data(model).mean), *usual);
    edition.working = edition.monitor.track;
  } else if (next.baseline) {
    rules.detector = next.baseline->detector(Access::data(model).mean);
  }
  next.warming_up = false;
  *this = std::move(next);
  return edition;
}

}  // namespace streampca::detail
