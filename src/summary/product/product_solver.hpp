#pragma once

#include <memory>

#include "rows/centred_block.hpp"
#include "summary/totals.hpp"

namespace streampca::detail {

/// The vectors W that a further pass multiplies, on some of the features and in fixed units.
struct Query {
  Features features;
  Vector scale;
  Matrix vectors;
  Digits digits = Digits::full;

  /// Up to the rounding of another processor.
  [[nodiscard]] bool asks_for(const Matrix& others) const {
    return vectors.rows() == others.rows() && vectors.cols() == others.cols() &&
           vectors.isApprox(others, 1e-9);
  }
};

/// Of the scaled scatter matrix C, only the product W C.
struct ProductState {
  std::shared_ptr<const Query> query;
  std::shared_ptr<const Matrix> image;
  /// Not saved: W C W^T on as many of the first vectors as it has rows, usually none.
  Matrix within = {};

  static ProductState empty(std::shared_ptr<const Query> query);
};

/// The solver of a further pass. So a pass weighs, ages, skips and merges rows just as the first one did.
class ProductSolver {
 public:
  using State = ProductState;

  explicit ProductSolver(State& state) : state_(state) {}

  void decay(double factor);
  void absorb(CentredBlock& z, const Totals& totals);
  void merge(const State& other, const Vector& between, const Totals& totals);

 private:
  void add(Matrix image);

  State& state_;
};

}  // namespace streampca::detail
