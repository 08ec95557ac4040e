#pragma once

#include <cstdio>
#include <memory>
#include <optional>
#include <span>

#include <streampca/atomic_file.hpp>
#include <streampca/options.hpp>

#include "destination.hpp"

namespace streampca::cli {

/// A table as CSV or, for a path that ends in .npy, as an array of doubles. A file appears only once it is
/// finished; a descriptor, a pipe or a device gets each piece as it is flushed.
class TableWriter {
 public:
  TableWriter(const Destination& destination, const Names& header);

  static bool is_array(const std::string& path) { return path.ends_with(".npy"); }

  void text(std::string_view cell);
  void integer(std::int64_t value);
  void numbers(std::span<const double> values);
  void end_row();

  void flush();
  void finish();

 private:
  const Destination& destination_;
  bool array_;
  bool on_terminal_;
  Index columns_;
  std::int64_t rows_ = 0;
  std::string buffer_;
  std::optional<AtomicFile> file_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream_{nullptr, std::fclose};
};

/// PC1, PC2, ...
Names component_names(Index count);

/// The model's names, or else "column 1", "column 2", ...
Names names_or_positions(const Names& names, Index count);

}  // namespace streampca::cli
