#include "format/objects.hpp"
#include "format/solvers.hpp"

namespace streampca::detail {
namespace {

/// Format 1 holds one panel of rows and two whole squares. Its bounds were for one eigenvalue fewer, and are
/// proved again.
ExactState load_format_1(Archive& archive, Index d) {
  ExactState state;
  std::shared_ptr<const Matrix> held;
  archive.field(held, d, d);
  if (held->rows() > 0) {
    state.held = {held};
  }
  for (Triangle* triangle : {&state.gram, &state.triangle}) {
    Matrix square;
    archive.field(square, d, d);
    archive.check(square.rows() == 0 || square.rows() == d, "a matrix that is not square");
    if (triangle == &state.triangle && square.rows() > 0) {
      square.transposeInPlace();  // it was upper
    }
    if (square.rows() > 0) {
      *triangle = Triangle::from_rows(d, [&](Index i, auto row) { row = square.row(i).head(i + 1); });
    }
  }
  ExactTuning unused;
  archive.field(unused.certificate.eigenvalue_floor);
  archive.field(unused.certificate.feature_floors, d);
  archive.field(unused.slow_blocks);
  return state;
}

void serialize(Archive& archive, ExactTuning& tuning, Index d) {
  GramCertificate& certificate = tuning.certificate;
  RoundingGuard& guard = tuning.guard;
  archive.fields(tuning.slow_blocks, certificate.eigenvalue_floor);
  archive.field_or_empty(certificate.feature_floors, d);
  archive.fields(guard.floor, guard.crowd, guard.tail, guard.measured_at, guard.refusals);
  archive.check(certificate.eigenvalue_floor >= 0 && (certificate.feature_floors.array() >= 0).all(),
                "a negative bound");
}

void serialize_parts(Archive& archive, ExactState& state, Index d) {
  Index panels = std::ssize(state.held);
  archive.field(panels);
  archive.check(panels <= d + 1, "too many held rows");
  state.held.resize(static_cast<std::size_t>(panels));
  for (auto& rows : state.held) {
    archive.field(rows, d, d);
  }
  archive.check(state.held_rows() <= d, "too many held rows");
  archive.field(state.gram, d);
  archive.field(state.triangle, d);
  archive.field_or_empty(state.tuning.guard.noise, d);
  archive.if_present(state.reported, [&](Spectrum& pairs) {
    archive.field(pairs.vectors, d, d);
    archive.field(pairs.values, pairs.vectors.rows());
  });
  archive.optional_section(1, [&](Archive& section) { serialize(section, state.tuning, d); });
}

/// No part can hold more of a feature than its sum of squares. The slack is for rounding and underflow.
void check_against(const Archive& archive, const ExactState& state, const Totals& totals) {
  const Vector bound = (2 * totals.diagonal.array() + 1e-20 * totals.diagonal.maxCoeff() + 1e-290).sqrt();
  for (const auto& rows : state.held) {
    for (const auto row : rows->rowwise()) {
      archive.check((row.array().abs() <= bound.array()).all(), "rows that exceed the variances");
    }
  }
  for (Index i = 0; i < state.triangle.size(); ++i) {
    archive.check(state.triangle.row(i).lpNorm<Eigen::Infinity>() <= bound(i),
                  "rows that exceed the variances");
  }
  for (Index i = 0; i < state.gram.size(); ++i) {
    const auto row = state.gram.row(i);
    archive.check(row(i) >= -bound(i) * bound(i) * epsilon &&
                      (row.array().abs() <= bound(i) * bound.head(i + 1).array()).all(),
                  "a scatter matrix that contradicts the variances");
  }
  if (const std::optional<Spectrum>& pairs = state.reported) {
    archive.check((pairs->values.array() >= 0).all() && pairs->values.sum() <= 2 * totals.trace() + 1e-290 &&
                      pairs->vectors.rowwise().norm().isOnes(1e-6),
                  "components that contradict the variances");
  }
}

}  // namespace

void serialize(Archive& archive, ExactState& state, const Totals& totals) {
  const Index d = totals.diagonal.size();
  if (archive.version() == 1) {
    state = load_format_1(archive, d);
  } else {
    serialize_parts(archive, state, d);
  }
  if (archive.loading()) {
    check_against(archive, state, totals);
  }
}

}  // namespace streampca::detail
