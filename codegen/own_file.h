// Where the compiler itself is installed.
#pragma once

#include <filesystem>
#include <string>

namespace tilewright {

/// The shared library or program that holds the compiler's code.
const std::filesystem::path& own_file();

/// Changes whenever that file does. It is of the file that this process has loaded.
const std::string& own_file_stamp();

}  // namespace tilewright
