#include "summary/product/product_solver.hpp"

#include "linalg/products.hpp"

namespace streampca::detail {

ProductState ProductState::empty(std::shared_ptr<const Query> query) {
  auto zeros = std::make_shared<const Matrix>(Matrix::Zero(query->vectors.rows(), query->vectors.cols()));
  return {std::move(query), std::move(zeros)};
}

void ProductSolver::decay(double factor) {
  state_.image = std::make_shared<const Matrix>(factor * *state_.image);
  state_.within *= factor;
}

void ProductSolver::add(Matrix image) {
  image += *state_.image;
  state_.image = std::make_shared<const Matrix>(std::move(image));
}

void ProductSolver::absorb(CentredBlock& z, const Totals& /*totals*/) {
  const Query& query = *state_.query;
  z.restrict_to(query.features);
  z.divide_by(query.scale);
  if (state_.within.size() == 0) {
    add(z.times_scatter(query.vectors, query.digits));
    return;
  }
  const Matrix scores = z.scores(query.vectors, query.digits);
  state_.within += symmetric(gram(scores.topRows(state_.within.rows())));
  Matrix image(scores.rows(), z.cols());
  z.combine(image, scores, query.digits);
  add(std::move(image));
}

void ProductSolver::merge(const State& other, const Vector& between, const Totals& /*totals*/) {
  const Query& query = *state_.query;
  const Vector row = query.features.pick(between).cwiseQuotient(query.scale);
  const Eigen::VectorXd scores = query.vectors * row.transpose();
  const auto first = scores.head(state_.within.rows());
  state_.within += other.within + first * first.transpose();
  add(*other.image + scores * row);
}

}  // namespace streampca::detail
