#include "frontends/data_set.h"

#include <algorithm>

#include "frontends/input_file.h"
#include "frontends/onnx/model_file.h"

namespace tilewright {

namespace fs = std::filesystem;

std::vector<fs::path> find_data_sets(const fs::path& folder) {
  std::vector<fs::path> found;
  std::error_code unreadable;
  for (const auto& entry : fs::directory_iterator(folder.empty() ? "." : folder, unreadable)) {
    const std::string name = entry.path().filename();
    if (name.starts_with("test_data_set_") && entry.is_directory()) found.push_back(folder / name);
  }
  std::ranges::sort(found, {}, [](const fs::path& path) {
    return std::pair(path.native().size(), path.native());
  });
  return found;
}

std::map<std::string, fs::path> data_set_files(const fs::path& folder, const std::string& role,
                                               const std::vector<std::string>& names) {
  std::map<std::string, fs::path> files;
  for (size_t number = 0;; ++number) {
    fs::path file = folder / fmt::format("{}_{}.pb", role, number);
    std::string name;
    if (exists(file)) {
      name = in_context(file.string(), [&] { return onnx::read_tensor_file(file).name; });
    } else if (!exists(file.replace_extension(".npy"))) {
      return files;
    }
    if (!contains(names, name) && name.ends_with(":0")) name.resize(name.size() - 2);
    if (name.empty() && number < names.size()) name = names[number];
    if (contains(names, name)) files.emplace(name, file);
  }
}

}  // namespace tilewright
