#include "linalg/factor.hpp"

#include <cmath>

#include "linalg/products.hpp"

namespace streampca::detail {

Matrix Factor::whole() const {
  Matrix rows(0, cols);
  for_each_panel([&](const MatrixRef& panel) { append_rows(rows, panel); });
  return rows;
}

Triangle Factor::scatter_outside(const Matrix& directions) const {
  Triangle scatter = Triangle::zeros(cols);
  for_each_panel([&](const MatrixRef& panel) {
    project_out(panel, directions);
    scatter.add_scatter(panel);
  });
  return scatter;
}

Vector Factor::energy_outside(const Matrix& directions) const {
  Vector energy = Vector::Zero(cols);
  for_each_panel([&](const MatrixRef& panel) {
    project_out(panel, directions);
    energy += column_energy(panel);
  });
  return energy;
}

void visit_transposed(const Triangle& lower, const PanelVisitor& visit) {
  for (Index first = 0; first < lower.size(); first += panel_rows) {
    Matrix panel = Matrix::Zero(std::min(panel_rows, lower.size() - first), lower.size());
    for (Index j = first; j < lower.size(); ++j) {
      const Index count = std::min(panel.rows(), j + 1 - first);
      panel.col(j).head(count) = lower.row(j).segment(first, count).transpose();
    }
    visit(panel);
  }
}

void visit_pivoted_cholesky(const Triangle& matrix, Index steps, const PanelVisitor& visit) {
  constexpr Index height = 128;
  Vector remaining = matrix.diagonal();
  const Vector noise = 8 * epsilon * remaining;
  Triangle explained;  // by the earlier panels
  Matrix panel(std::min(height, steps), matrix.size());
  Index filled = 0;
  for (Index step = 0; step < steps; ++step) {
    remaining = (remaining.array() > noise.array()).select(remaining, 0.0);
    Index pivot = 0;
    const double largest = remaining.maxCoeff(&pivot);
    if (!(largest > 0)) {
      break;
    }
    if (filled == height) {
      explained.add_scatter(panel);
      visit(panel);
      filled = 0;
    }
    auto row = panel.middleRows(filled, 1);
    row = matrix.symmetric_row(pivot);
    if (!explained.empty()) {
      row -= explained.symmetric_row(pivot);
    }
    add_product(row, Vector(panel.col(pivot).head(filled)), panel.topRows(filled), -1);
    // No entry can hold more than is left of its diagonal; rounding error divided by a tiny pivot would.
    const Vector bound = (remaining + noise).cwiseSqrt();
    row = (row / std::sqrt(largest)).cwiseMin(bound).cwiseMax(-bound);
    remaining -= row.cwiseAbs2();
    remaining(pivot) = 0;
    ++filled;
  }
  if (filled > 0) {
    visit(panel.topRows(filled));
  }
}

}  // namespace streampca::detail
