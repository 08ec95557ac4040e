#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <stdexcept>
#include <utility>

namespace streampca::cli {

enum class Exit : std::uint8_t {
  ok = 0,
  internal = 1,
  usage = 2,
  bad_input = 3,
  bad_state = 4,
  io = 5,
  conflict = 6
};

class Failure : public std::runtime_error {
 public:
  template <class... Parts>
  Failure(Exit code, fmt::format_string<Parts...> format, Parts&&... parts)
      : std::runtime_error(fmt::format(format, std::forward<Parts>(parts)...)), code_(code) {}

  [[nodiscard]] Exit code() const { return code_; }

 private:
  Exit code_;
};

}  // namespace streampca::cli
