// Kernels that differ only in names and weights, and so can share their code.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "driver/plan_model.h"

namespace tilewright {

struct Twins {
  /// The position of the first kernel of each group.
  std::vector<size_t> firsts;
  /// For each kernel, the position of its group in `firsts`.
  std::vector<size_t> groups;
};

/// A kernel with a written schedule is a twin only of those with the same steps.
Twins find_twins(const ModelPlan& plan);

/// Translates what was compiled for `first` into the terms of `twin`.
class TwinMap {
 public:
  TwinMap(const Kernel& first, const Kernel& twin);

  [[nodiscard]] const Stage& stage(const Buffer& tensor) const;
  [[nodiscard]] Index size(const Index& size) const { return substitute(size, sizes_); }
  [[nodiscard]] std::string message(const std::string& message) const;

 private:
  Program first_;
  Program twin_;
  Substitution sizes_;
  std::unordered_map<std::string, std::string> messages_;
};

}  // namespace tilewright
