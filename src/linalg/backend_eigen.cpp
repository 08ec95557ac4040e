#include <Eigen/Dense>

#include <streampca/build_info.hpp>
#include <streampca/errors.hpp>

#include "linalg/backend.hpp"

namespace streampca {

std::string backend() { return "Eigen"; }

namespace detail {
namespace {

void require_success(bool succeeded) {
  if (!succeeded) {
    throw NumericalError("a decomposition failed to converge; the model is unchanged");
  }
}

}  // namespace

void multiply(MatrixRef out, const ConstMatrixRef& a, Op op_a, const ConstMatrixRef& b, Op op_b, double alpha,
              double beta) {
  if (beta == 0) {
    out.setZero();
  } else if (beta != 1) {
    out *= beta;
  }
  const auto add = [&](auto target, const auto& left) {
    if (op_b == Op::plain) {
      target.noalias() += alpha * left * b;
    } else {
      target.noalias() += alpha * left * b.transpose();
    }
  };
  if (op_a == Op::transposed) {
    add(out, a.transpose());
  } else if (a.rows() == 1) {  // as a vector, it needs no temporary
    add(out.row(0), a.row(0));
  } else {
    add(out, a);
  }
}

void add_product(FloatMatrix& out, const Eigen::Ref<const FloatMatrix>& a,
                 const Eigen::Ref<const FloatMatrix>& b) {
  out.noalias() += a * b.transpose();
}

void add_gram(MatrixRef lower, const ConstMatrixRef& a, Op op, double alpha) {
  if (a.size() == 0) {
    return;
  }
  if (op == Op::plain) {
    lower.selfadjointView<Eigen::Lower>().rankUpdate(a, alpha);
  } else {
    lower.selfadjointView<Eigen::Lower>().rankUpdate(a.transpose(), alpha);
  }
}

void add_gram(FloatMatrix& lower, const FloatMatrix& rows) {
  lower.selfadjointView<Eigen::Lower>().rankUpdate(rows.transpose());
}

void multiply_symmetric(double* out, const ConstMatrixRef& lower, const double* x) {
  Eigen::Map<Eigen::VectorXd>(out, lower.rows()).noalias() =
      lower.selfadjointView<Eigen::Lower>() * Eigen::Map<const Eigen::VectorXd>(x, lower.rows());
}

bool cholesky(MatrixRef lower) { return Eigen::LLT<MatrixRef>(lower).info() == Eigen::Success; }

void solve_lower(const ConstMatrixRef& lower, MatrixRef rows) {
  lower.triangularView<Eigen::Lower>().solveInPlace(rows);
}

void update_triangle(Matrix& upper, const ConstMatrixRef& rows) {
  Eigen::MatrixXd stack(upper.rows() + rows.rows(), upper.cols());
  stack << upper, rows;
  const Eigen::HouseholderQR<Eigen::MatrixXd> qr(stack);
  upper = qr.matrixQR().topRows(upper.rows()).triangularView<Eigen::Upper>();
}

void householder_orthonormalize(Matrix& rows) {
  const Eigen::HouseholderQR<Eigen::MatrixXd> qr(rows.transpose());
  const Eigen::MatrixXd basis = qr.householderQ() * Eigen::MatrixXd::Identity(rows.cols(), rows.rows());
  rows = basis.transpose();
}

Spectrum dense_eigenpairs(const ConstMatrixRef& lower, Index count) {
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(lower);
  require_success(solver.info() == Eigen::Success && solver.eigenvalues().allFinite());
  return {solver.eigenvalues().tail(count).reverse().transpose(),
          solver.eigenvectors().rightCols(count).rowwise().reverse().transpose()};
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

}  // namespace detail
}  // namespace streampca
