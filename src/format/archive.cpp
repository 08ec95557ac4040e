#include "format/archive.hpp"

#include <bit>
#include <cmath>
#include <utility>

#include <streampca/matrix_view.hpp>

#include "base/message.hpp"

namespace streampca::detail {

static_assert(std::endian::native == std::endian::little && std::numeric_limits<double>::is_iec559,
              "checkpoints are little-endian IEEE 754, written straight from memory");

std::uint64_t Archive::measure(const std::function<void(Archive&)>& fields) {
  std::uint64_t total = 0;
  Archive counter([&](void* /*bytes*/, std::size_t size) { total += size; });
  fields(counter);
  return total;
}

void Archive::check(bool possible, const char* what) const {
  if (loading() && !possible) {
    throw InvalidCheckpoint(message("impossible contents behind a valid checksum: ", what));
  }
}

void Archive::expect(Index rows, Index cols) const {
  const auto doubles = static_cast<Index>(remaining_.value_or(0) / sizeof(double));
  check(cols == 0 || rows <= doubles / cols, "a size larger than the file");
}

void Archive::bytes(void* data, std::size_t size) {
  if (remaining_) {
    check(size <= *remaining_, "a size larger than the file");
    *remaining_ -= size;
  }
  if (size > 0) {
    transfer_(data, size);
  }
}

void Archive::field(bool& value) {
  auto byte = static_cast<std::uint8_t>(value);
  bytes(&byte, 1);
  check(byte <= 1, "a flag that is neither 0 nor 1");
  if (loading()) {
    value = byte == 1;
  }
}

void Archive::field(double& value) { field(&value, 1); }

void Archive::field(std::string& text) {
  auto size = static_cast<std::int64_t>(text.size());
  field(size);
  if (loading()) {
    expect(size / 8, 1);
    text.resize(static_cast<std::size_t>(size));
  }
  bytes(text.data(), text.size());
}

void Archive::field(Options& options) {
  for_each_option([&](std::string_view name, auto member, const char* /*help*/) {
    if (version_ >= 2 || name != "precision") {
      field(options.*member);
    }
  });
}

void Archive::field(double* values, Index count) {
  bytes(values, static_cast<std::size_t>(count) * sizeof(double));
  if (loading()) {
    check(Eigen::Map<const Vector>(values, count).allFinite(), "NaN or infinity");
  }
}

void Archive::field(Vector& vector, Index size) {
  if (loading()) {
    expect(1, size);
    vector.resize(size);
  }
  field(vector.data(), size);
}

void Archive::field(Matrix& matrix, Index max_rows, Index cols) {
  Index rows = matrix.rows();
  field(rows);
  if (loading()) {
    check(rows <= max_rows, "a matrix with too many rows");
    expect(rows, cols);
    matrix.resize(rows, cols);
  }
  field(matrix.data(), matrix.size());
}

void Archive::readings(Matrix& rows, Index max_rows, Index cols) {
  Matrix stored = rows.array().isNaN().select(stored_gap, rows);
  field(stored, max_rows, cols);
  if (loading()) {
    check((stored.array().abs() <= max_magnitude || stored.array() == stored_gap).all(),
          "a value out of range");
    rows = (stored.array() == stored_gap).select(std::nan(""), stored);
  }
}

void Archive::field(std::shared_ptr<const Matrix>& matrix, Index max_rows, Index cols) {
  Matrix loaded;
  field(loading() ? loaded : const_cast<Matrix&>(*matrix), max_rows, cols);  // saving only reads
  if (loading()) {
    matrix = std::make_shared<const Matrix>(std::move(loaded));
  }
}

void Archive::field(Triangle& triangle, Index size) {
  bool present = !triangle.empty();
  field(present);
  if (present && loading()) {
    expect(size / 2, size);
    triangle = Triangle::from_rows(size, [&](Index i, auto row) { field(row.data(), i + 1); });
  }
  for (Index i = 0; present && !loading() && i < size; ++i) {
    field(const_cast<double*>(triangle.row(i).data()), i + 1);
  }
}

void Archive::field_or_empty(Vector& vector, Index size) {
  bool present = vector.size() > 0;
  field(present);
  field(vector, present ? size : 0);
}

void Archive::optional_section(std::int64_t revision, const std::function<void(Archive&)>& fields) {
  std::int64_t stored = revision;
  field(stored);
  if (stored != revision) {
    std::string unknown;
    field(unknown);
    return;
  }
  auto size = static_cast<std::int64_t>(loading() ? 0 : measure(fields));
  field(size);
  const std::uint64_t before = remaining_.value_or(0);
  fields(*this);
  check(before - remaining_.value_or(0) == static_cast<std::uint64_t>(size), "a section of the wrong length");
}

}  // namespace streampca::detail
