// Finding the cases under tests/data/cases: GROUP/NAME/ holds a model, case.json and data sets.
#pragma once

#include <algorithm>
#include <filesystem>
#include <string>
#include <vector>

namespace tilewright {

/// The folders directly inside `parent`, sorted.
inline std::vector<std::filesystem::path> folders_in(const std::filesystem::path& parent) {
  std::vector<std::filesystem::path> folders;
  for (const auto& entry : std::filesystem::directory_iterator(parent)) {
    if (entry.is_directory()) folders.push_back(entry.path());
  }
  std::ranges::sort(folders);
  return folders;
}

inline std::vector<std::filesystem::path> all_cases() {
  std::vector<std::filesystem::path> cases;
  for (const auto& group : folders_in(TILEWRIGHT_SOURCE_DIR "/tests/data/cases")) {
    std::ranges::copy(folders_in(group), std::back_inserter(cases));
  }
  return cases;
}

/// "kernels_te_blur"
inline std::string case_name(const std::filesystem::path& folder) {
  return folder.parent_path().filename().string() + "_" + folder.filename().string();
}

inline std::filesystem::path model_in(const std::filesystem::path& folder) {
  for (const char* name : {"model.te", "model.pb", "model.pbtxt"}) {
    if (exists(folder / name)) return folder / name;
  }
  return folder / "model.onnx";
}

}  // namespace tilewright
