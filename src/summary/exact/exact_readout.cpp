#include "summary/exact/exact_readout.hpp"

#include "linalg/orthonormal.hpp"
#include "linalg/products.hpp"
#include "linalg/singular.hpp"

namespace streampca::detail {
namespace {

/// The traces of a symmetric matrix, its square and its cube.
std::array<double, 3> power_sums(const Matrix& matrix) {
  double cubes = 0;
  for (Index first = 0; first < matrix.rows(); first += panel_rows) {
    // The products left of the diagonal panel count twice, for those right of it.
    const auto panel = matrix.middleRows(first, std::min(panel_rows, matrix.rows() - first));
    const Index end = first + panel.rows();
    const Matrix terms = product(panel, matrix.leftCols(end)).cwiseProduct(panel.leftCols(end));
    cubes += terms.sum() + terms.leftCols(first).sum();
  }
  return {std::max(matrix.trace(), 0.0), matrix.squaredNorm(), std::max(cubes, 0.0)};
}

/// An exact state in scaled units, with the imputed energy on its diagonal.
class ScaledScatter {
 public:
  ScaledScatter(const ExactState& state, const Totals& totals, Index count)
      : state_(state),
        scale_(totals.scale),
        gain_(totals.scale.cwiseInverse()),
        imputed_(totals.scaled(totals.imputed)),
        trace_(totals.trace()) {
    state_.tuning = {};
    const Index d = scale_.size();
    const Index rows = state.held_rows();
    by_rows_ = state.only_holds_rows() && (2 * rows <= d || (rows <= d && 3 * count > rows));
  }

  /// `count` pairs, each accurate however small it is, and what they leave of each feature.
  [[nodiscard]] std::pair<Spectrum, Vector> split(Index count, double tolerance) const {
    const Triangle scatter = by_rows_ ? Triangle() : state_.scatter(scale_.size());
    std::optional<Spectrum> pairs = state_.reported;
    if (!pairs || pairs->values.size() != count) {
      pairs = by_rows_ ? right_spectrum(held_rows(), count) : pairs_of_gram(scatter, count, tolerance);
    }
    return by_rows_ ? split_rows(std::move(*pairs)) : split_scatter(scatter, std::move(pairs), count);
  }

  [[nodiscard]] Profile profile(Index rank, Index reported) const {
    const double unit = trace_ > 0 ? 1 / trace_ : 0;
    if (!by_rows_) {
      const auto [pairs, rest] = split(std::min(rank, scale_.size()), full_accuracy);
      return {{unit * pairs.values, pairs.vectors}, tail_power_sums(pairs, rest.sum(), unit)};
    }
    Spectrum all = right_spectrum(held_rows(), std::max(state_.held_rows(), reported));
    all.values *= unit;
    const Index kept = std::min(rank, all.values.size());
    const auto tail = all.values.tail(all.values.size() - kept).array();
    return {all.head(kept), {tail.sum() + unit * imputed_.sum(), tail.square().sum(), tail.cube().sum()}};
  }

 private:
  [[nodiscard]] Matrix held_rows() const {
    Matrix rows = state_.factor(scale_.size());
    rows.array().rowwise() *= gain_.array();
    return rows.rows() > 0 ? std::move(rows) : Matrix(Matrix::Zero(1, scale_.size()));
  }

  [[nodiscard]] Factor factor() const {
    return {scale_.size(), [this](const PanelVisitor& visit) {
              state_.visit_factor([&](MatrixRef panel) {
                panel.array().rowwise() *= gain_.array();
                visit(panel);
              });
              if (!by_rows_ && !imputed_.isZero(0)) {
                const auto root = [&](Index i, Index j) { return i == j ? std::sqrt(imputed_(i)) : 0.0; };
                visit_panels(Matrix::NullaryExpr(scale_.size(), scale_.size(), root), visit);
              }
            }};
  }

  [[nodiscard]] Vector diagonal_of(const Triangle& scatter) const {
    return scatter.diagonal().cwiseProduct(gain_).cwiseProduct(gain_) + imputed_;
  }

  /// The lower triangle of the scaled matrix on these features.
  [[nodiscard]] Matrix lower_on(const Triangle& scatter, const Indices& features) const {
    const Vector gain = gain_(features);
    Matrix lower(gain.size(), gain.size());
    for (Index i = 0; i < gain.size(); ++i) {
      const auto row = scatter.row(features[static_cast<std::size_t>(i)]);
      for (Index j = 0; j <= i; ++j) {
        lower(i, j) = gain(i) * row(features[static_cast<std::size_t>(j)]) * gain(j);
      }
    }
    lower.diagonal() += imputed_(features).transpose();
    return lower;
  }

  /// Empty if a Gram matrix loses the last of them. Leaving out constant features keeps their zeros exact.
  [[nodiscard]] std::optional<Spectrum> pairs_of_gram(const Triangle& scatter, Index count,
                                                      double tolerance) const {
    const Vector diagonal = diagonal_of(scatter);
    const Indices varying = where(diagonal.array() > 0);
    const auto widened = [&](const ConstMatrixRef& vectors) {
      Matrix whole = Matrix::Zero(vectors.rows(), scale_.size());
      whole(every, varying) = vectors;
      return whole;
    };
    const auto times = [&](const ConstMatrixRef& vectors) -> Matrix {
      const Matrix x = widened(vectors);
      const Matrix image =
          scatter.times(x * gain_.asDiagonal()) * gain_.asDiagonal() + x * imputed_.asDiagonal();
      return image(every, varying);
    };
    Spectrum pairs{Vector(0), Matrix(0, scale_.size())};
    if (const Index solved = std::min(count, std::ssize(varying)); solved > 0) {
      pairs = top_eigenpairs(
          {std::ssize(varying), diagonal.sum(), times, [&] { return lower_on(scatter, varying); }}, solved,
          tolerance);
      if (!(pairs.values(solved - 1) >= gram_resolution * pairs.values(0))) {
        return std::nullopt;
      }
      pairs.vectors = widened(pairs.vectors);
    }
    complete(pairs, count);
    return pairs;
  }

  [[nodiscard]] std::pair<Spectrum, Vector> split_rows(Spectrum pairs) const {
    Vector diagonal = imputed_;
    for (const auto& rows : state_.held) {
      diagonal += column_energy(*rows).cwiseProduct(gain_).cwiseProduct(gain_);
    }
    std::optional<Vector> rest = subtract_pairs(diagonal, pairs, scale_);
    if (!rest) {
      rest = pairs.values.size() >= state_.held_rows() ? imputed_
                                                       : factor().energy_outside(pairs.vectors) + imputed_;
    }
    return {std::move(pairs), std::move(*rest)};
  }

  [[nodiscard]] std::pair<Spectrum, Vector> split_scatter(const Triangle& scatter,
                                                          std::optional<Spectrum> pairs, Index count) const {
    const Vector diagonal = diagonal_of(scatter);
    if (!pairs) {
      pairs = graded_spectrum(factor(), count);
    }
    std::optional<Vector> rest = subtract_pairs(diagonal, *pairs, scale_);
    if (!rest) {
      rest = count >= (diagonal.array() > 0).count() ? Vector::Zero(diagonal.size())
                                                     : factor().energy_outside(pairs->vectors);
    }
    return {std::move(*pairs), std::move(*rest)};
  }

  /// From the matrix with the pairs taken out, which costs far less than all its eigenvalues.
  [[nodiscard]] std::array<double, 3> tail_power_sums(const Spectrum& pairs, double rest, double unit) const {
    const Index d = scale_.size();
    if (!(rest * unit > 1e-100)) {
      return {};
    }
    const bool subtracts = rest * unit >= gram_resolution;
    Matrix left = subtracts ? lower_on(state_.scatter(d), where(Vector::Ones(d).array() > 0))
                            : factor().scatter_outside(pairs.vectors).square();
    for (Index i = 0; i < d; ++i) {
      left.row(i).head(i + 1) *= unit;
      left.col(i).head(i) = left.row(i).head(i).transpose();
    }
    if (subtracts) {
      add_product(left, pairs.vectors.transpose() * (unit * pairs.values).asDiagonal(), pairs.vectors, -1);
    }
    return power_sums(left);
  }

  ExactState state_;
  Vector scale_;
  Vector gain_;
  Vector imputed_;
  double trace_;
  /// There are few enough rows to decompose those.
  bool by_rows_;
};

}  // namespace

Readout read_exact(const ExactState& state, const Totals& totals, const ReadRequest& request) {
  auto scatter = std::make_shared<const ScaledScatter>(state, totals, request.count);
  auto [pairs, rest] = scatter->split(request.count, request.tolerance);
  return {.spectrum = std::move(pairs),
          .unexplained = std::move(rest),
          .errors = [count = request.count] { return Errors{Vector::Zero(count)}; },
          .profile = [scatter = std::move(scatter),
                      count = request.count](Index rank) { return scatter->profile(rank, count); }};
}

}  // namespace streampca::detail
