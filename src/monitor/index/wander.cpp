#include "monitor/index/wander.hpp"

#include <algorithm>
#include <cmath>

#include "linalg/backend.hpp"
#include "linalg/products.hpp"
#include "linalg/singular.hpp"

namespace streampca::detail {
namespace {

/// Above this lag-one autocorrelation, a series' steps vary far less than its level does.
constexpr double wandering = 0.7;
constexpr Index most_shared = 64;

/// Sums of squares of some series' levels and of their steps.
struct Pace {
  Vector levels;
  Vector steps;

  /// Von Neumann's ratio, 1 - rho = steps / (2 levels), holds about any centre.
  [[nodiscard]] Vector restlessness() const {
    return (steps.array() + 1e-300) / (2 * levels.array() + 1e-300);
  }
  [[nodiscard]] Eigen::ArrayX<bool> wanders() const {
    return restlessness().transpose().array() < 1 - wandering;
  }
};

/// Rows about a centre, each beside the step that led to it.
struct Stretch {
  Matrix levels;
  Matrix steps;
  Vector centre;

  [[nodiscard]] Pace pace() const { return {column_energy(levels), column_energy(steps)}; }
};

Stretch stretch_of(const Matrix& rows, const Indices& sensors, const Indices& places, const Vector* centre) {
  Indices before = places;
  std::ranges::for_each(before, [](Index& place) { --place; });
  Stretch stretch{rows(places, sensors), {}, {}};
  stretch.steps = stretch.levels - rows(before, sensors);
  stretch.centre = centre != nullptr ? *centre : Vector(stretch.levels.colwise().mean());
  stretch.levels.rowwise() -= stretch.centre;
  return stretch;
}

/// The rows within [first, first + count), or all the others. The first has no step.
Indices places_of(Index rows, Index first, Index count, bool within) {
  return where(Eigen::ArrayX<bool>::NullaryExpr(
      rows, [=](Index i) { return i > 0 && (i >= first && i < first + count) == within; }));
}

/// The principal directions that wander.
Spectrum slow_directions(const Stretch& stretch) {
  const Index count = std::min({most_shared, stretch.levels.rows(), stretch.levels.cols()});
  const Spectrum all = stretch.levels.rows() > stretch.levels.cols()
                           ? dense_eigenpairs(gram(stretch.levels, Op::transposed), count)
                           : right_spectrum(stretch.levels, count);
  const Pace pace{all.values, column_energy(inner_products(stretch.steps, all.vectors))};
  const Indices slow = where(pace.wanders() && all.values.transpose().array() > 1e-12 * all.values(0));
  return {all.values(slow), all.vectors(slow, every)};
}

void bridge_gaps(Matrix& rows) {
  for (auto column : rows.colwise()) {
    Index known = -1;
    for (Index i = 0; i <= column.size(); ++i) {
      if (i < column.size() && std::isnan(column(i))) {
        continue;
      }
      const double to = i < column.size() ? column(i) : (known >= 0 ? column(known) : 0);
      const double from = known >= 0 ? column(known) : to;
      for (Index gap = known + 1; gap < i; ++gap) {
        column(gap) = std::lerp(from, to, static_cast<double>(gap - known) / static_cast<double>(i - known));
      }
      known = i;
    }
  }
}

}  // namespace

void Wander::project(const Vector& x, Vector& scores, Vector& out) const {
  out = x.cwiseProduct(alone);
  multiply(scores, x, Op::plain, shared, Op::transposed);
  add_product(out, scores, shared);
}

Trail::Trail(const Wander& wander)
    : last(Vector::Zero(wander.alone.size())),
      guessed(Vector::Ones(last.size())),
      predicted(last),
      scores(wander.shared.rows()) {}

void Trail::keep_only(const Wander& wander) {
  last = ((wander.alone + column_energy(wander.shared)).array() > 0).select(last, 0.0);
}

void Trail::follow(const Wander& wander, MatrixRef row) {
  // A sensor that is back may have moved any distance, so it counts as having been there already.
  bool back = false;
  bool absent = false;
  for (Index j = 0; j < last.size(); ++j) {
    if (guessed(j) != 0) {
      (std::isnan(row(0, j)) ? absent : back) = true;
      last(j) = std::isnan(row(0, j)) ? last(j) : row(0, j);
    }
  }
  wander.project(last, scores, predicted);
  for (int round = 0; back && absent && round < 4; ++round) {  // the guesses catch up with those
    last = (guessed.array() != 0 && row.array().isNaN()).select(predicted, last);
    wander.project(last, scores, predicted);
  }
  for (Index j = 0; j < last.size(); ++j) {
    const double reading = row(0, j);
    row(0, j) = guessed(j) * wander.alone(j) != 0 ? std::nan("") : reading - predicted(j);
    guessed(j) = std::isnan(reading) ? 1 : 0;
    last(j) = std::isnan(reading) ? predicted(j) : reading;
  }
}

Matrix news_of(const Wander& wander, Matrix rows) {
  Trail trail(wander);
  for (Index i = 0; i < rows.rows(); ++i) {
    trail.follow(wander, rows.row(i));
  }
  return rows;
}

WanderSearch::WanderSearch(const Matrix& rows) : levels_(rows) {
  bridge_gaps(levels_);
  const Index n = rows.rows();
  group_ =
      where(Pace{column_energy(levels_), column_energy(levels_.bottomRows(n - 1) - levels_.topRows(n - 1))}
                .wanders());
  for (int round = 0; round < 3 && !group_.empty(); ++round) {
    const std::size_t before = group_.size();
    group_ = explained();
    if (group_.size() == before) {
      break;
    }
  }
}

Indices WanderSearch::explained() const {
  // Any few random walks have combinations that look steady, but only in the rows that chose them.
  constexpr Index folds = 4;
  const Index n = levels_.rows();
  const Vector zeros = Vector::Zero(std::ssize(group_));
  Pace left{zeros, zeros};
  for (Index fold = 0; fold < folds; ++fold) {
    const Index first = n * fold / folds;
    const Index count = n * (fold + 1) / folds - first;
    const Stretch others = stretch_of(levels_, group_, places_of(n, first, count, false), nullptr);
    Stretch own = stretch_of(levels_, group_, places_of(n, first, count, true), &others.centre);
    const Matrix slow = slow_directions(others).vectors;
    project_out(own.levels, slow);
    project_out(own.steps, slow);
    left = {left.levels + own.pace().levels, left.steps + own.pace().steps};
  }
  // Nothing but rounding is left of a sensor that the slow directions span, or that another one repeats.
  const Eigen::ArrayX<bool> drifts = left.wanders();
  Indices kept;
  for (Index i = 0; i < drifts.size(); ++i) {
    if (!drifts(i) || left.levels(i) < 1e-20 * static_cast<double>(n)) {
      kept.push_back(group_.begin()[i]);
    }
  }
  return kept;
}

Wander WanderSearch::without(Index first, Index count) const {
  const Index d = levels_.cols();
  const Indices places = places_of(levels_.rows(), first, count, false);
  const Eigen::ArrayX<bool> wanders =
      stretch_of(levels_, where(Eigen::ArrayX<bool>::Ones(d)), places, nullptr).pace().wanders();
  Wander wander{wanders.transpose().cast<double>(), Matrix(0, d)};
  Indices group = group_;
  std::erase_if(group, [&](Index j) { return !wanders(j); });
  if (group.empty()) {
    return wander;
  }
  // If every direction is slow, they all wander alone after all.
  const Spectrum slow = slow_directions(stretch_of(levels_, group, places, nullptr));
  if (slow.vectors.rows() < slow.vectors.cols()) {
    wander.alone(group).setZero();
    wander.shared = Matrix::Zero(slow.values.size(), d);
    wander.shared(every, group) = slow.vectors;
    wander.energy = slow.values;
  }
  return wander;
}

}  // namespace streampca::detail
