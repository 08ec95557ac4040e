#pragma once

#include <hdf5.h>

#include <memory>
#include <optional>

#include "formats/npy_header.hpp"

// libhdf5's objects, as far as the reader needs them. Every failure is thrown as bad input.
namespace streampca::cli {

/// A file, group or data set.
class Hdf5Object {
 public:
  static Hdf5Object open_file(const std::string& path);
  [[nodiscard]] std::optional<Hdf5Object> find(const std::string& name) const;
  [[nodiscard]] Hdf5Object at(const std::string& name) const;

  [[nodiscard]] bool is_group() const;
  /// The paths of the data sets of numbers with two dimensions or more, and of AnnData's sparse matrices.
  [[nodiscard]] Names matrices() const;

  /// Attributes. They are empty if absent.
  [[nodiscard]] std::string text(const char* attribute) const;
  [[nodiscard]] std::vector<std::int64_t> integers(const char* attribute) const;
  /// "csr" or "csc" for one of AnnData's sparse matrices, and otherwise empty.
  [[nodiscard]] std::string sparse_format() const;

  // The rest is for data sets.
  [[nodiscard]] std::vector<hsize_t> shape() const;
  /// How `read` gives the values. Dimensions after the first are flattened. Empty unless they are numbers.
  [[nodiscard]] std::optional<ArrayFormat> format() const;
  /// The rows that are stored together.
  [[nodiscard]] std::int64_t chunk_rows() const;
  /// Rows [first, first + count), converted to this kind and size.
  void read(std::int64_t first, std::int64_t count, const ArrayFormat& as, void* out) const;
  /// Empty unless it is a list of strings.
  [[nodiscard]] Names strings() const;

 private:
  using Handle = std::shared_ptr<const hid_t>;

  Hdf5Object(std::string file, Handle handle) : file_(std::move(file)), handle_(std::move(handle)) {}
  /// Throws with the library's own reason if the result is negative.
  template <class Result>
  Result checked(Result result) const;
  [[nodiscard]] Handle owned(hid_t id) const;
  template <class Read>
  Names read_strings(hid_t type, hid_t space, Read read) const;

  std::string file_;
  Handle handle_;
};

}  // namespace streampca::cli
