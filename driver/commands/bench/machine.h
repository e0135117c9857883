// The hardware that a measurement was taken on.
#pragma once

#include <cstdint>
#include <string>

#include "ir/target.h"

namespace tilewright {

struct Machine {
  /// As its maker names it.
  std::string processor;
  /// What `--target host` stands for here.
  std::string host_target;
  /// The cores that this process may use.
  int cores = 0;
  /// The first two are those of one core. The third is 0 if the system does not tell.
  int64_t l1_bytes = 0;
  int64_t l2_bytes = 0;
  int64_t l3_bytes = 0;
  int64_t memory_bytes = 0;
  /// "Linux 6.1.0 x86_64"
  std::string system;
  /// Empty unless the target is a GPU.
  std::string gpu;
};

/// `target` must run here.
Machine describe_machine(const Target& target);

}  // namespace tilewright
