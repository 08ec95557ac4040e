#pragma once

#include "kernels/sparse_rows.hpp"

namespace streampca::kernels {

/// A table is a whole number of cache lines wide, and one product takes at most this many of them.
inline constexpr Index most_table_lines = 4;
template <class T>
inline constexpr Index table_line = 64 / sizeof(T);

/// Either or both of S = diag(roots) (X table - 1 offset^T) and sums += X^T diag(roots) S, in one pass over
/// X. The table, the scores and the sums have `lines` lines of each row, and are aligned to one.
template <class T>
struct SparseProduct {
  SparseRows rows;
  /// Null for ones.
  const double* roots = nullptr;
  Index lines = 0;
  /// Without a table, S is read from `scores`. With one, S is written there if that is set.
  const T* table = nullptr;
  Index table_step = 0;
  const T* offset = nullptr;
  T* scores = nullptr;
  Index scores_step = 0;
  /// Their rows follow each other. `total` gains the sum of the rows of diag(roots) S.
  T* sums = nullptr;
  T* total = nullptr;
};

void multiply(const SparseProduct<double>& product);
void multiply(const SparseProduct<float>& product);

}  // namespace streampca::kernels
