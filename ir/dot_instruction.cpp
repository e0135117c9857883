#include "ir/dot_instruction.h"

#include <array>

namespace tilewright {
namespace {

using enum Op;

// x86's pmaddubsw saturates the sum of a pair at 16 bits, so it serves only DotSmall.
constexpr auto kDots = std::to_array<DotInstruction>({
    {"avx512_vpdpbusd", DotU8I8, "avx512vnni", 64, "llvm.x86.avx512.vpdpbusd.512"},
    {"avx512_vpdpwssd", DotI16, "avx512vnni", 64, "llvm.x86.avx512.vpdpwssd.512"},
    {"avx512_vpmaddwd", DotI16, "avx512bw", 64, "llvm.x86.avx512.pmaddw.d.512", false},
    {"avx512_vpmaddubsw", DotSmall, "avx512bw", 64, "llvm.x86.avx512.pmaddubs.w.512", false},
    {"avx512_vdpbf16ps", DotBf16, "avx512bf16", 64, "llvm.x86.avx512bf16.dpbf16ps.512"},
    {"avx_vpdpbusd", DotU8I8, "avxvnni", 32, "llvm.x86.avx512.vpdpbusd.256"},
    {"avx_vpdpwssd", DotI16, "avxvnni", 32, "llvm.x86.avx512.vpdpwssd.256"},
    {"avx2_vpmaddwd", DotI16, "avx2", 32, "llvm.x86.avx2.pmadd.wd", false},
    {"avx2_vpmaddubsw", DotSmall, "avx2", 32, "llvm.x86.avx2.pmadd.ub.sw", false},
    {"ssse3_pmaddubsw", DotSmall, "ssse3", 16, "llvm.x86.ssse3.pmadd.ub.sw.128", false},
    {"sse2_pmaddwd", DotI16, "sse2", 16, "llvm.x86.sse2.pmadd.wd", false},
    {"neon_usdot", DotU8I8, "i8mm", 16, "llvm.aarch64.neon.usdot.v4i32.v16i8"},
    {"neon_sdot", DotI8I8, "dotprod", 16, "llvm.aarch64.neon.sdot.v4i32.v16i8"},
    {"neon_udot", DotU8U8, "dotprod", 16, "llvm.aarch64.neon.udot.v4i32.v16i8"},
    {"neon_bfdot", DotBf16, "bf16", 16, "llvm.aarch64.neon.bfdot.v4f32.v8bf16"},
});

constexpr auto kTiles = std::to_array<TileInstruction>({
    {"amx_u8_i8", kAmxTiles, DotU8I8, "amx-int8", "llvm.x86.tdpbusd"},
    {"amx_i8_u8", kAmxTiles, DotU8I8, "amx-int8", "llvm.x86.tdpbsud", true},
    {"amx_i8_i8", kAmxTiles, DotI8I8, "amx-int8", "llvm.x86.tdpbssd"},
    {"amx_u8_u8", kAmxTiles, DotU8U8, "amx-int8", "llvm.x86.tdpbuud"},
    {"amx_bf16", kAmxTiles, DotBf16, "amx-bf16", "llvm.x86.tdpbf16ps"},
    {"mmla_u8_i8", kNeonTiles, DotU8I8, "i8mm", "llvm.aarch64.neon.usmmla.v4i32.v16i8"},
    {"mmla_i8_i8", kNeonTiles, DotI8I8, "i8mm", "llvm.aarch64.neon.smmla.v4i32.v16i8"},
    {"mmla_u8_u8", kNeonTiles, DotU8U8, "i8mm", "llvm.aarch64.neon.ummla.v4i32.v16i8"},
});

}  // namespace

std::span<const DotInstruction> dot_table() { return kDots; }
std::span<const TileInstruction> tile_table() { return kTiles; }

}  // namespace tilewright
