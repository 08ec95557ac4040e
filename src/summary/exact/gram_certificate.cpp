#include "summary/exact/gram_certificate.hpp"

#include "linalg/decompositions.hpp"
#include "linalg/products.hpp"

namespace streampca::detail {

bool GramCertificate::covers(const Vector& diagonal) const {
  // A feature with no energy adds exact zeros, so it needs no floor.
  const double load = (diagonal.array() > 0).select(diagonal.array() / feature_floors_.array(), 0.0).sum();
  return gram_resolution * diagonal.sum() <= eigenvalue_floor_ || gram_resolution * load <= 1;
}

bool GramCertificate::renew(const Matrix& lower, Index count) {
  const Vector diagonal = lower.diagonal();
  if (count < lower.rows()) {
    // k steps of pivoted Cholesky give F^T F <= C, so lambda_k >= sigma_min(F)^2.
    // The last pivot alone is no bound: Kahan's matrix.
    const Matrix factor = pivoted_cholesky(lower, count);
    eigenvalue_floor_ =
        factor.rows() == count ? top_eigenpairs(row_gram(factor), count).values(count - 1) : 0;
    if (covers(diagonal)) {
      return true;
    }
  }
  // C - t diag(C) is positive definite exactly when C >= t diag(C). This t lasts until the data grows 4-fold.
  const double share = 4 * gram_resolution * static_cast<double>(lower.rows());
  Matrix shifted = lower;
  shifted.diagonal() = (diagonal.array() > 0).select((1 - share) * diagonal, 1.0);
  if (!cholesky(shifted)) {
    return false;
  }
  feature_floors_ = share * diagonal;
  return true;
}

void GramCertificate::decay(double factor) {
  eigenvalue_floor_ *= factor;
  feature_floors_ *= factor;
}

void GramCertificate::transfer(Archive& archive, Index n_features) {
  archive.field(eigenvalue_floor_);
  archive.field(feature_floors_, n_features);
  archive.check(eigenvalue_floor_ >= 0 && feature_floors_.minCoeff() >= 0, "a negative bound");
}

}  // namespace streampca::detail
