// The small notations inside flags. Malformed text is a UsageError.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#include "te/array.h"

namespace tilewright {

/// The arguments are malformed, whatever the model may be.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// "90s", "2m" or "1.5h", as seconds.
double parse_duration(const std::string& text);

/// "5%" or "5", as 0.05.
double parse_percentage(const std::string& flag, std::string_view text);

/// Each is "batch=8".
std::map<std::string, int64_t> parse_sizes(const std::string& flag,
                                           const std::vector<std::string>& texts);

/// Each is "length=1,64,512".
std::map<std::string, std::vector<int64_t>> parse_samples(const std::vector<std::string>& texts);

/// Each is "image=1x3x224x224". A scalar has nothing after the '='.
std::map<std::string, std::vector<int64_t>> parse_shapes(const std::vector<std::string>& texts);

/// Each is "present.*=past.*".
std::map<std::string, std::string> parse_states(const std::vector<std::string>& texts);

/// Each is "rate=16000", "train=false", "scales=0.7,1,0.8" or "voice=anna.npy". It reads the files,
/// and adds them to `files`.
std::map<std::string, Array> parse_constants(const std::vector<std::string>& texts,
                                             std::vector<std::filesystem::path>& files);

/// Each is "image=cat.npy".
std::map<std::string, std::filesystem::path> parse_inputs(const std::vector<std::string>& texts);

}  // namespace tilewright
