#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include "checks.hpp"

IncrementalPCA fit(const Options& options, const MatrixXd& x, Index batch) {
  IncrementalPCA pca(options);
  for (Index first = 0; first < x.rows(); first += batch) {
    pca.partial_fit(x.middleRows(first, std::min(batch, x.rows() - first)));
  }
  return pca;
}

MatrixXd widened(const MatrixXd& x) { return x.replicate(1, (63 + x.cols()) / x.cols()); }

Model model_of(const Options& options, const MatrixXd& x, Index batch) {
  Model model = fit(options, x, batch).model();
  CHECK(model.is_exact() == (options.solver != Solver::truncated));
  return model;
}

MatrixXd stacked(const MatrixXd& top, const MatrixXd& bottom) {
  MatrixXd x(top.rows() + bottom.rows(), top.cols());
  x << top, bottom;
  return x;
}

double variance_error(const Model& model, const BatchSvd& oracle) {
  const VectorXd truth = oracle.singular_values.head(model.n_components()).cwiseAbs2() / oracle.divisor;
  return distance(model.explained_variance().cwiseQuotient(truth), VectorXd::Ones(truth.size()));
}

void check_honest(const Model& model, const BatchSvd& oracle) {
  const VectorXd truth = oracle.singular_values.head(model.n_components()).cwiseAbs2() / oracle.divisor;
  const double zero = 1e-10 * truth(0);
  const VectorXd shortfall = truth - model.explained_variance();
  CHECK_FALSE(model.is_exact());
  CHECK(shortfall.minCoeff() >= -zero);
  CHECK(shortfall.maxCoeff() <= 3 * model.missed_variance() + zero);
  const VectorXd actual = oracle.residuals(model).cwiseMax(zero);
  const VectorXd estimated = model.component_errors().cwiseProduct(model.explained_variance()).cwiseMax(zero);
  CHECK(estimated.cwiseQuotient(actual).minCoeff() > 0.25);
  CHECK(estimated.cwiseQuotient(actual).maxCoeff() < 4);
  CHECK(distance(model.variance(), oracle.variance) <= 1e-12 * oracle.variance.maxCoeff());
}

double distance(const MatrixXd& a, const MatrixXd& b) {
  REQUIRE((a.rows() == b.rows() && a.cols() == b.cols()));
  return (a - b).cwiseAbs().maxCoeff<Eigen::PropagateNaN>();
}

void check_equals_batch_svd(const Model& model, const BatchSvd& oracle) {
  const double largest = oracle.singular_values(0);
  CHECK(distance(model.singular_values(), oracle.singular_values.head(model.n_components())) <=
        1e-10 * largest);
  CHECK(orthonormality_error(model.components()) < 1e-11);
  CHECK(distance(model.mean(), oracle.mean) <=
        1e-13 * (oracle.mean.cwiseAbs() + oracle.variance.cwiseSqrt()).maxCoeff());
  CHECK(distance(model.variance(), oracle.variance) <= 1e-11 * oracle.variance.maxCoeff());
  if (oracle.divisor > 0) {
    CHECK(oracle.residuals(model).maxCoeff() <= 1e-10 * largest * largest / oracle.divisor);
    CHECK(std::abs(model.total_variance() * oracle.divisor - oracle.singular_values.squaredNorm()) <=
          1e-10 * oracle.singular_values.squaredNorm());
  }
}

IncrementalPCA from_bytes(const std::string& bytes) {
  std::istringstream in(bytes);
  return load(in).pca;
}
