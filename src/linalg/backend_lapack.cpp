// The decompositions of backend.hpp, by LAPACK.

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "linalg/backend.hpp"
#include "linalg/fortran.hpp"

namespace streampca::detail {
namespace {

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

/// A copy of the lower triangle, above a spare row: some kernels read past the end.
Matrix padded_copy(const ConstMatrixRef& lower) {
  Matrix a(lower.rows() + 1, lower.cols());
  a.topRows(lower.rows()) = lower.triangularView<Eigen::Lower>();
  a.row(lower.rows()).setZero();
  require_finite(a);
  return a;
}

std::optional<Spectrum> try_all_eigenpairs(bool divide_and_conquer, const ConstMatrixRef& lower,
                                           Index count) {
  const Index size = lower.rows();
  const Size n(size);
  Matrix a = padded_copy(lower);
  Vector values(size);
  std::vector<int> integers(static_cast<std::size_t>(5 * size + 3));
  const bool succeeded = with_workspace([&](double* work, Size work_size, int* info) {
    if (divide_and_conquer) {
      dsyevd_("V", "U", n, a.data(), n, values.data(), work, work_size, integers.data(),
              Size(std::ssize(integers)), info, 1, 1);
    } else {
      dsyev_("V", "U", n, a.data(), n, values.data(), work, work_size, info, 1, 1);
    }
  });
  if (!succeeded) {
    return std::nullopt;
  }
  return Spectrum{values.tail(count).reverse(), a.middleRows(size - count, count).colwise().reverse()};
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
      dsterf_(Size(end - first), &values(first), &used_up(first), &info);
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
  dstein_(Size(size), diagonal.data(), beside.data(), Size(count), wanted.data(), blocks.data(),
          block_ends.data(), vectors.data(), Size(size), work.data(), integers.data(), integers.data() + size,
          &info);
  const Indices order = largest(wanted, count);
  return info == 0 ? std::optional(Spectrum{wanted(order), vectors(order, every)}) : std::nullopt;
}

/// What dsyevr does for a subset, but without its bisection, which takes longer than all the rest on small
/// matrices.
std::optional<Spectrum> try_few_eigenpairs(const ConstMatrixRef& lower, Index count) {
  const Size n(lower.rows());
  Matrix a = padded_copy(lower);
  const double unit = std::ldexp(1.0, std::ilogb(std::max(a.cwiseAbs().maxCoeff(), 1e-300)));
  a *= 1 / unit;
  Vector diagonal(lower.rows());
  Vector beside = Vector::Zero(lower.rows());
  Vector scales(lower.rows());
  const bool reduced = with_workspace([&](double* work, Size size, int* info) {
    dsytrd_("U", n, a.data(), n, diagonal.data(), beside.data(), scales.data(), work, size, info, 1);
  });
  std::optional<Spectrum> pairs = reduced ? try_tridiagonal_pairs(diagonal, beside, count) : std::nullopt;
  const auto transform_back = [&](double* work, Size size, int* info) {
    dormtr_("L", "U", "N", n, Size(count), a.data(), n, scales.data(), pairs->vectors.data(), n, work, size,
            info, 1, 1, 1);
  };
  if (!pairs || !with_workspace(transform_back)) {
    return std::nullopt;
  }
  pairs->values *= unit;
  return pairs;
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

bool cholesky(MatrixRef lower) {
  int info = 0;
  dpotrf_("U", Size(lower.rows()), lower.data(), leading(lower), &info, 1);
  return info == 0;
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
  const bool few = 3 * count <= lower.rows() || lower.rows() > largest_for_dsyevd;
  auto pairs = few ? try_few_eigenpairs(lower, count) : try_all_eigenpairs(true, lower, count);
  if (!pairs) {
    pairs = try_all_eigenpairs(false, lower, count);
  }
  if (!pairs) {
    fail("eigensolvers");
  }
  return std::move(*pairs);
}

Spectrum dense_svd(const ConstMatrixRef& rows) {
  for (const bool divide_and_conquer : {true, false}) {
    if (auto result = try_svd(divide_and_conquer, rows)) {
      return std::move(*result);
    }
  }
  fail("dgesdd and dgesvd");
}

}  // namespace streampca::detail
