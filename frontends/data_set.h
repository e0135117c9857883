// ONNX's folders of test data: test_data_set_0/ holds input_0.pb, output_0.pb and so on.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace tilewright {

/// The folders named test_data_set_* inside `folder`, in order.
std::vector<std::filesystem::path> find_data_sets(const std::filesystem::path& folder);

/// The file for each of `names` that the data set has. `role` is "input" or "output". A tensor goes
/// by the name inside its file; one that has none, and a .npy file, goes by its number.
std::map<std::string, std::filesystem::path> data_set_files(const std::filesystem::path& folder,
                                                            const std::string& role,
                                                            const std::vector<std::string>& names);

}  // namespace tilewright
