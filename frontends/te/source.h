// The text of a kernel file, and the messages that point into it:
//
//   blur.te:2:19: 'sginal' is not defined; did you mean 'signal'?
//       output y[i: 16] = sginal[i]
//                         ^
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "ir/error.h"
#include "schedules/user_schedule.h"

namespace tilewright::te {

/// A position in `Source::text`, in bytes.
using Offset = size_t;

/// A refusal that already says where it happened.
class SourceError : public UserError {
 public:
  using UserError::UserError;
};

class Source {
 public:
  /// Refuses a file that is not text, or too long. Without a path, refusals point nowhere.
  Source(std::filesystem::path path, std::string_view bytes);
  static Source read(const std::filesystem::path& path);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// Without a byte order mark, and with every line ended by '\n' alone.
  [[nodiscard]] std::string_view text() const { return text_; }

  /// Counts from 1.
  [[nodiscard]] size_t line(Offset at) const;
  [[nodiscard]] SourcePlace place(Offset at) const;

  template <typename... Args>
  [[noreturn]] void refuse_at(Offset at, fmt::format_string<Args...> format, Args&&... args) const {
    throw_at(at, fmt::format(format, std::forward<Args>(args)...));
  }

  /// Calls `work`, and points at `at` with any refusal that does not point somewhere yet.
  template <typename Work>
  auto blaming(Offset at, const Work& work) const {  // NOLINT(*-nodiscard): it may be void.
    try {
      return work();
    } catch (const SourceError&) {
      throw;
    } catch (const UserError& error) {
      throw_at(at, error.what());
    }
  }

 private:
  [[noreturn]] void throw_at(Offset at, std::string_view message) const;

  std::filesystem::path path_;
  std::string text_;
  std::vector<Offset> line_starts_;
};

}  // namespace tilewright::te
