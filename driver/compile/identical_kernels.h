// Kernels that differ only in names and weights, and so can share their code.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "driver/compile/plan_model.h"

namespace tilewright {

struct IdenticalKernels {
  /// The position of the first kernel of each group.
  std::vector<size_t> firsts;
  /// For each kernel, the position of its group in `firsts`.
  std::vector<size_t> groups;
};

/// A kernel with a user schedule shares its code only with kernels that have the same steps.
IdenticalKernels find_identical_kernels(const ModelPlan& plan);

/// Translates what was compiled for `first` into the terms of `other`.
class KernelRenaming {
 public:
  KernelRenaming(const Kernel& first, const Kernel& other);

  [[nodiscard]] const Stage& stage(const Buffer& tensor) const;
  [[nodiscard]] Index size(const Index& size) const { return substitute(size, sizes_); }
  [[nodiscard]] std::string message(const std::string& message) const;

 private:
  Program first_;
  Program other_;
  Substitution sizes_;
  std::unordered_map<std::string, std::string> messages_;
};

}  // namespace tilewright
