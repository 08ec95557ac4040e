// The products of backend.hpp, by BLAS.

#include <algorithm>

#include <streampca/build_info.hpp>

#include "linalg/backend.hpp"
#include "linalg/fortran.hpp"

namespace streampca {

std::string backend() {
#ifdef STREAMPCA_OPENBLAS
  return std::string("OpenBLAS (") + openblas_get_corename() + ")";
#else
  return "BLAS";
#endif
}

namespace detail {
namespace {

constexpr double one = 1;
constexpr int unit_stride = 1;

Flag flag(Op op) { return op == Op::plain ? "N" : "T"; }

}  // namespace

void multiply(MatrixRef out, const ConstMatrixRef& a, Op op_a, const ConstMatrixRef& b, Op op_b, double alpha,
              double beta) {
  const Index depth = op_a == Op::plain ? a.cols() : a.rows();
  if (out.rows() == 1 && op_a == Op::plain && b.size() > 0) {  // dgemm would first copy all of b
    if (beta == 0) {
      out.setZero();  // some dgemv kernels multiply what was there by zero
    }
    dgemv_(flag(op_b), Size(b.cols()), Size(b.rows()), &alpha, b.data(), leading(b), a.data(), &unit_stride,
           &beta, out.data(), &unit_stride, 1);
  } else if (out.size() > 0) {
    dgemm_(flag(op_b), flag(op_a), Size(out.cols()), Size(out.rows()), Size(depth), &alpha, b.data(),
           leading(b), a.data(), leading(a), &beta, out.data(), leading(out), 1, 1);
  }
}

void add_product(FloatMatrix& out, const Eigen::Ref<const FloatMatrix>& a,
                 const Eigen::Ref<const FloatMatrix>& b) {
  const float unit = 1;
  sgemm_("T", "N", Size(out.cols()), Size(out.rows()), Size(a.cols()), &unit, b.data(), leading(b), a.data(),
         leading(a), &unit, out.data(), leading(out), 1, 1);
}

void add_gram(MatrixRef lower, const ConstMatrixRef& a, Op op, double alpha) {
  if (a.size() > 0) {
    dsyrk_("U", op == Op::plain ? "T" : "N", Size(lower.rows()), Size(op == Op::plain ? a.cols() : a.rows()),
           &alpha, a.data(), leading(a), &one, lower.data(), leading(lower), 1, 1);
  }
}

void add_gram(FloatMatrix& lower, const FloatMatrix& rows) {
  const float unit = 1;
  ssyrk_("U", "N", Size(lower.rows()), Size(rows.rows()), &unit, rows.data(), leading(rows), &unit,
         lower.data(), leading(lower), 1, 1);
}

void multiply_symmetric(double* out, const ConstMatrixRef& lower, const double* x) {
  std::fill_n(out, lower.rows(), 0.0);
  dsymv_("U", Size(lower.rows()), &one, lower.data(), leading(lower), x, &unit_stride, &one, out,
         &unit_stride, 1);
}

void solve_lower(const ConstMatrixRef& lower, MatrixRef rows) {
  dtrsm_("R", "U", "N", "N", Size(rows.cols()), Size(rows.rows()), &one, lower.data(), leading(lower),
         rows.data(), leading(rows), 1, 1, 1, 1);
}

}  // namespace detail
}  // namespace streampca
