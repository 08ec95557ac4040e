#include "gaps/readings.hpp"

#include <algorithm>
#include <cmath>

namespace streampca::detail {
namespace {

using Column = Eigen::Ref<Eigen::VectorXd, 0, Eigen::InnerStride<>>;

struct Range {
  double low = 0;
  double high = 0;
};

/// From the 5% to the 95% quantile, or `otherwise` if there are too few readings to tell.
Range usual_range(std::vector<double> values, Range otherwise) {
  const Index margin = std::ssize(values) / 20;
  if (margin == 0) {
    return otherwise;
  }
  std::ranges::nth_element(values, values.begin() + margin);
  const double low = values.begin()[margin];
  std::ranges::nth_element(values, values.end() - 1 - margin);
  return {low, values.end()[-1 - margin]};
}

/// Sets to NaN what lies more than three usual ranges outside that range: 11 deviations of a Gaussian.
void drop_glitches(Column column, const Readings& before, Index feature) {
  std::vector<double> values;
  std::ranges::copy_if(column, std::back_inserter(values), [](double value) { return !std::isnan(value); });
  // The past judges only while it outweighs the new readings, so a true step gets in as the past fades.
  const double half = before.weight(feature) > static_cast<double>(values.size())
                          ? 1.645 * std::sqrt(before.variance(feature))
                          : 0;
  const auto [low, high] =
      usual_range(std::move(values), {before.mean(feature) - half, before.mean(feature) + half});
  if (const double reach = 3 * (high - low); reach > 0) {  // a status bit has no range
    column = (column.array() < low - reach || column.array() > high + reach).select(std::nan(""), column);
  }
}

}  // namespace

Readings Readings::of(const ConstMatrixRef& rows, const Vector& weights) {
  const Vector zeros = Vector::Zero(rows.cols());
  Readings readings{zeros, zeros, zeros};
  // Sums about the heaviest reading keep a constant exact.
  Vector pivot = zeros;
  Vector heaviest = zeros;
  for (Index i = 0; i < rows.rows(); ++i) {
    for (Index j = 0; j < rows.cols(); ++j) {
      const bool leads = !std::isnan(rows(i, j)) && weights(i) > heaviest(j);
      pivot(j) = leads ? rows(i, j) : pivot(j);
      heaviest(j) = leads ? weights(i) : heaviest(j);
    }
  }
  for (Index i = 0; i < rows.rows(); ++i) {
    for (Index j = 0; j < rows.cols(); ++j) {
      const bool seen = !std::isnan(rows(i, j));
      const double deviation = seen ? rows(i, j) - pivot(j) : 0;
      readings.weight(j) += seen ? weights(i) : 0;
      readings.mean(j) += weights(i) * deviation;
      readings.variance(j) += weights(i) * deviation * deviation;
    }
  }
  const Vector inverse = reciprocal_or_zero(readings.weight);
  const Vector shift = readings.mean.cwiseProduct(inverse);
  readings.variance = (readings.variance.cwiseProduct(inverse) - shift.cwiseAbs2()).cwiseMax(0.0);
  readings.mean = pivot + shift;
  return readings;
}

void Readings::merge(const Readings& other) {
  for (Index j = 0; j < weight.size(); ++j) {
    if (other.weight(j) > 0) {
      const double own = weight(j) / (weight(j) + other.weight(j));
      const double added = other.weight(j) / (weight(j) + other.weight(j));
      const double step = other.mean(j) - mean(j);
      variance(j) = own * variance(j) + added * other.variance(j) + own * added * step * step;
      mean(j) = own > added ? mean(j) + added * step : other.mean(j) - own * step;
      weight(j) += other.weight(j);
    }
  }
}

Readings Readings::without_glitches(const ConstMatrixRef& rows, const Vector& weights) const {
  // A glitch that matters shows in the block's mean square, so the other columns need not be sorted.
  Readings block = of(rows, weights);
  const auto squares = block.variance.array() + (block.mean - mean).array().square();
  const Indices suspects = where(block.weight.array() > 0 && squares > 2 * variance.array());
  if (suspects.empty()) {
    return block;
  }
  Matrix cleaned = rows;
  for (const Index j : suspects) {
    drop_glitches(cleaned.col(j), *this, j);
  }
  return of(cleaned, weights);
}

void Readings::restrain(const GappedRows& rows, Uncertainty& uncertainty, const Vector& weights,
                        const Vector& model_variance) const {
  constexpr double most_inflation = 3;
  for (const Index j : where(model_variance.array() > most_inflation * variance.array())) {
    const Indices gaps = where(Eigen::ArrayX<bool>::NullaryExpr(weights.size(), [&](Index i) {
      return std::ranges::binary_search(rows.gaps[static_cast<std::size_t>(i)], j);
    }));
    const Vector own_weights = weights(gaps);
    const Matrix guesses = rows.values.view()(gaps, j);
    if (const Readings guessed = of(guesses, own_weights); guessed.weight(0) > 0) {
      const double shrink = std::sqrt(variance(j) / std::max(model_variance(j), guessed.variance(0)));
      rows.values.view()(gaps, j) = mean(j) + shrink * (guesses.array() - guessed.mean(0));
      uncertainty.own(j) =
          guessed.weight(0) * std::max(variance(j) - shrink * shrink * guessed.variance(0), 0.0);
      for (auto row : uncertainty.shared.rowwise()) {
        row(j) = 0;
      }
    }
  }
}

}  // namespace streampca::detail
