#pragma once

#include <functional>

#include "linalg/triangle.hpp"

// Rows F that stand for F^T F. They keep singular values down to rounding error, where F^T F loses those
// below 1e-4 of the largest.
namespace streampca::detail {

/// Is given some of the rows, and may overwrite them.
using PanelVisitor = std::function<void(MatrixRef panel)>;

/// A factor that is handed over a panel at a time, as often as needed, so that it is never held whole.
struct Factor {
  Index cols = 0;
  std::function<void(const PanelVisitor&)> for_each_panel;

  [[nodiscard]] Matrix whole() const;
  /// The scatter matrix of what the orthonormal `directions` leave of the rows.
  [[nodiscard]] Triangle scatter_outside(const Matrix& directions) const;
  /// Its diagonal alone.
  [[nodiscard]] Vector energy_outside(const Matrix& directions) const;
};

inline constexpr Index panel_rows = 256;

/// Visits copies of the rows of any matrix expression.
template <class Rows>
void visit_panels(const Rows& rows, const PanelVisitor& visit) {
  Matrix panel;
  for (Index first = 0; first < rows.rows(); first += panel_rows) {
    panel = rows.middleRows(first, std::min(panel_rows, rows.rows() - first));
    visit(panel);
  }
}

/// Visits the rows of L^T.
void visit_transposed(const Triangle& lower, const PanelVisitor& visit);

/// Visits at most `steps` rows F of a Cholesky factor with diagonal pivoting, F^T F <= matrix. It stops early
/// once what is left of every diagonal entry is rounding error.
void visit_pivoted_cholesky(const Triangle& matrix, Index steps, const PanelVisitor& visit);

}  // namespace streampca::detail
