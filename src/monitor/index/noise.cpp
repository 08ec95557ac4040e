#include "monitor/index/noise.hpp"

#include <algorithm>
#include <cmath>

#include "base/access.hpp"
#include "linalg/backend.hpp"
#include "linalg/products.hpp"
#include "model/model_data.hpp"

namespace streampca::detail {
namespace {

/// No sensor is predicted to better than this share of its variance.
constexpr double least_unexplained = 1e-8;

/// The leading variances that noise would not reach by chance (Marchenko and Pastur).
Index count_above_noise(const ModelData& model, Index varying, double rows) {
  const double edge = std::pow(1 + std::sqrt(static_cast<double>(varying) / rows), 2);
  double rest = model.total_variance;
  Index count = 0;
  for (; count < std::min(model.n_components(), varying - 1); ++count) {
    if (model.explained_variance(count) <= edge * rest / static_cast<double>(varying - count)) {
      break;
    }
    rest -= model.explained_variance(count);
  }
  return count;
}

/// Solves in place, by Cholesky. Eigen's and LAPACK's may allocate.
void solve_positive(MatrixMap lower, Eigen::Map<Vector> x) {
  for (Index i = 0; i < x.size(); ++i) {
    for (Index j = 0; j <= i; ++j) {
      const double rest = lower(i, j) - lower.row(i).head(j).dot(lower.row(j).head(j));
      lower(i, j) = j < i ? rest / lower(j, j) : std::sqrt(std::max(rest, 1e-14));
    }
    x(i) = (x(i) - lower.row(i).head(i).dot(x.head(i))) / lower(i, i);
  }
  for (Index i = x.size() - 1; i >= 0; --i) {
    x(i) /= lower(i, i);
    x.head(i) -= x(i) * lower.row(i).head(i);
  }
}

}  // namespace

Options noise_options(Index n_sensors, double rows) {
  const bool is_whole = rows >= 4 * static_cast<double>(n_sensors) && n_sensors <= most_whole_sensors;
  const Index most = std::clamp<Index>(std::min(static_cast<Index>(rows / 12), n_sensors / 2), 1, 64);
  return {.n_components = is_whole ? n_sensors : most,
          .standardize = true,
          .missing = Missing::impute,
          .extra_components = is_whole || n_sensors <= 256 ? std::nullopt : std::optional<Index>(8)};
}

NoiseState noise_of(const Model& news, const Vector& floors, double memory) {
  const ModelData& model = Access::data(news);
  const bool is_whole = model.options.n_components == model.n_features();
  const Index varying = (model.variance.array() > 0).count();
  const double independent = model.effective_count * (1 - memory) / (1 + memory);
  const Index rank = is_whole ? model.n_components() : count_above_noise(model, varying, independent);

  // The covariance is B^T B + D^-2. With C = B D and K K^T = I + C C^T, Woodbury gives L = K^-1 C.
  const Matrix shared = model.explained_variance.head(rank).cwiseSqrt().asDiagonal() *
                        model.components.topRows(rank) * model.scale.asDiagonal();
  const Vector unbiased = model.variance * (1 + 1 / std::max(model.effective_count - 1, 1.0));
  const Vector own = (unbiased - column_energy(shared)).cwiseMax(least_unexplained * model.scale.cwiseAbs2());
  NoiseState noise{model.mean, (own + floors).cwiseSqrt().cwiseInverse(), Matrix(0, model.n_features())};
  if (rank > 0) {
    const Matrix weighted = shared * noise.weights.asDiagonal();
    Matrix factor = gram(weighted);
    factor.diagonal().array() += 1;
    if (!cholesky(factor)) {
      throw NumericalError("the sensors' covariance has no Cholesky factor");
    }
    noise.loadings = factor.triangularView<Eigen::Lower>().solve(weighted);
  }
  // Each sensor is in effect regressed on `used` others. A few directions are themselves estimated as well.
  const auto used = static_cast<double>(std::min(rank, varying));
  const double rows = std::max(independent, 2 * (used + 2));
  noise.inflation = (rows + (is_whole ? 0 : used)) / (rows - used - 2);
  return noise;
}

Noise::Room::Room(Index n_sensors, Index most_directions)
    : blame(Vector::Zero(n_sensors)),
      lasting(blame),
      pull(blame),
      scores(blame),
      solution(blame),
      system(Vector::Zero(most_directions * most_directions)),
      gaps(static_cast<std::size_t>(n_sensors)) {}

Noise::Noise(NoiseState state, const Wander& wander)
    : NoiseState(std::move(state)), columns_(loadings.transpose()) {
  const Vector jump =
      weights.cwiseAbs2().cwiseProduct((1 - column_energy(loadings).array()).max(1e-14).matrix());
  // With h = e_j (I - V^T V): h Phi h^T = Phi_jj - 2 (V^T V Phi)_jj + (V^T V Phi V^T V)_jj.
  const Matrix& slow = wander.shared;
  Matrix pulls = slow * weights.asDiagonal();
  project_out(pulls, loadings);
  pulls = pulls * weights.asDiagonal();
  const Vector size = jump + product(inner_products(pulls, slow), slow).cwiseProduct(slow).colwise().sum();
  const Vector bias = size - 2 * pulls.cwiseProduct(slow).colwise().sum();
  per_jump_ = (inflation * inflation * jump).cwiseInverse();
  per_bias_ = (bias.array() > 1e-9 * size.array() && wander.alone.array() == 0)
                  .select((inflation * inflation * bias).cwiseInverse(), 0.0);
}

void Noise::fill_gaps(Vector& weighted, Room& room) const {
  // With G the gaps' rows of L^T, they are (I - G G^T)^-1 G s = G (I - G^T G)^-1 s. The smaller is solved.
  const Index rank = loadings.rows();
  const Index count = std::ssize(room.gaps);
  const auto on_gap = [&](Index i) { return columns_.row(room.gaps.begin()[i]); };
  auto scores = room.scores.head(rank);
  MatrixMap system(room.system.data(), std::min(count, rank), std::min(count, rank));
  Eigen::Map<Vector> solution(room.solution.data(), system.rows());
  system.setIdentity();
  for (Index i = 0; i < count; ++i) {
    for (Index j = 0; j < std::min(count <= rank ? i + 1 : rank, rank); ++j) {
      if (count <= rank) {
        system(i, j) -= on_gap(i).dot(on_gap(j));
      } else {
        system.row(j).head(j + 1) -= on_gap(i)(j) * on_gap(i).head(j + 1);
      }
    }
  }
  for (Index i = 0; i < solution.size(); ++i) {
    solution(i) = count <= rank ? on_gap(i).dot(scores) : scores(i);
  }
  solve_positive(system, solution);
  for (Index i = 0; i < count; ++i) {
    const double value = weighted(room.gaps.begin()[i]) =
        count <= rank ? solution(i) : on_gap(i).dot(solution);
    scores += value * on_gap(i);
  }
}

double Noise::measure(Vector& news, const Wander& wander, Room& room) const {
  Vector& weighted = room.blame;
  weighted = (news - mean).cwiseProduct(weights);
  room.gaps.clear();
  for (Index j = 0; j < news.size(); ++j) {
    if (std::isnan(news(j))) {
      room.gaps.push_back(j);
      weighted(j) = 0;
    }
  }
  auto scores = room.scores.head(loadings.rows());
  multiply(scores, weighted, Op::plain, loadings, Op::transposed);
  if (!room.gaps.empty()) {
    fill_gaps(weighted, room);
  }
  room.pull = weighted;
  add_product(room.pull, scores, loadings, -1);
  for (const Index j : room.gaps) {
    news(j) = mean(j) + weighted(j) / weights(j);
    room.pull(j) = 0;
  }
  const double distance = std::max(weighted.dot(room.pull), 0.0) / inflation;

  // Alcala and Qin 2009: taking out a fault of direction h lowers the distance by (h Phi y)^2 / (h Phi h).
  room.pull.array() *= weights.array();
  room.blame = room.pull.cwiseAbs2().cwiseProduct(per_jump_);
  auto slow_scores = room.scores.head(wander.shared.rows());
  multiply(slow_scores, room.pull, Op::plain, wander.shared, Op::transposed);
  add_product(room.pull, slow_scores, wander.shared, -1);
  room.lasting = room.pull.cwiseAbs2().cwiseProduct(per_bias_);
  for (const Index j : room.gaps) {
    room.lasting(j) = 0;
  }
  room.blame = room.blame.cwiseMax(room.lasting);
  return distance;
}

}  // namespace streampca::detail
