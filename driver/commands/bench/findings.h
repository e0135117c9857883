// What in a kernel's loops and code may explain why it is slow.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tilewright {

struct Kernel;
struct Node;
struct Target;
class Schedule;

struct Finding {
  enum class Kind : uint8_t {
    ScalarLoop,
    Gather,
    Spills,
    Recomputation,
    Check,
    LargeTemporary,
    IdleThreads
  };

  Kind kind;
  /// The line of a kernel file, or the node of a model.
  std::string place;
  std::string text;
};

/// "scalar loop", "spills" and so on.
std::string_view to_string(Finding::Kind kind);

/// Only stages that do a good part of the kernel's work count. `nodes` are those of the plan, and
/// `model_bytes` is the size of the model's inputs and outputs.
std::vector<Finding> diagnose(const Kernel& kernel, const Schedule& schedule,
                              const std::vector<Node>& nodes, double model_bytes,
                              const Target& target);

}  // namespace tilewright
