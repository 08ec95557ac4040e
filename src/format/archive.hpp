#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "linalg/matrix.hpp"

namespace streampca::detail {

/// Saves or loads fields, so that each type lists them once. Loading checks every size against the bytes
/// that are left before it allocates, and throws InvalidCheckpoint for contents that no writer produces.
class Archive {
 public:
  using Transfer = std::function<void(void* bytes, std::size_t size)>;

  /// `bytes_to_load` is empty when saving.
  Archive(Transfer transfer, std::optional<std::uint64_t> bytes_to_load);

  [[nodiscard]] bool loading() const { return remaining_.has_value(); }
  [[nodiscard]] bool exhausted() const { return remaining_.value_or(0) == 0; }

  void check(bool possible, const char* what) const;
  /// Refuses to load unless this many doubles are still to come.
  void expect(Index rows, Index cols) const;

  void field(bool& value);
  void field(double& value);
  /// Never negative.
  void field(std::int64_t& value);
  void field(std::string& text);
  void field(Options& options);
  void field(double* values, Index count);
  void field(Vector& vector, Index size);
  /// The row count is stored; the column count is known from earlier fields.
  void field(Matrix& matrix, Index max_rows, Index cols);

  template <class T>
  void field(std::optional<T>& value) {
    bool present = value.has_value();
    field(present);
    T content = value.value_or(T{});
    field(content);
    if (loading()) {
      value = present ? std::optional(content) : std::nullopt;
    }
  }

  template <class Enum>
  void enumeration(Enum& value, Enum last) {
    bytes(&value, 1);
    check(value <= last, "an unknown choice");
  }

  template <class... Fields>
  void fields(Fields&... values) {
    (field(values), ...);
  }

 private:
  void bytes(void* data, std::size_t size);

  Transfer transfer_;
  std::optional<std::uint64_t> remaining_;
};

}  // namespace streampca::detail
