#pragma once

#include <Eigen/Core>
#include <cmath>

/// Stands in for a file or a queue that can be read from any row.
inline Eigen::MatrixXd read_rows(long first, long count) {
  return Eigen::MatrixXd::NullaryExpr(count, 32, [first](Eigen::Index i, Eigen::Index j) {
    const auto harmonic = static_cast<double>(1 + j % 7);
    return std::sin(0.001 * static_cast<double>(first + i) * harmonic + static_cast<double>(j)) / harmonic;
  });
}
