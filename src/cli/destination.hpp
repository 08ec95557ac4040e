#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "text.hpp"

namespace streampca::cli {

/// What an output path leads to, and the one rule for what may be written there. Files are told apart by
/// their identity, whatever names, links or descriptors lead to them.
///
/// - No output goes to a file that the command reads.
/// - A table replaces any other file but a state or model, and is added to a descriptor, pipe or device.
/// - A state or model goes only to a regular file, and replaces one only when told to.
class Destination {
 public:
  /// As an input, "-" is standard input. Throws if the output is one of the inputs.
  Destination(std::string name, const Names& inputs);

  void require_room_for_table() const;
  void require_room_for_state() const;
  /// `remedy` names the flags that would allow it.
  void refuse_existing(std::string_view remedy) const;

  [[nodiscard]] const std::string& name() const { return name_; }
  /// The end of any chain of links; it need not exist.
  [[nodiscard]] const std::filesystem::path& file() const { return file_; }
  /// Set for /dev/stdout, /dev/fd/3 and the like, which the shell has opened as it saw fit.
  [[nodiscard]] std::optional<int> descriptor() const { return descriptor_; }
  [[nodiscard]] bool is_stream() const;
  [[nodiscard]] bool is_terminal() const;

 private:
  std::string name_;
  std::filesystem::path file_;
  std::optional<int> descriptor_;
};

/// For a table, "-" is standard output.
Destination table_destination(const std::string& name, const Names& inputs);

}  // namespace streampca::cli
