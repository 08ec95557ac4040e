#include "summary/product/product_solver.hpp"

namespace streampca::detail {

ProductState ProductState::empty(std::shared_ptr<const Query> query) {
  auto zeros = std::make_shared<const Matrix>(Matrix::Zero(query->vectors.rows(), query->vectors.cols()));
  return {std::move(query), std::move(zeros)};
}

void ProductSolver::decay(double factor) {
  state_.image = std::make_shared<const Matrix>(factor * *state_.image);
}

void ProductSolver::add(Matrix image) {
  image += *state_.image;
  state_.image = std::make_shared<const Matrix>(std::move(image));
}

void ProductSolver::absorb(CentredBlock& z, const Totals& /*totals*/) {
  const Query& query = *state_.query;
  z.restrict_to(query.features);
  z.divide_by(query.scale);
  add(z.times_scatter(query.vectors, query.digits));
}

void ProductSolver::merge(const State& other, const Vector& between, const Totals& /*totals*/) {
  const Query& query = *state_.query;
  const Vector row = query.features.pick(between).cwiseQuotient(query.scale);
  add(*other.image + (query.vectors * row.transpose()) * row);
}

}  // namespace streampca::detail
