#include "monitor/index/training.hpp"

#include <algorithm>
#include <cmath>

#include "base/message.hpp"
#include "linalg/products.hpp"
#include "monitor/limits.hpp"

namespace streampca::detail {
namespace {

/// Each row's distance, and its largest blame. Outages are left out.
struct Scores {
  std::vector<double> distances;
  std::vector<double> blames;

  /// The first row only leads in.
  void add(const Detector& detector, const Usual& usual, const ConstMatrixRef& rows) {
    Track track(*detector.frame, usual.mean);
    Detector::Room room(detector);
    Vector row;
    for (Index i = 0; i < rows.rows(); ++i) {
      const Finding found = detector.score(row = rows.row(i), usual, track, room);
      if (i > 0 && std::isfinite(found.index)) {
        distances.push_back(found.distance);
        blames.push_back(found.blame);
      }
    }
  }

  [[nodiscard]] std::vector<double> levels(double cap) const {
    const Eigen::ArrayXd counted = Eigen::ArrayXd::Map(distances.data(), std::ssize(distances)).min(cap);
    std::vector<double> smoothed;
    for (double level = counted.mean(); const double distance : counted) {
      smoothed.push_back(level += smoothing * (distance - level));
    }
    return smoothed;
  }
};

Usual moments_of(const std::vector<double>& levels) {
  const auto values = Eigen::ArrayXd::Map(levels.data(), std::ssize(levels));
  return {static_cast<double>(values.size()), std::max(values.mean(), 1e-3),
          (values - values.mean()).square().mean()};
}

/// Squares of series with autocorrelations rho have the mean of rho^2. The series are what the other sensors
/// leave of each one's news.
double memory_of(const Detector& detector, const Matrix& scaled) {
  const Noise& noise = detector.noise;
  Matrix left = (news_of(detector.frame->wander, scaled).rowwise() - noise.mean) * noise.weights.asDiagonal();
  Matrix known = left.unaryExpr([](double x) { return std::isnan(x) ? 0 : x; });
  project_out(known, noise.loadings);
  const Index pairs = known.rows() - 1;
  const Vector rho = known.topRows(pairs)
                         .cwiseProduct(known.bottomRows(pairs))
                         .colwise()
                         .sum()
                         .cwiseProduct(reciprocal_or_zero(column_energy(known)));
  return std::min(
      rho.squaredNorm() / static_cast<double>(std::max<Index>(detector.frame->sensors.n_active(), 1)), 0.5);
}

Baseline baseline_of(const Frame& frame, const Matrix& scaled, const Options& options, Index first,
                     Index count) {
  Baseline baseline{std::make_shared<const Frame>(frame), IncrementalPCA(options)};
  const Matrix news = news_of(frame.wander, scaled);
  baseline.learner.partial_fit(news.middleRows(1, std::max<Index>(first - 1, 0)));
  baseline.learner.partial_fit(news.bottomRows(news.rows() - std::max<Index>(first + count, 1)));
  require(baseline.learner.n_samples_seen() >= fewest_training_rows / 4,
          "too few of the training rows have readings in the row before them as well");
  return baseline;
}

}  // namespace

std::shared_ptr<const Detector> Baseline::detector(const Vector& mean) const {
  // A step of a quantised sensor or a status bit, however rare, then adds at most 2 to the distance.
  const Vector floors = frame->sensors.resolution.cwiseAbs2() / 2;
  return std::make_shared<const Detector>(
      Detector{frame, Noise(noise_of(learner.model(), floors, frame->memory), frame->wander),
               *learner.options().n_components,
               inner_products(scaled_rows(frame->sensors, mean), frame->wander.shared)});
}

Matrix scaled_rows(const Sensors& sensors, const ConstMatrixRef& rows) {
  Matrix scaled(rows.rows(), rows.cols());
  for (Index i = 0; i < rows.rows(); ++i) {
    const bool is_break = rows.row(i).array().isNaN().all();
    for (Index j = 0; j < rows.cols(); ++j) {
      scaled(i, j) = is_break ? rows(i, j) : sensors.scaled(j, rows(i, j));
    }
  }
  return scaled;
}

Training train(const Matrix& rows, double confidence, std::optional<double> half_life,
               const Sensors* earlier) {
  const Index n = rows.rows();
  Frame frame{Sensors::of(rows, earlier), {}};
  const Matrix scaled = scaled_rows(frame.sensors, rows);
  const auto active = static_cast<double>(std::max<Index>(frame.sensors.n_active(), 1));
  const auto count = static_cast<double>(n);
  Options options = noise_options(rows.cols(), std::min(count, half_life.value_or(count) * 2 / std::log(2)));
  options.half_life = half_life;

  const WanderSearch search(scaled);
  const Wander wander = frame.wander = search.without(0, 0);
  Baseline baseline = baseline_of(frame, scaled, options, 0, 0);
  frame.memory = memory_of(*baseline.detector(frame.sensors.origin), scaled);

  // Each stretch of rows is scored by a monitor that was trained on the others.
  const Index folds = std::clamp<Index>(100'000 / n, 2, 10);
  Scores held_out;
  for (Index fold = 0; fold < folds; ++fold) {
    const Index first = n * fold / folds;
    const Index size = n * (fold + 1) / folds - first;
    const Index lead = first > 0 ? 1 : 0;
    frame.wander = search.without(first, size);
    const auto own = rows.middleRows(first, size).rowwise() - frame.sensors.origin;
    const Vector rest_mean = frame.sensors.origin - own.array().isNaN().select(0.0, own).colwise().sum() /
                                                        static_cast<double>(n - size);
    held_out.add(*baseline_of(frame, scaled, options, first, size).detector(rest_mean), {.mean = active},
                 rows.middleRows(first - lead, size + lead));
  }
  require(std::ssize(held_out.distances) >= fewest_training_rows / 2,
          "too few of the training rows have half of the usual readings");

  frame.wander = wander;
  frame.cap = 10 * std::max(quantile_of(held_out.distances, 0.5), active);
  // This test is to add next to nothing to the false alarms, also where a sensor's tails are heavy.
  frame.sensor_limit = std::max(std::pow(normal_tail_quantile((1 - confidence) * 1e-4 / active / 2), 2),
                                2 * quantile_of(held_out.blames, (1 + confidence) / 2));

  baseline.frame = std::make_shared<const Frame>(frame);
  auto detector = baseline.detector(frame.sensors.origin);
  Usual usual = moments_of(held_out.levels(frame.cap));
  // A few hundred smoothed values give a noisy variance, so a Gaussian's stands unless they clearly have
  // more.
  const double carried = (1 - smoothing) * frame.memory;
  const double gaussian = 2 * usual.mean * usual.mean / active * detector->noise.inflation * smoothing /
                          (2 - smoothing) * (1 + carried) / (1 - carried);
  if (usual.variance < gaussian * (1 + 3 * std::sqrt(2 / (smoothing * usual.weight)))) {
    usual.variance = gaussian;
  }
  usual.quantile = normal_tail_quantile(1 - confidence);
  return {std::move(baseline), std::move(detector), usual};
}

void calibrate(Usual& usual, const Detector& detector, const Matrix& rows, double confidence) {
  Scores scores;
  scores.add(detector, usual, rows);
  require(2 * std::ssize(scores.distances) >= rows.rows(), "calibrate: most of the rows are outages");
  const std::vector<double> levels = scores.levels(detector.frame->cap);
  usual = moments_of(levels);
  const double spread = std::clamp(usual.variance / (9 * usual.mean * usual.mean), 1e-30, 0.5);
  usual.quantile = (std::cbrt(quantile_of(levels, confidence) / usual.mean) - 1 + spread) / std::sqrt(spread);
}

}  // namespace streampca::detail
