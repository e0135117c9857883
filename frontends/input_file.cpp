#include "frontends/input_file.h"

#include <cerrno>
#include <string>
#include <system_error>

namespace tilewright {
namespace {

constexpr std::string_view kLfsPointer = "version https://git-lfs";

}  // namespace

void check_is_fetched(std::string_view head) {
  if (head.empty()) refuse("the file is empty; export or download it again");
  if (head.starts_with(kLfsPointer)) {
    refuse("this is a Git LFS pointer, not the file itself; fetch that with 'git lfs pull'");
  }
}

std::ifstream open_input(const std::filesystem::path& path) {
  std::error_code error;
  const std::filesystem::file_status status = std::filesystem::status(path, error);
  if (status.type() == std::filesystem::file_type::not_found)
    refuse("no such file; check the path");
  if (error) refuse("cannot open the file: {}; check the path", error.message());
  if (!is_regular_file(status)) {
    refuse("this is {}; name a file", is_directory(status) ? "a folder" : "no ordinary file");
  }
  std::ifstream file(path, std::ios::binary);
  if (!file) {
    refuse("cannot open the file: {}; check its permissions",
           std::generic_category().message(errno));
  }
  std::string head(kLfsPointer.size(), '\0');
  head.resize(file.read(head.data(), std::ssize(head)).gcount());
  check_is_fetched(head);
  file.clear();
  file.seekg(0);
  return file;
}

}  // namespace tilewright
