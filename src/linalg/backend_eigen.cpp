#include <Eigen/Dense>

#include <streampca/errors.hpp>

#include "linalg/backend.hpp"

namespace streampca::detail {
namespace {

void require_success(bool succeeded) {
  if (!succeeded) {
    throw NumericalError("a decomposition failed to converge; the model is unchanged");
  }
}

}  // namespace

std::string backend_name() { return "Eigen"; }

bool cholesky(MatrixRef lower) { return Eigen::LLT<MatrixRef>(lower).info() == Eigen::Success; }

Matrix inverse_of_lower(const Matrix& lower) {
  return lower.triangularView<Eigen::Lower>().solve(Matrix::Identity(lower.rows(), lower.rows()));
}

void update_triangle(Matrix& lower, const ConstMatrixRef& rows) {
  // A strip of columns at a time, since below its own rows the triangle has nothing in them.
  constexpr Index strip = 64;
  Eigen::MatrixXd rest = rows;
  for (Index first = 0; first < lower.rows(); first += strip) {
    const Index right = lower.rows() - first;
    const Index width = std::min(strip, right);
    auto part = lower.block(first, first, right, width);
    Eigen::MatrixXd stack(width + rest.rows(), right);
    stack << Eigen::MatrixXd(part.transpose().triangularView<Eigen::Upper>()), rest.rightCols(right);
    const Eigen::HouseholderQR<Eigen::MatrixXd> qr(stack.leftCols(width));
    stack.applyOnTheLeft(qr.householderQ().transpose());
    part.triangularView<Eigen::Lower>() = stack.topRows(width).transpose();
    rest.rightCols(right) = stack.bottomRows(rest.rows());
  }
}

void householder_orthonormalize(Matrix& rows) {
  const Eigen::HouseholderQR<Eigen::MatrixXd> qr(rows.transpose());
  const Eigen::MatrixXd basis = qr.householderQ() * Eigen::MatrixXd::Identity(rows.cols(), rows.rows());
  rows = basis.transpose();
}

Spectrum dense_eigenpairs(const std::function<Matrix()>& make_lower, Index count) {
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(make_lower());
  require_success(solver.info() == Eigen::Success && solver.eigenvalues().allFinite());
  return {solver.eigenvalues().tail(count).reverse().transpose(),
          solver.eigenvectors().rightCols(count).rowwise().reverse().transpose()};
}

Vector dense_eigenvalues(Matrix lower) {
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(lower, Eigen::EigenvaluesOnly);
  require_success(solver.info() == Eigen::Success && solver.eigenvalues().allFinite());
  return solver.eigenvalues().reverse().transpose();
}

// Never BDCSVD: in Eigen 3.4.0 it returns wrong values on one-hot data and reports success.
Spectrum dense_svd(const ConstMatrixRef& rows) {
#if EIGEN_VERSION_AT_LEAST(3, 4, 90)
  const Eigen::JacobiSVD<Eigen::MatrixXd, Eigen::ComputeThinV> svd(rows);
#else
  const Eigen::JacobiSVD<Eigen::MatrixXd> svd(rows, Eigen::ComputeThinV);
#endif
  require_success(svd.info() == Eigen::Success);
  return {svd.singularValues().transpose(), svd.matrixV().transpose()};
}

}  // namespace streampca::detail
