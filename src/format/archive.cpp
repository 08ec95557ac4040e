#include "format/archive.hpp"

#include <bit>
#include <utility>

#include "base/message.hpp"

namespace streampca::detail {

static_assert(std::endian::native == std::endian::little && std::numeric_limits<double>::is_iec559,
              "checkpoints are little-endian IEEE 754, written straight from memory");

Archive::Archive(Transfer transfer, std::optional<std::uint64_t> bytes_to_load)
    : transfer_(std::move(transfer)), remaining_(bytes_to_load) {}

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

void Archive::field(std::int64_t& value) {
  bytes(&value, sizeof value);
  check(value >= 0 && value <= std::int64_t{1} << 62, "a count out of range");
}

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
  fields(options.n_components, options.variance_fraction, options.center, options.standardize,
         options.whiten);
  enumeration(options.solver, Solver::truncated);
  field(options.half_life);
  enumeration(options.missing, Missing::impute);
  fields(options.extra_components, options.block_rows);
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

}  // namespace streampca::detail
