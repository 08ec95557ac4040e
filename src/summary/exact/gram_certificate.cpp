#include "summary/exact/gram_certificate.hpp"

#include "linalg/backend.hpp"
#include "linalg/factor.hpp"
#include "linalg/products.hpp"

namespace streampca::detail {
namespace {

/// k steps of pivoted Cholesky give F^T F <= C, so lambda_k >= sigma_min(F)^2.
/// The last pivot alone is no bound: Kahan's matrix.
double floor_of_eigenvalue(const Triangle& scatter, Index count) {
  Matrix factor(0, scatter.size());
  visit_pivoted_cholesky(scatter, count, [&](const MatrixRef& panel) { append_rows(factor, panel); });
  return factor.rows() == count ? std::max(dense_eigenvalues(gram(factor))(count - 1), 0.0) : 0;
}

}  // namespace

bool GramCertificate::covers(const Vector& diagonal) const {
  // A feature with no energy adds exact zeros, so it needs no floor.
  const auto load = [&] {
    return (diagonal.array() > 0).select(diagonal.cwiseQuotient(feature_floors), 0.0).sum();
  };
  return gram_resolution * diagonal.sum() <= eigenvalue_floor ||
         (feature_floors.size() > 0 && gram_resolution * load() <= 1);
}

bool GramCertificate::renew(const Triangle& scatter, Index count) {
  const Vector diagonal = scatter.diagonal();
  if (count < scatter.size()) {
    eigenvalue_floor = floor_of_eigenvalue(scatter, count);
    if (covers(diagonal)) {
      return true;
    }
  }
  // C - t diag(C) is positive definite exactly when C >= t diag(C). This t lasts until the data grows 4-fold.
  const double share = 4 * gram_resolution * static_cast<double>(scatter.size());
  Matrix shifted = scatter.square();
  shifted.diagonal() = (diagonal.array() > 0).select((1 - share) * diagonal, 1.0);
  if (!cholesky(shifted)) {
    return false;
  }
  feature_floors = share * diagonal;
  return true;
}

}  // namespace streampca::detail
