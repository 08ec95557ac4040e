#include "text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "formats/numbers.hpp"

namespace streampca::cli {
namespace {

bool starts_formula(std::string_view text) {
  const std::size_t first = text.find_first_not_of(" \t\r\n");
  return first != std::string_view::npos && std::string_view("=+-@").contains(text[first]);
}

}  // namespace

bool is_utf8(std::string_view text) {
  if (std::ranges::all_of(text, [](char c) { return static_cast<unsigned char>(c) < 0x80; })) {
    return true;
  }
  try {
    return !nlohmann::json(text).dump().empty();
  } catch (const nlohmann::json::type_error&) {
    return false;
  }
}

std::string escape_controls(std::string_view text) {
  std::string out;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto byte = [&](std::size_t at) {
      return at < text.size() ? static_cast<unsigned char>(text[at]) : 0;
    };
    if (byte(i) == 0xC2 && byte(i + 1) >= 0x80 && byte(i + 1) < 0xA0) {  // U+0080 to U+009F
      out += fmt::format("\\u{:04x}", byte(++i));
    } else if (byte(i) < ' ' || byte(i) == 0x7F) {
      out += fmt::format("\\u{:04x}", byte(i));
    } else {
      out += text[i];
    }
  }
  return out;
}

void tell(std::string_view message) { std::fputs((escape_controls(message) + '\n').c_str(), stderr); }

std::string quote(std::string_view text) {
  constexpr std::size_t longest = 80;
  const std::string shown = std::string(text.substr(0, longest)) + (text.size() > longest ? "..." : "");
  return escape_controls(
      nlohmann::json(shown).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
}

std::string list(const Names& names) {
  constexpr std::size_t most = 60;
  std::string out;
  for (std::size_t i = 0; i < std::min(names.size(), most); ++i) {
    out += (i > 0 ? ", " : "") + quote(names[i]);
  }
  return names.size() > most ? fmt::format("{} and {} more", out, names.size() - most) : out;
}

void append_csv_text(std::string& out, std::string_view text) {
  const bool guarded = starts_formula(text) && !parse_number(text, {});
  const bool needs_quotes = text.find_first_of(",;\"\t\r\n") != std::string_view::npos ||
                            text.starts_with(' ') || text.ends_with(' ');
  out += needs_quotes ? "\"" : "";
  out += guarded ? "'" : "";
  for (const char c : text) {
    out.append(c == '"' ? 2 : 1, c);
  }
  out += needs_quotes ? "\"" : "";
}

std::string without_formula_guard(std::string text) {
  return text.starts_with('\'') && starts_formula(text.substr(1)) ? text.substr(1) : text;
}

}  // namespace streampca::cli
