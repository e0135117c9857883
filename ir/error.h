// The three kinds of failure. They stay apart because each asks something different of the caller.
#pragma once

#include <fmt/core.h>
#if FMT_VERSION >= 110000  // Before that, the lighter header has fmt::format.
#include <fmt/format.h>
#endif

#include <source_location>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tilewright {

/// The input cannot be accepted. The text says what was found, what was expected and the remedy.
class UserError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A size or an index does not fit in 64 bits.
class OverflowError : public UserError {
 public:
  using UserError::UserError;
};

/// A schedule step cannot be honoured. A tuner drops the candidate; a person edits the step.
class ScheduleError : public std::runtime_error {
 public:
  ScheduleError(int step, const std::string& message) : std::runtime_error(message), step_(step) {}

  /// The position of the refused step in its schedule, from 0.
  [[nodiscard]] int step() const { return step_; }

 private:
  int step_;
};

/// A bug in Tilewright.
class InternalError : public std::logic_error {
 public:
  using std::logic_error::logic_error;
};

template <typename... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) {
  throw UserError(fmt::format(format, std::forward<Args>(args)...));
}

[[noreturn]] void internal_error(std::string_view what,
                                 std::source_location where = std::source_location::current());

/// States an invariant. Never use it for something that a user's input can break.
inline void ensure(bool holds, std::string_view what,
                   std::source_location where = std::source_location::current()) {
  if (!holds) internal_error(what, where);
}

/// A user's name in single quotes, with control characters escaped, for a message.
std::string quote(std::string_view name);

/// "; did you mean 'x'?" for the closest of `known`, or nothing if none is close.
std::string suggest(std::string_view name, const std::vector<std::string>& known);

}  // namespace tilewright
