// HTML that can be built only from trusted patterns and escaped text, so that a name from a model
// cannot become markup.
#pragma once

#include <fmt/format.h>

#include <string>
#include <type_traits>

namespace tilewright::html {

class Markup {
 public:
  Markup() = default;

  /// As fmt::format. An argument that is neither a number nor Markup is escaped.
  template <size_t kLength, typename... Args>
  // NOLINTNEXTLINE(modernize-avoid-c-arrays): only a literal may be a pattern.
  explicit Markup(const char (&pattern)[kLength], const Args&... args)
      : text_(fmt::format(fmt::runtime(pattern), safe(args)...)) {}

  Markup& operator+=(const Markup& more) {
    text_ += more.text_;
    return *this;
  }

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  static std::string escaped(std::string_view text);

  template <typename Value>
  static auto safe(const Value& value) {
    if constexpr (std::is_same_v<Value, Markup>) {
      return value.text_;
    } else if constexpr (std::is_arithmetic_v<Value>) {
      return value;
    } else {
      return escaped(value);
    }
  }

  std::string text_;
};

}  // namespace tilewright::html
