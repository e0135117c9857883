// What schedules and code generation need to know about the machine that will run the code.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "ir/dot_instruction.h"
#include "ir/dtype.h"
#include "ir/instruction.h"
#include "ir/machine_model.h"

namespace tilewright {

/// `resolve_target` in codegen/llvm/targets.h makes one from a `--target` string. The defaults
/// describe x86-64-v3.
struct Target {
  enum class Kind : uint8_t {
    Cpu,
    /// The triple and the CPU are those of the host, which only starts kernels.
    Gpu,
    /// Source code, which has no triple and runs nowhere.
    C
  };

  Kind kind = Kind::Cpu;
  /// The canonical spelling, which keys tuning records.
  std::string name = "x86-64-v3";

  // LLVM's view.
  std::string triple = "x86_64-unknown-linux-gnu";
  std::string cpu = "x86-64-v3";
  std::string features;

  /// The thread count to schedule for. Compiled code runs with any count.
  int threads = 1;
  /// For a GPU, the compute capability, as in sm_80.
  int sm = 0;

  CoreModel core = {};
  GpuModel gpu = {};
  /// The rows of the instruction tables that its code may use.
  std::vector<const Instruction*> instructions = {};
  std::vector<const DotInstruction*> dots = {};
  std::vector<const TileInstruction*> tiles = {};
  /// LLVM's names for all that a CPU has, sorted.
  std::vector<std::string> extensions = {};

  [[nodiscard]] bool has(std::string_view extension) const {
    return std::ranges::binary_search(extensions, extension);
  }
  /// Whether it has instructions between f32 and the 16-bit float `type`.
  [[nodiscard]] bool converts(DType type) const {
    if (type == DType::F16) return is_gpu() || has("f16c") || has("neon");
    return is_gpu() || has("avx512bf16") || has("avxneconvert") || has("bf16");
  }
  [[nodiscard]] bool multiplies_bf16() const { return dot_for(Op::DotBf16) != nullptr; }
  /// These return null if the target has none.
  [[nodiscard]] const DotInstruction* dot_for(Op op) const {
    const auto found = std::ranges::find(dots, op, &DotInstruction::op);
    return found != dots.end() ? *found : nullptr;
  }
  [[nodiscard]] const TileInstruction* tile_for(Op op, bool is_panel_first = false) const {
    const auto found = std::ranges::find_if(
        tiles, [&](const TileInstruction* row) { return row->computes(op, is_panel_first); });
    return found != tiles.end() ? *found : nullptr;
  }

  [[nodiscard]] bool is_gpu() const { return kind == Kind::Gpu; }
  [[nodiscard]] bool is_c() const { return kind == Kind::C; }
  [[nodiscard]] int lanes(DType type) const { return core.vector_bytes / byte_size(type); }
};

}  // namespace tilewright
