// A row-major matrix is its own transpose to Fortran, so operands swap and our lower triangle is its upper.

#include <algorithm>
#include <climits>
#include <optional>
#include <vector>

#include <streampca/build_info.hpp>
#include <streampca/errors.hpp>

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
constexpr double zero = 0;
constexpr int unit_stride = 1;

/// A size as Fortran takes it: the address of a 32-bit integer.
class Size {
 public:
  explicit Size(Index value) : value_(static_cast<int>(value)) {
    if (value > INT_MAX) {
      throw NumericalError("a matrix is too large for 32-bit LAPACK; use the truncated solver");
    }
  }
  operator const int*() const { return &value_; }  // NOLINT(google-explicit-constructor)

 private:
  int value_;
};

template <class M>
Size leading(const M& matrix) {
  return Size(std::max({matrix.outerStride(), matrix.cols(), Index{1}}));
}

Flag flag(Op op) { return op == Op::plain ? "N" : "T"; }

/// Calls routine(work, size, info) to ask for the workspace's size, then to compute. True on success.
template <class Routine>
bool with_workspace(Routine routine) {
  int info = 0;
  double wanted = 0;
  routine(&wanted, Size(-1), &info);
  if (info != 0 || wanted < 1) {
    return false;
  }
  constexpr Index padding = 8;
  Vector work(static_cast<Index>(wanted) + padding);
  routine(work.data(), Size(static_cast<Index>(wanted)), &info);
  return info == 0;
}

/// LAPACK hangs or reports success on NaN.
void require_finite(const Matrix& matrix) {
  if (!matrix.allFinite()) {
    throw NumericalError("a decomposition met a value that is not finite; the model is unchanged");
  }
}

[[noreturn]] void fail(const std::string& routines) {
  throw NumericalError("LAPACK's " + routines + " failed; the model is unchanged");
}

enum class EigenRoutine : std::uint8_t { subset, divide_and_conquer, qr };

std::optional<Spectrum> try_eigenpairs(EigenRoutine routine, const ConstMatrixRef& lower, Index count) {
  const Index size = lower.rows();
  const Size n(size);
  Matrix a(size + 1, size);  // the spare row is padding
  a.topRows(size) = lower.triangularView<Eigen::Lower>();
  a.row(size).setZero();
  require_finite(a);
  Vector values(size);
  std::vector<int> integers(static_cast<std::size_t>(12 * size + 3));
  const Size integer_count(10 * size + 3);
  Matrix subset(routine == EigenRoutine::subset ? count : 0, size);
  int found = 0;
  const bool succeeded = with_workspace([&](double* work, Size work_size, int* info) {
    if (routine == EigenRoutine::subset) {
      dsyevr_("V", "I", "U", n, a.data(), n, &zero, &zero, Size(size - count + 1), n, &zero, &found,
              values.data(), subset.data(), n, integers.data() + 10 * size + 3, work, work_size,
              integers.data(), integer_count, info, 1, 1, 1);
    } else if (routine == EigenRoutine::divide_and_conquer) {
      dsyevd_("V", "U", n, a.data(), n, values.data(), work, work_size, integers.data(), integer_count, info,
              1, 1);
    } else {
      dsyev_("V", "U", n, a.data(), n, values.data(), work, work_size, info, 1, 1);
    }
  });
  if (!succeeded || (routine == EigenRoutine::subset && found != count)) {
    return std::nullopt;
  }
  if (routine == EigenRoutine::subset) {
    return Spectrum{values.head(count).reverse(), subset.colwise().reverse()};
  }
  return Spectrum{values.tail(count).reverse(), a.middleRows(size - count, count).colwise().reverse()};
}

std::optional<Spectrum> try_svd(bool divide_and_conquer, const ConstMatrixRef& rows) {
  Matrix a = rows;
  require_finite(a);
  const Index rank = std::min(a.rows(), a.cols());
  const Size m(a.cols());
  const Size n(a.rows());
  Spectrum result{Vector(rank), Matrix(rank, a.cols())};
  Matrix left(a.rows(), rank);
  std::vector<int> integers(static_cast<std::size_t>(8 * rank));
  const bool succeeded = with_workspace([&](double* work, Size work_size, int* info) {
    if (divide_and_conquer) {
      dgesdd_("S", m, n, a.data(), m, result.values.data(), result.vectors.data(), m, left.data(), Size(rank),
              work, work_size, integers.data(), info, 1);
    } else {
      dgesvd_("S", "N", m, n, a.data(), m, result.values.data(), result.vectors.data(), m, left.data(),
              Size(rank), work, work_size, info, 1, 1);
    }
  });
  return succeeded ? std::optional(std::move(result)) : std::nullopt;
}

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

void multiply_symmetric(double* out, const ConstMatrixRef& lower, const double* x) {
  std::fill_n(out, lower.rows(), 0.0);
  dsymv_("U", Size(lower.rows()), &one, lower.data(), leading(lower), x, &unit_stride, &one, out,
         &unit_stride, 1);
}

bool cholesky(MatrixRef lower) {
  int info = 0;
  dpotrf_("U", Size(lower.rows()), lower.data(), leading(lower), &info, 1);
  return info == 0;
}

void solve_lower(const ConstMatrixRef& lower, MatrixRef rows) {
  dtrsm_("R", "U", "N", "N", Size(rows.cols()), Size(rows.rows()), &one, lower.data(), leading(lower),
         rows.data(), leading(rows), 1, 1, 1, 1);
}

void update_triangle(Matrix& upper, const ConstMatrixRef& rows) {
  if (rows.size() == 0) {
    return;
  }
  const Index panel = std::min<Index>(upper.cols(), upper.cols() > 128 ? 32 : 8);
  Eigen::MatrixXd triangle = upper;
  Eigen::MatrixXd block = rows;
  Eigen::MatrixXd reflectors(panel, upper.cols());
  Eigen::MatrixXd work(panel, upper.cols());
  const Size n(upper.cols());
  const Size m(rows.rows());
  int info = 0;
  dtpqrt_(m, n, Size(0), Size(panel), triangle.data(), n, block.data(), m, reflectors.data(), Size(panel),
          work.data(), &info);
  if (info != 0) {
    fail("dtpqrt");
  }
  upper = triangle;
}

void householder_orthonormalize(Matrix& rows) {
  const Size m(rows.cols());
  const Size n(rows.rows());
  Vector scales(rows.rows());
  const auto factor = [&](double* work, Size size, int* info) {
    dgeqrf_(m, n, rows.data(), m, scales.data(), work, size, info);
  };
  const auto expand = [&](double* work, Size size, int* info) {
    dorgqr_(m, n, n, rows.data(), m, scales.data(), work, size, info);
  };
  if (!with_workspace(factor) || !with_workspace(expand)) {
    fail("QR factorisation");
  }
}

Spectrum dense_eigenpairs(const ConstMatrixRef& lower, Index count) {
  constexpr Index largest_for_dsyevd = 32'000;  // its workspace size overflows just above this
  const bool few = 6 * count <= lower.rows() || lower.rows() > largest_for_dsyevd;
  for (const EigenRoutine routine :
       {few ? EigenRoutine::subset : EigenRoutine::divide_and_conquer, EigenRoutine::qr}) {
    if (auto result = try_eigenpairs(routine, lower, count)) {
      return std::move(*result);
    }
  }
  fail("eigensolvers");
}

Spectrum dense_svd(const ConstMatrixRef& rows) {
  for (const bool divide_and_conquer : {true, false}) {
    if (auto result = try_svd(divide_and_conquer, rows)) {
      return std::move(*result);
    }
  }
  fail("dgesdd and dgesvd");
}

}  // namespace detail
}  // namespace streampca
