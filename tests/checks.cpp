#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include "checks.hpp"

IncrementalPCA fit(const Options& options, const MatrixXd& x, Index batch) {
  IncrementalPCA pca(options);
  for (Index first = 0; first < x.rows(); first += batch) {
    pca.partial_fit(x.middleRows(first, std::min(batch, x.rows() - first)));
  }
  return pca;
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
