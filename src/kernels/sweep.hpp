#pragma once

#include <cstdint>

#include <streampca/matrix_view.hpp>

#include "kernels/raw_rows.hpp"

// Single passes over rows. Those that read the caller's memory also check it.
namespace streampca::kernels {

/// The worst that a pass met.
enum class Values : std::uint8_t { ordinary, with_gaps, out_of_range };

/// Copies `count` contiguous values. `to` may be floats only for a type that they hold exactly.
Values convert(const void* from, ElementType type, Index count, double* to);
Values convert(const void* from, ElementType type, Index count, float* to);

Values inspect(const RawRows& rows);

/// Per column: sums += w (x - pivot) and squares += w (x - pivot)^2. False unless all values are ordinary.
bool add_column_sums(const RawRows& rows, const double* weights, const double* pivot, double* sums,
                     double* squares);

/// Where centred rows go, with each column times its gain. They may replace rows of their own type.
struct CentredOutput {
  void* data = nullptr;
  bool single = false;
  Index step = 0;
  const double* gain = nullptr;
  /// If set, gets each output row's squared length.
  double* energy = nullptr;
};

/// False unless all values are ordinary.
bool centre(const RawRows& rows, const Centring& centring, const CentredOutput& out);

/// out = rows scale + centre, in the rows' own type. `out` may be the rows.
void uncentre(const RawRows& rows, const double* scale, const double* centre, void* out, Index out_step);

/// Per column: the sum, the sum of the squares, and the largest square. More rows are added to them.
struct ColumnMeasures {
  double* sums;
  double* squares;
  double* peaks;
};

void measure_columns(const RawRows& rows, const Centring& centring, const ColumnMeasures& out);

}  // namespace streampca::kernels
