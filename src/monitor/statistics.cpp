#include "monitor/statistics.hpp"

#include <cmath>

#include "base/access.hpp"
#include "base/message.hpp"
#include "linalg/backend.hpp"
#include "linalg/products.hpp"
#include "model/tiles.hpp"

namespace streampca::detail {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

std::vector<double> to_std(const Vector& values) { return {values.begin(), values.end()}; }

/// Every weight of a form is at least this share of the largest, so that it has a minimum over any gaps.
constexpr double ridge = 1e-11;

double trace_of_product(const Matrix& a, const Matrix& b) { return a.cwiseProduct(b.transpose()).sum(); }

}  // namespace

Statistics::Statistics(Model model, const MonitorOptions& options)
    : model_(std::move(model)),
      data_(Access::data(model_)),
      options_(options),
      rank_((data_.explained_variance.array() > data_.negligible_variance).count()),
      inverse_variances_(data_.explained_variance.head(rank_).cwiseInverse()) {
  const auto k = static_cast<double>(rank_);
  require(data_.effective_count >= k + 1, "Monitor: the model rests on ", data_.effective_count,
          " effective rows; control limits need more rows than its ", rank_, " components");
  t2_limit_ = t2_control_limit(options.confidence, k, data_.effective_count);
  spe_limit_ = infinity;
  if (rank_ < data_.n_seen()) {
    const Profile& profile = data_.profile->get();
    const auto spare = profile.shares.values.tail(profile.shares.values.size() - rank_).array();
    theta_ = {profile.tail[0] + spare.sum(), profile.tail[1] + spare.square().sum(),
              profile.tail[2] + spare.cube().sum()};
    spe_limit_ = spe_limit_for(theta_, options.spe_method);
  }
}

double Statistics::spe_limit_for(const PowerSums& theta, SpeMethod method) const {
  // Data that lies exactly in the components must not alarm on rounding error.
  const double rounding = 1e-20 * data_.total_variance +
                          100 * static_cast<double>(data_.n_features()) * data_.negligible_variance;
  const bool only_rounding = theta[0] * data_.total_variance < rounding;
  const double share =
      spe_control_limit(options_.confidence, theta, only_rounding ? SpeMethod::three_moment : method);
  return std::max(data_.total_variance * share, rounding);
}

void Statistics::measure(MatrixMap rows, MatrixMap scores, bool has_gaps, std::span<Check> results) const {
  if (has_gaps) {
    for (Index i = 0; i < rows.rows(); ++i) {
      const Indices gaps = find_gaps(rows.row(i));
      Check& check = results[static_cast<std::size_t>(i)] = split_row(rows.row(i), gaps).check;
      check.n_missing = std::ssize(gaps);
    }
    return;
  }
  auto used = scores.leftCols(rank_);
  split(data_, rows, used);
  for (Index i = 0; i < rows.rows(); ++i) {
    results[static_cast<std::size_t>(i)] = {used.row(i).cwiseAbs2().dot(inverse_variances_),
                                            rank_ < data_.n_seen() ? rows.row(i).squaredNorm() : 0, t2_limit_,
                                            spe_limit_};
  }
}

Vector Statistics::whitened_scores(Matrix row, const Indices& gaps, Index& degrees) const {
  degrees = rank_;
  std::optional<Conditional> given;
  if (!gaps.empty()) {
    given.emplace(data_.gap_form(), gaps).fill(row);
  }
  const Vector inverse_deviations = inverse_variances_.cwiseSqrt();
  Vector scores = inner_products(row, basis()).cwiseProduct(inverse_deviations);
  if (gaps.empty() || rank_ == 0) {
    return scores;
  }
  // Scores estimated from some sensors vary less than true ones: Cov = Lambda - P Q P^T, with Q the
  // gaps' conditional covariance. What the observed sensors say nothing about is left out.
  const Matrix at_gaps = inverse_deviations.asDiagonal() * basis()(every, gaps);
  const Matrix unknown = inner_products(product(at_gaps, given->covariance()), at_gaps);
  const Spectrum covariance =
      dense_eigenpairs(Matrix::Identity(rank_, rank_) - data_.total_variance * unknown, rank_);
  degrees = std::min((covariance.values.array() > 1e-6).count(), data_.n_seen() - std::ssize(gaps));
  const auto known = covariance.vectors.topRows(degrees);
  return product(inner_products(scores, known).cwiseQuotient(covariance.values.head(degrees).cwiseSqrt()),
                 known);
}

const QuadraticForm& Statistics::residual_form() const {
  return residual_form_.get([&] { return QuadraticForm(basis(), Vector::Constant(rank_, ridge), 1); });
}

PowerSums Statistics::power_sums_without(const Indices& gaps, const Matrix& inverse_projector) const {
  // With R the residual covariance and X_p = (projector on the gaps)^-1 (R^p on the gaps), the observed
  // residual has the eigenvalues of R less a low-rank part, and the traces of its powers expand as below.
  // R is taken as the spare directions and a flat tail.
  const Profile& profile = data_.profile->get();
  const Index outside = data_.n_seen() - profile.shares.values.size();
  const double flat = outside > 0 ? profile.tail[0] / static_cast<double>(outside) : 0;
  const Matrix at_gaps = profile.shares.vectors(every, gaps);
  const auto x = [&](int power) {
    Vector weights = profile.shares.values.array().pow(power);
    weights.head(rank_).setZero();
    const double tail = std::pow(flat, power);
    Matrix on_gaps =
        product((weights.array() - tail).matrix().asDiagonal() * at_gaps, Op::transposed, at_gaps, Op::plain);
    on_gaps.diagonal().array() += tail;
    return product(inverse_projector, on_gaps);
  };
  const Matrix x1 = x(1);
  const Matrix x2 = x(2);
  // What the real tail has beyond a flat one shrinks with the observed share of the sensors.
  const double seen = 1 - static_cast<double>(gaps.size()) / static_cast<double>(data_.n_seen());
  return {theta_[0] - x1.trace(),
          theta_[1] - 2 * x2.trace() + trace_of_product(x1, x1) -
              (1 - seen * seen) * (profile.tail[1] - profile.tail[0] * flat),
          theta_[2] - 3 * x(3).trace() + 3 * trace_of_product(x2, x1) -
              trace_of_product(product(x1, x1), x1) -
              (1 - seen * seen * seen) * (profile.tail[2] - profile.tail[0] * flat * flat)};
}

Statistics::Split Statistics::split_row(const ConstMatrixRef& row, const Indices& gaps) const {
  Index degrees = 0;
  Split result{whitened_scores(row, gaps, degrees), Vector::Zero(row.cols()), {0, 0, t2_limit_, infinity}};
  result.check.t2 = result.whitened.squaredNorm();
  if (degrees < rank_) {
    result.check.t2_limit =
        t2_control_limit(options_.confidence, static_cast<double>(degrees), data_.effective_count);
  }
  if (data_.n_seen() - std::ssize(gaps) <= rank_) {
    return result;
  }
  // The least-squares residual on the observed sensors: the gaps take whatever values make it smallest.
  const auto residual_of = [&](const Matrix& x) -> Matrix {
    return x - product(inner_products(x, basis()), basis());
  };
  Matrix filled = row;
  filled(0, gaps).setZero();
  result.check.spe_limit = spe_limit_;
  if (!gaps.empty()) {
    const Matrix inverse = Conditional(residual_form(), gaps).covariance();
    for (int refinement = 0; refinement < 2; ++refinement) {  // the second takes out the ridge's bias
      filled(0, gaps) -= product(Matrix(residual_of(filled)(0, gaps)), inverse);
    }
    // Whether Jackson-Mudholkar holds would depend on the gaps, so such rows always use three moments.
    result.check.spe_limit = spe_limit_for(power_sums_without(gaps, inverse), SpeMethod::three_moment);
  }
  result.residual = residual_of(filled);
  result.residual(gaps).setZero();
  result.check.spe = result.residual.squaredNorm();
  return result;
}

Contributions Statistics::contributions(const ConstMatrixRef& row, double t2_limit, double spe_limit) const {
  const Indices gaps = find_gaps(row);
  const Split parts = split_row(row, gaps);
  Vector t2 = product(parts.whitened, basis()).cwiseAbs2();
  t2(gaps).setZero();
  t2 *= t2.sum() > 0 ? parts.check.t2 / t2.sum() : 0;

  // Alcala and Qin 2009: with the index x^T Phi x, correcting sensor j alone lowers it by (Phi x)_j^2 /
  // Phi_jj. Phi = P^T diag(weights) P + residual_weight I, here divided by its largest possible entry.
  const double residual_weight = 1 / spe_limit;
  const Vector t2_weights = inverse_variances_ / t2_limit;
  const double unit = std::max({residual_weight, t2_weights.lpNorm<Eigen::Infinity>(), 1e-300});
  const Matrix weighted = ((t2_weights.array() - residual_weight) / unit).matrix().asDiagonal() * basis();
  Matrix x = row;
  x(0, gaps).setZero();
  Vector pull = product(inner_products(x, basis()), weighted) + (residual_weight / unit) * x;
  Vector stiffness = weighted.cwiseProduct(basis()).colwise().sum().array() + residual_weight / unit;
  if (!gaps.empty()) {  // the gaps are free to move too: a Schur complement of Phi
    Matrix coupling = product(Matrix(basis()(every, gaps)), Op::transposed, weighted, Op::plain);
    const QuadraticForm form(basis(), (t2_weights / unit).cwiseMax(ridge),
                             std::max(residual_weight / unit, ridge));
    const Matrix response = product(Conditional(form, gaps).covariance(), coupling);
    pull -= product(Vector(pull(gaps)), response);
    stiffness -= coupling.cwiseProduct(response).colwise().sum();
  }
  Vector combined = (stiffness.array() > 1e-14).select(unit * pull.array().square() / stiffness.array(), 0.0);
  combined(gaps).setZero();
  return {to_std(t2), to_std(parts.residual.cwiseAbs2()), to_std(combined)};
}

}  // namespace streampca::detail
