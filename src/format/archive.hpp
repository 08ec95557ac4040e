#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include <streampca/option_list.hpp>

#include "linalg/triangle.hpp"

namespace streampca::detail {

/// The format that is written. Every earlier one is read.
inline constexpr std::uint32_t format_version = 2;

/// Stands for NaN, since checkpoints hold only finite numbers.
inline constexpr double stored_gap = 1e300;

/// Saves or loads fields, so that each struct lists them once. Loading checks every size against the bytes
/// that are left before it allocates, and throws InvalidCheckpoint for contents that no writer produces.
class Archive {
 public:
  using Transfer = std::function<void(void* bytes, std::size_t size)>;

  /// For saving.
  explicit Archive(Transfer transfer) : transfer_(std::move(transfer)) {}
  /// For loading.
  Archive(Transfer transfer, std::uint32_t version, std::uint64_t size)
      : transfer_(std::move(transfer)), version_(version), remaining_(size) {}

  /// The bytes that `fields` would save.
  static std::uint64_t measure(const std::function<void(Archive&)>& fields);

  [[nodiscard]] std::uint32_t version() const { return version_; }
  [[nodiscard]] bool loading() const { return remaining_.has_value(); }
  [[nodiscard]] bool exhausted() const { return remaining_.value_or(0) == 0; }

  void check(bool possible, const char* what) const;
  /// Refuses to load unless this many doubles are still to come.
  void expect(Index rows, Index cols) const;

  void field(bool& value);
  void field(double& value);
  void field(std::string& text);
  void field(Options& options);
  void field(double* values, Index count);
  void field(Vector& vector, Index size);
  /// The row count is stored; the column count is known from earlier fields.
  void field(Matrix& matrix, Index max_rows, Index cols);
  /// The same, for readings that may have gaps.
  void readings(Matrix& rows, Index max_rows, Index cols);
  void field(std::shared_ptr<const Matrix>& matrix, Index max_rows, Index cols);
  /// Absent, or of this size.
  void field(Triangle& triangle, Index size);
  void field_or_empty(Vector& vector, Index size);

  /// A count, in 64 bits whatever its type. Never negative.
  template <std::signed_integral T>
  void field(T& value) {
    std::int64_t count = value;
    bytes(&count, sizeof count);
    check(count >= 0 && count <= std::int64_t{1} << 62, "a count out of range");
    if (loading()) {
      value = static_cast<T>(count);
    }
  }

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
  void enumeration(Enum& value, std::size_t choices) {
    bytes(&value, 1);
    check(static_cast<std::size_t>(value) < choices, "an unknown choice");
  }

  template <Choice Enum>
  void field(Enum& value) {
    enumeration(value, choice_names(value).size());
  }

  template <class... Fields>
  void fields(Fields&... values) {
    (field(values), ...);
  }

  /// A flag, and then contents(*value) if there is one.
  template <class T, class Contents>
  void if_present(std::optional<T>& value, Contents contents) {
    bool present = value.has_value();
    field(present);
    if (present) {
      contents(loading() ? value.emplace() : *value);
    }
  }

  /// Fields that a reader can do without. One that knows another `revision` of them passes over them.
  void optional_section(std::int64_t revision, const std::function<void(Archive&)>& fields);

 private:
  void bytes(void* data, std::size_t size);

  Transfer transfer_;
  std::uint32_t version_ = format_version;
  std::optional<std::uint64_t> remaining_;
};

}  // namespace streampca::detail
