#include "fit/past.hpp"

#include <cmath>

#include "fit/imputation.hpp"

namespace streampca::detail {
namespace {

/// Ages each row's weight to the end of its block. Returns the weight of the pairs within single rows: a row
/// of weight w stands for w equal rows, which make w (w - 1) pairs.
double age_within_block(Vector& weights, std::optional<double> half_life, const Vector& ages) {
  if (!half_life && ages.size() == 0) {
    return (weights.array() * (weights.array() - 1).max(0.0)).sum();
  }
  double own_pairs = 0;
  for (Index i = 0; i < weights.size(); ++i) {
    const double factor =
        (i < ages.size() ? ages(i) : 1) *
        std::exp2(static_cast<double>(i + 1 - weights.size()) / half_life.value_or(HUGE_VAL));
    own_pairs += factor * factor * weights(i) * std::max(weights(i) - 1, 0.0);
    weights(i) *= factor;
  }
  return own_pairs;
}

/// For a sparse block that has turned out too full for sparse products.
bool absorb_densely(Past& past, const SparseRows& rows, const Vector& weights, const Vector& ages) {
  const Index height = std::min(past.summary.plan().block_rows, rows.rows);
  const Temporary<double> room(height, rows.cols);
  auto dense = room.view();
  bool ordinary = true;
  for (Index first = 0; ordinary && first < rows.rows; first += height) {
    const Index count = std::min(height, rows.rows - first);
    spread_out(rows.part(first, count), dense.topRows(count));
    ordinary = past.absorb(raw(dense.topRows(count)), weights.segment(first, count),
                           ages_within(ages, first, count));
  }
  return ordinary;
}

}  // namespace

Past Past::empty(const Plan& plan) {
  Past past{Summary(plan), std::nullopt};
  if (plan.options.missing == Missing::impute && plan.options.half_life) {
    past.readings = Readings::of(Matrix(0, plan.n_features), Vector(0));
  }
  return past;
}

void Past::decay(double factor) {
  if (factor != 1) {
    summary.decay(factor);
  }
  if (readings) {
    readings->weight *= factor;
  }
}

void Past::age(std::int64_t rows) {
  if (const std::optional<double> half_life = summary.plan().options.half_life) {
    decay(std::exp2(-static_cast<double>(rows) / *half_life));
  }
}

bool Past::absorb(const Block& rows, Vector weights, const Vector& ages) {
  const Plan& plan = summary.plan();
  if (const auto* sparse = std::get_if<SparseRows>(&rows); sparse != nullptr && !plan.is_thin(*sparse)) {
    return absorb_densely(*this, *sparse, weights, ages);
  }
  const double own_pairs = age_within_block(weights, plan.options.half_life, ages);
  if (plan.options.missing == Missing::impute) {
    absorb_with_gaps(*this, std::get<RawRows>(rows), weights, own_pairs);
    return true;
  }
  age(weights.size());
  return summary.absorb(rows, weights, own_pairs);
}

void Past::merge(Past other) {
  if (summary.plan().options.missing == Missing::impute) {
    exchange_unseen_features(summary, other.summary);
  }
  age(other.summary.moments().count);
  summary.merge(std::move(other.summary));
  if (readings && other.readings) {
    readings->merge(*other.readings);
  }
}

}  // namespace streampca::detail
