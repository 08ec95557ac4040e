#include "oracle.hpp"

#include <Eigen/Dense>
#include <vector>

#ifdef ORACLE_HAS_LAPACK
// NOLINTNEXTLINE(readability-identifier-naming,readability-named-parameter)
extern "C" void dgesdd_(const char*, const int*, const int*, double*, const int*, double*, double*,
                        const int*, double*, const int*, double*, const int*, int*, int*, std::size_t);
#endif

namespace support {
namespace {

/// Never BDCSVD, which in Eigen 3.4.0 is wrong on one-hot data.
void decompose(MatrixXd a, VectorXd& values, MatrixXd& right) {
  if (a.rows() > a.cols()) {
    const Eigen::HouseholderQR<Eigen::Ref<MatrixXd>> qr(a);
    a = MatrixXd(a.topRows(a.cols()).triangularView<Eigen::Upper>());
  }
#ifdef ORACLE_HAS_LAPACK
  const int m = static_cast<int>(a.rows());
  const int n = static_cast<int>(a.cols());
  const int size = 5 * m * m + 100 * n + 100;
  values.resize(m);
  right.resize(m, n);
  MatrixXd left(m, m);
  VectorXd work(size);
  Eigen::VectorXi integers(8 * m);
  int info = 0;
  dgesdd_("S", &m, &n, a.data(), &m, values.data(), left.data(), &m, right.data(), &m, work.data(), &size,
          integers.data(), &info, 1);
  if (info != 0) {
    throw std::runtime_error("the oracle's SVD failed");
  }
#else
#if EIGEN_VERSION_AT_LEAST(3, 4, 90)
  const Eigen::JacobiSVD<MatrixXd, Eigen::ComputeThinV> svd(a);
#else
  const Eigen::JacobiSVD<MatrixXd> svd(a, Eigen::ComputeThinV);
#endif
  values = svd.singularValues();
  right = svd.matrixV().transpose();
#endif
}

}  // namespace

BatchSvd::BatchSvd(const MatrixXd& x, const streampca::Options& options, VectorXd weights) {
  const Index n = x.rows();
  weights = weights.size() == 0 ? VectorXd::Ones(n) : weights;
  double total = 0;
  double pairs = 0;
  double ageing = 1;
  for (Index i = n - 1; i >= 0; --i) {
    pairs += ageing * weights(i) * (ageing * std::max(weights(i) - 1, 0.0) + 2 * total);
    total += weights(i) *= ageing;
    ageing *= options.half_life ? std::exp2(-1 / *options.half_life) : 1;
  }
  divisor = pairs / total;

  MatrixXd z = x.rowwise() - x.row(n - 1);
  const Eigen::RowVectorXd shift = weights.transpose() * z / total;
  mean = x.row(n - 1) + shift;
  z.rowwise() -= shift;
  variance = z.cwiseAbs2().transpose() * weights / total;
  scale = (variance.array() > (options.standardize ? 0 : HUGE_VAL)).select(variance.cwiseSqrt(), 1.0);
  z = weights.cwiseSqrt().asDiagonal() * (options.center ? z : x) * scale.cwiseInverse().asDiagonal();
  decompose(std::move(z), singular_values, components);
}

double BatchSvd::excess_residual(const MatrixXd& basis) const {
  const MatrixXd factor = singular_values.asDiagonal() * components;
  const double best = singular_values.tail(singular_values.size() - basis.rows()).squaredNorm();
  return ((factor - factor * basis.transpose() * basis).squaredNorm() - best) / best;
}

VectorXd BatchSvd::residuals(const streampca::Model& model) const {
  const MatrixXd v = model.components();
  const MatrixXd applied =
      v * components.transpose() * (singular_values.cwiseAbs2() / divisor).asDiagonal() * components;
  return (applied - model.explained_variance().asDiagonal() * v).rowwise().stableNorm();
}

double subspace_distance(const MatrixXd& a, const MatrixXd& b) {
  VectorXd sines;
  MatrixXd unused;
  decompose(a - a * b.transpose() * b, sines, unused);
  return sines(0);
}

double orthonormality_error(const MatrixXd& rows) {
  return (rows * rows.transpose() - MatrixXd::Identity(rows.rows(), rows.rows())).cwiseAbs().maxCoeff();
}

}  // namespace support
