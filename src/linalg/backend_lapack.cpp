// The decompositions of backend.hpp, by LAPACK. A row-major matrix is its own transpose to Fortran, so our
// lower triangle is its upper.

#include <algorithm>
#include <climits>
#include <cmath>
#include <complex>
#include <optional>
#include <vector>

#include <streampca/errors.hpp>

#include "linalg/backend.hpp"
#include "linalg/blas_threads.hpp"

#define lapack_complex_float std::complex<float>
#define lapack_complex_double std::complex<double>
#include <lapack.h>

extern "C" char* openblas_get_corename();

namespace streampca::detail {
namespace {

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
void require_finite(bool finite) {
  if (!finite) {
    throw NumericalError("a decomposition met a value that is not finite; the model is unchanged");
  }
}

[[noreturn]] void fail(const std::string& routines) {
  throw NumericalError("LAPACK's " + routines + " failed; the model is unchanged");
}

/// Divides the triangle by a power of two near its largest entry, which it returns, and adds a spare row:
/// some kernels read past the end.
double prepare(Matrix& lower) {
  const Index size = lower.rows();
  double peak = 1e-300;
  for (Index i = 0; i < size; ++i) {
    const auto sizes = lower.row(i).head(i + 1).cwiseAbs();
    require_finite(std::isfinite(sizes.sum()));
    peak = std::max(peak, sizes.maxCoeff());
  }
  const double unit = std::ldexp(1.0, std::ilogb(peak));
  for (Index i = 0; i < size; ++i) {
    lower.row(i).head(i + 1) *= 1 / unit;
  }
  lower.conservativeResize(size + 1, Eigen::NoChange);
  lower.row(size).setZero();
  return unit;
}

std::optional<Spectrum> try_all_eigenpairs(bool divide_and_conquer, Matrix a, Index count) {
  const Index size = a.rows();
  const Size n(size);
  const double unit = prepare(a);
  Vector values(size);
  std::vector<int> integers(static_cast<std::size_t>(5 * size + 3));
  const bool succeeded = with_workspace([&](double* work, Size work_size, int* info) {
    if (divide_and_conquer) {
      LAPACK_dsyevd("V", "U", n, a.data(), n, values.data(), work, work_size, integers.data(),
                    Size(std::ssize(integers)), info);
    } else {
      LAPACK_dsyev("V", "U", n, a.data(), n, values.data(), work, work_size, info);
    }
  });
  if (!succeeded) {
    return std::nullopt;
  }
  return Spectrum{unit * values.tail(count).reverse(), a.middleRows(size - count, count).colwise().reverse()};
}

/// The largest pairs of a tridiagonal matrix: values by QR, and vectors by inverse iteration.
std::optional<Spectrum> try_tridiagonal_pairs(const Vector& diagonal, const Vector& beside, Index count) {
  // The matrix falls into blocks where an entry beside the diagonal is negligible.
  const Index size = diagonal.size();
  Vector values = diagonal;
  Vector used_up = beside;
  std::vector<int> block_ends;
  int info = 0;
  for (Index first = 0, end = 1; end <= size && info == 0; ++end) {
    if (end == size || std::abs(beside(end - 1)) <=
                           epsilon * std::sqrt(std::abs(diagonal(end - 1) * diagonal(end))) + 1e-150) {
      LAPACK_dsterf(Size(end - first), &values(first), &used_up(first), &info);
      block_ends.push_back(static_cast<int>(end));
      first = end;
    }
  }
  if (info != 0) {
    return std::nullopt;
  }
  Indices chosen = largest(values, count);
  std::ranges::sort(chosen);  // dstein takes them block by block, rising within each
  std::vector<int> blocks;
  for (const Index place : chosen) {
    blocks.push_back(static_cast<int>(std::ranges::upper_bound(block_ends, place) - block_ends.begin() + 1));
  }
  const Vector wanted = values(chosen);
  Matrix vectors(count, size);
  Vector work(5 * size);
  std::vector<int> integers(static_cast<std::size_t>(size + count));
  LAPACK_dstein(Size(size), diagonal.data(), beside.data(), Size(count), wanted.data(), blocks.data(),
                block_ends.data(), vectors.data(), Size(size), work.data(), integers.data(),
                integers.data() + size, &info);
  const Indices order = largest(wanted, count);
  return info == 0 ? std::optional(Spectrum{wanted(order), vectors(order, every)}) : std::nullopt;
}

/// What dsyevr does for a subset, but without its bisection, which takes longer than all the rest on small
/// matrices.
std::optional<Spectrum> try_few_eigenpairs(Matrix a, Index count) {
  const Size n(a.cols());
  const double unit = prepare(a);
  Vector diagonal(a.cols());
  Vector beside = Vector::Zero(a.cols());
  Vector scales(a.cols());
  const bool reduced = with_workspace([&](double* work, Size size, int* info) {
    LAPACK_dsytrd("U", n, a.data(), n, diagonal.data(), beside.data(), scales.data(), work, size, info);
  });
  std::optional<Spectrum> pairs = reduced ? try_tridiagonal_pairs(diagonal, beside, count) : std::nullopt;
  const auto transform_back = [&](double* work, Size size, int* info) {
    LAPACK_dormtr("L", "U", "N", n, Size(count), a.data(), n, scales.data(), pairs->vectors.data(), n, work,
                  size, info);
  };
  if (!pairs || !with_workspace(transform_back)) {
    return std::nullopt;
  }
  pairs->values *= unit;
  return pairs;
}

std::optional<Spectrum> try_svd(bool divide_and_conquer, const ConstMatrixRef& rows) {
  Matrix a = rows;
  require_finite(a.allFinite());
  const Index rank = std::min(a.rows(), a.cols());
  const Size m(a.cols());
  const Size n(a.rows());
  Spectrum result{Vector(rank), Matrix(rank, a.cols())};
  Matrix left(a.rows(), rank);
  std::vector<int> integers(static_cast<std::size_t>(8 * rank));
  const bool succeeded = with_workspace([&](double* work, Size work_size, int* info) {
    if (divide_and_conquer) {
      LAPACK_dgesdd("S", m, n, a.data(), m, result.values.data(), result.vectors.data(), m, left.data(),
                    Size(rank), work, work_size, integers.data(), info);
    } else {
      LAPACK_dgesvd("S", "N", m, n, a.data(), m, result.values.data(), result.vectors.data(), m, left.data(),
                    Size(rank), work, work_size, info);
    }
  });
  return succeeded ? std::optional(std::move(result)) : std::nullopt;
}

}  // namespace

std::string backend_name() {
#ifdef STREAMPCA_OPENBLAS
  if (const char* kernel = openblas_get_corename()) {
    return std::string("OpenBLAS (") + kernel + ")";
  }
#endif
  return "LAPACK";
}

bool cholesky(MatrixRef lower) {
  const BlasThreadLimit limit(lower.rows());
  int info = 0;
  LAPACK_dpotrf("U", Size(lower.rows()), lower.data(), Size(std::max<Index>(lower.outerStride(), 1)), &info);
  return info == 0;
}

Matrix inverse_of_lower(const Matrix& lower) {
  const BlasThreadLimit limit(lower.rows());
  Matrix inverse = lower.triangularView<Eigen::Lower>();
  int info = 0;
  LAPACK_dtrtri("U", "N", Size(lower.rows()), inverse.data(), Size(std::max<Index>(lower.rows(), 1)), &info);
  if (info != 0) {
    fail("dtrtri");
  }
  return inverse;
}

void update_triangle(Matrix& lower, const ConstMatrixRef& rows) {
  if (rows.size() == 0) {
    return;
  }
  const BlasThreadLimit limit(lower.rows());
  const Index panel = std::min<Index>(lower.cols(), lower.cols() > 128 ? 32 : 8);
  Eigen::MatrixXd block = rows;
  Eigen::MatrixXd reflectors(panel, lower.cols());
  Eigen::MatrixXd work(panel, lower.cols());
  const Size n(lower.cols());
  const Size m(rows.rows());
  int info = 0;
  LAPACK_dtpqrt(m, n, Size(0), Size(panel), lower.data(), n, block.data(), m, reflectors.data(), Size(panel),
                work.data(), &info);
  if (info != 0) {
    fail("dtpqrt");
  }
}

void householder_orthonormalize(Matrix& rows) {
  const BlasThreadLimit limit(rows.rows());
  const Size m(rows.cols());
  const Size n(rows.rows());
  Vector scales(rows.rows());
  const auto factor = [&](double* work, Size size, int* info) {
    LAPACK_dgeqrf(m, n, rows.data(), m, scales.data(), work, size, info);
  };
  const auto expand = [&](double* work, Size size, int* info) {
    LAPACK_dorgqr(m, n, n, rows.data(), m, scales.data(), work, size, info);
  };
  if (!with_workspace(factor) || !with_workspace(expand)) {
    fail("QR factorisation");
  }
}

Spectrum dense_eigenpairs(const std::function<Matrix()>& make_lower, Index count) {
  constexpr Index largest_for_dsyevd = 32'000;  // its workspace size overflows just above this
  Matrix lower = make_lower();
  const BlasThreadLimit limit(lower.rows());
  const bool few = 3 * count <= lower.rows() || lower.rows() > largest_for_dsyevd;
  auto pairs =
      few ? try_few_eigenpairs(std::move(lower), count) : try_all_eigenpairs(true, std::move(lower), count);
  if (!pairs) {
    pairs = try_all_eigenpairs(false, make_lower(), count);
  }
  if (!pairs) {
    fail("eigensolvers");
  }
  return std::move(*pairs);
}

Vector dense_eigenvalues(Matrix lower) {
  const BlasThreadLimit limit(lower.rows());
  Vector values(lower.cols());
  const Size n(lower.cols());
  const double unit = prepare(lower);
  if (!with_workspace([&](double* work, Size size, int* info) {
        LAPACK_dsyev("N", "U", n, lower.data(), n, values.data(), work, size, info);
      })) {
    fail("dsyev");
  }
  return unit * values.reverse();
}

Spectrum dense_svd(const ConstMatrixRef& rows) {
  const BlasThreadLimit limit(std::min(rows.rows(), rows.cols()));
  for (const bool divide_and_conquer : {true, false}) {
    if (auto result = try_svd(divide_and_conquer, rows)) {
      return std::move(*result);
    }
  }
  fail("dgesdd and dgesvd");
}

}  // namespace streampca::detail
