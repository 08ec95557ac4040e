#pragma once

#include <locale>
#include <sstream>
#include <string>

#include <streampca/errors.hpp>

namespace streampca::detail {

template <class... Parts>
std::string message(const Parts&... parts) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  text.precision(15);
  (text << ... << parts);
  return text.str();
}

/// Throws InvalidInput unless `rule` holds. The text is only built on failure.
template <class... Parts>
void require(bool rule, const Parts&... parts) {
  if (!rule) [[unlikely]] {
    throw InvalidInput(message(parts...));
  }
}

}  // namespace streampca::detail
