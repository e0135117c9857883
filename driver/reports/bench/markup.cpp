#include "driver/reports/bench/markup.h"

#include <nlohmann/json.hpp>

namespace tilewright::html {
namespace {

/// Replaces each byte that is not UTF-8 by U+FFFD.
std::string as_utf8(std::string_view text) {
  using Json = nlohmann::json;
  return Json::parse(Json(text).dump(-1, ' ', false, Json::error_handler_t::replace));
}

}  // namespace

std::string Markup::escaped(std::string_view text) {
  std::string result;
  for (const char letter : as_utf8(text)) {
    const auto code = static_cast<unsigned char>(letter);
    if (std::string_view("&<>\"'").find(letter) != std::string_view::npos) {
      result += fmt::format("&#{};", code);
    } else if ((code < ' ' && letter != '\n') || code == 0x7f) {
      result += fmt::format("\\x{:02x}", code);
    } else {
      result += letter;
    }
  }
  return result;
}

}  // namespace tilewright::html
