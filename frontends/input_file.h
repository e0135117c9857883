// Opening the files that a user names.
#pragma once

#include <filesystem>
#include <fstream>
#include <string_view>

#include "ir/error.h"

namespace tilewright {

/// Refuses a file that is missing, unreadable, empty, a folder or a Git LFS pointer. The message
/// leaves the name to `in_context`.
std::ifstream open_input(const std::filesystem::path& path);

/// Refuses, by its first bytes, a file that is empty or a Git LFS pointer.
void check_is_fetched(std::string_view head);

/// The model as a whole is too large or too deep, so the way to the inner node would be noise.
class LimitError : public UserError {
 public:
  using UserError::UserError;
};

/// Calls `work`, and puts `context` in front of any refusal.
template <typename Work>
auto in_context(std::string_view context, const Work& work) {
  try {
    return work();
  } catch (const UserError& error) {
    refuse("{}: {}", context, error.what());
  }
}

}  // namespace tilewright
