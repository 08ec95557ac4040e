#pragma once

#include <doctest/doctest.h>

#include <array>
#include <sstream>

#include "oracle.hpp"

// NOLINTBEGIN(google-build-using-namespace,google-global-names-in-headers)
using namespace streampca;
using namespace support;
// NOLINTEND(google-build-using-namespace,google-global-names-in-headers)
using doctest::Contains;

inline constexpr std::array both_solvers{Solver::exact, Solver::truncated};

/// Feeds the rows in batches.
IncrementalPCA fit(const Options& options, const MatrixXd& x, Index batch = 256);

/// The rows with their columns repeated until there are at least 64. That adds no direction, so the truncated
/// solver has rows to drop, and yet the batch SVD's answer to find.
MatrixXd widened(const MatrixXd& x);

/// Fits, and checks that the truncated solver, and only that, really dropped rows.
Model model_of(const Options& options, const MatrixXd& x, Index batch = 256);

MatrixXd stacked(const MatrixXd& top, const MatrixXd& bottom);

/// The largest error of an explained variance, relative to itself.
double variance_error(const Model& model, const BatchSvd& oracle);

/// The model is truncated, no variance is overstated, and both error estimates are near the truth.
void check_honest(const Model& model, const BatchSvd& oracle);

/// The largest difference between entries; NaN if there is one.
double distance(const MatrixXd& a, const MatrixXd& b);

/// Every singular value is within 1e-10 of the largest, and the components are orthonormal eigenvectors.
void check_equals_batch_svd(const Model& model, const BatchSvd& oracle);

template <class T>
std::string bytes_of(const T& object) {
  std::ostringstream out;
  save(object, out);
  return std::move(out).str();
}

IncrementalPCA from_bytes(const std::string& bytes);

inline bool same_bits(const IncrementalPCA& a, const IncrementalPCA& b) {
  return bytes_of(a.model()) == bytes_of(b.model());
}
