#include "ir/instruction.h"

namespace tilewright {
namespace {

using enum DType;

/// The accumulators of PTX's mma.sync with the shape m16n8.
constexpr std::array<Instruction::Side, 2> kM16N8 = {{
    {.threads = 8, .elements = 2, .thread_stride = 1, .element_stride = 8},
    {.threads = 4, .elements = 2, .thread_stride = 2, .element_stride = 1},
}};

constexpr auto kTable = std::to_array<Instruction>({
    {"mma_f16", {F16, F16}, F32, kM16N8, 16, 80, "llvm.nvvm.mma.m16n8k16.row.col.f32.f32"},
    {"mma_bf16", {BF16, BF16}, F32, kM16N8, 16, 80, "llvm.nvvm.mma.m16n8k16.row.col.bf16"},
    {"mma_tf32",
     {F32, F32},
     F32,
     kM16N8,
     8,
     80,
     "llvm.nvvm.mma.m16n8k8.row.col.tf32",
     "llvm.nvvm.f2tf32.rna"},
    {"mma_i8", {I8, I8}, I32, kM16N8, 32, 80, "llvm.nvvm.mma.m16n8k32.row.col.s8"},
    {"mma_u8", {U8, U8}, I32, kM16N8, 32, 80, "llvm.nvvm.mma.m16n8k32.row.col.u8"},
    {"mma_u8_i8", {U8, I8}, I32, kM16N8, 32, 80, "llvm.nvvm.mma.m16n8k32.row.col.u8.s8"},
    {"mma_i8_u8", {I8, U8}, I32, kM16N8, 32, 80, "llvm.nvvm.mma.m16n8k32.row.col.s8.u8"},
});

}  // namespace

std::span<const Instruction> instruction_table() { return kTable; }

}  // namespace tilewright
