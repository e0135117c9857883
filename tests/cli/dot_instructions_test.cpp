// Every row of the tables of dot products, on values at the ends of their ranges. A row that this
// processor lacks runs in an emulator, if that has it.
#include <cmath>
#include <random>

#include "codegen/llvm/targets.h"
#include "frontends/model.h"
#include "frontends/npy.h"
#include "te/interpreter.h"
#include "tests/cases.h"
#include "tests/cli/caller.h"
#include "tests/cli/case_checks.h"

namespace tilewright {
namespace {

using testing::HasSubstr;

struct Row {
  std::string name;
  /// What the assembly must hold.
  std::string mnemonic;
  std::string target;
  std::array<DType, 2> types;
  /// Whether the second factor must be a constant, whose levels keep the sums of pairs small.
  bool needs_small_weights = false;
};

void PrintTo(const Row& row, std::ostream* stream) {  // NOLINT(*-identifier-naming)
  *stream << row.name;
}

std::vector<Row> all_rows() {
  std::vector<Row> rows;
  for (const DotInstruction& row : dot_table()) {
    for (const char* level :
         {"x86-64-v2", "x86-64-v3", "x86-64-v3+vnni", "x86-64-v4", "x86-64-v4+vnni",
          "x86-64-v4+bf16", "aarch64+dotprod", "aarch64+i8mm", "aarch64+bf16"}) {
      if (resolve_target(level, 1).dot_for(row.op) != &row) continue;
      const std::string name(row.name);
      rows.push_back({name, name.substr(name.find('_') + 1), level, element_types(row.op),
                      row.op == Op::DotSmall});
      break;
    }
  }
  for (const TileInstruction& row : tile_table()) {
    std::array types = element_types(row.op);
    if (row.is_swapped) std::swap(types[0], types[1]);
    const std::string_view rest = row.llvm_intrinsic.substr(0, row.llvm_intrinsic.find(".v4i32"));
    rows.push_back({std::string(row.name), std::string(rest.substr(rest.rfind('.') + 1)),
                    row.shape.is_configured ? "x86-64-v4+amx" : "aarch64+i8mm", types});
  }
  return rows;
}

/// Each of the first rows holds one end throughout. The others mix the ends with what lies near 0.
/// Floats are small whole numbers, whose sums are exact.
Array extreme_matrix(DType type, int64_t rows, int64_t columns, std::mt19937_64& random,
                     double bound = HUGE_VAL) {
  const double low = std::max(is_float(type) ? -128 : Scalar::lowest(type).real(), -bound);
  const double high = std::min(is_float(type) ? 255 : Scalar::highest(type).real(), bound);
  const std::array values{low, high, low + 1, high - 1, 0.0, 1.0};
  std::vector<double> elements;
  elements.reserve(rows * columns);
  for (int64_t i = 0; i < rows * columns; ++i)
    elements.push_back(values.at(i < 2 * columns ? i / columns : random() % values.size()));
  return Array::of_reals(type, {rows, columns}, elements);
}

class Products : public Caller {
 protected:
  /// Returns false if nothing here can run the target's code.
  bool build_for(const std::string& target) {
    const Target resolved = resolve_target(target, 1);
    if (!runs_here(resolved) && !has_emulators()) return false;
    if (is_aarch64(resolved)) {
      EXPECT_THAT(build_for_aarch64(), succeeds());
      emulator += " -cpu max";
      return true;
    }
    EXPECT_THAT(build("gcc -fopenmp", "net.a"), succeeds());
    emulator = runs_here(resolved) ? "" : "qemu-x86_64 -cpu max";
    return runs_here(resolved) || (!resolved.has("avx512f") && !resolved.has("avxvnni"));
  }

  /// The rows of the first factor are left open, and no size but the depth is a multiple of a tile.
  void check_product(const std::string& target, std::array<DType, 2> types, int64_t depth,
                     bool has_open_rows) {
    constexpr int64_t kColumns = 53;
    const std::string rows = has_open_rows ? "M" : "35";
    write("product.te",
          fmt::format("input a: {0}[{5}, {3}]\ninput b: {1}[{4}, {3}]\n"
                      "output c[i: {5}, j: {4}] = sum[k: {3}]({2}(a[i, k]) * {2}(b[j, k]))\n",
                      to_string(types[0]), to_string(types[1]), is_float(types[0]) ? "f32" : "i32",
                      depth, kColumns, rows));
    ASSERT_THAT(
        shell("tilewright compile product.te -o net --threads 2 --emit asm --target " + target),
        succeeds());
    if (!build_for(target)) GTEST_SKIP() << "neither this processor nor the emulator is " << target;

    const Model model = load_model(path("product.te"), {});
    std::mt19937_64 random(depth);
    for (const int64_t count :
         has_open_rows ? std::vector<int64_t>{1, 17, 35} : std::vector<int64_t>{35}) {
      const std::vector inputs{extreme_matrix(types[0], count, depth, random),
                               extreme_matrix(types[1], kColumns, depth, random)};
      const std::vector<Array> expected = interpret(model.program, inputs);
      EXPECT_EQ(call(inputs, expected).at(0).reals(), expected[0].reals()) << count << " rows";
    }
  }

  /// Unsigned bytes times constant weights from `-bound` to `bound`.
  void check_weights(const std::string& target, double bound) {
    std::mt19937_64 random(std::lround(bound));
    write("b.npy", encode_npy(extreme_matrix(DType::I8, 53, 128, random, bound)));
    write("product.te",
          "input a: u8[35, 128]\nconst b = load(\"b.npy\")\n"
          "output c[i: 35, j: 53] = sum[k: 128](i32(a[i, k]) * i32(b[j, k]))\n");
    ASSERT_THAT(shell("tilewright compile product.te -o net --emit asm --target " + target),
                succeeds());
    if (!build_for(target)) GTEST_SKIP() << "neither this processor nor the emulator is " << target;
    const std::vector inputs{extreme_matrix(DType::U8, 35, 128, random)};
    const std::vector expected = interpret(load_model(path("product.te"), {}).program, inputs);
    EXPECT_EQ(call(inputs, expected).at(0).reals(), expected[0].reals());
  }
};

TEST_F(Products, WeightsThatCouldSaturateAPairAreWidened) {
  check_weights("x86-64-v3", 65);
  EXPECT_THAT(read("net.s"), testing::Not(HasSubstr("pmaddubsw")));
}

class TableRow : public Products, public testing::WithParamInterface<Row> {};

TEST_P(TableRow, IsExactAtTheEndsOfTheRanges) {
  const Row& row = GetParam();
  // An odd number of words keeps NEON's tiles from standing in for its vectors.
  const bool avoids_tiles = row.name.starts_with("neon");
  if (row.needs_small_weights) {
    check_weights(row.target, 64);
  } else {
    check_product(row.target, row.types, avoids_tiles ? 132 : 128, false);
  }
  EXPECT_THAT(read("net.s"), HasSubstr(row.mnemonic));
}

INSTANTIATE_TEST_SUITE_P(All, TableRow, testing::ValuesIn(all_rows()),
                         [](const auto& test) { return test.param.name; });

TEST(TableRow, EachHasATarget) {
  EXPECT_EQ(all_rows().size(), dot_table().size() + tile_table().size());
}

class AnySigns : public Products, public testing::WithParamInterface<const char*> {};

TEST_P(AnySigns, AreExactWithATailAndAnOpenSize) {
  for (const DType first : {DType::U8, DType::I8}) {
    for (const DType second : {DType::U8, DType::I8}) {
      SCOPED_TRACE(fmt::format("{} times {}", to_string(first), to_string(second)));
      check_product(GetParam(), {first, second}, 63, true);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Targets, AnySigns,
                         testing::Values("x86-64-v3", "x86-64-v4+vnni", "x86-64-v4+amx",
                                         "aarch64+dotprod", "aarch64+i8mm"));

class Extensions : public EmulatedCaller {
 protected:
  const std::filesystem::path folder =
      TILEWRIGHT_SOURCE_DIR "/tests/data/cases/narrow/qdq_per_channel";
};

TEST_F(Extensions, OneLibraryServesArmProcessorsWithAndWithoutThem) {
  ASSERT_THAT(compile_case(folder, "--target aarch64,aarch64+dotprod,aarch64+i8mm"), succeeds());
  ASSERT_THAT(build_for_aarch64(), succeeds());
  const std::string qemu = emulator;
  for (const auto& [processor, kernels] : {std::pair{"cortex-a72", "net_generic"},
                                           {"neoverse-n1", "net_generic_dotprod"},
                                           {"max", "net"}}) {
    emulator = fmt::format("{} -cpu {} -d in_asm -D translated", qemu, processor);
    check_case(folder);
    EXPECT_EQ(shell("grep -o 'IN: net.*kernel' translated | sort -u").out,
              fmt::format("IN: {}_kernel\n", kernels));
  }
}

TEST_F(Extensions, OneLibraryServesX86ProcessorsWithAndWithoutThem) {
  ASSERT_THAT(compile_case(folder, "--target x86-64-v3,x86-64-v4,x86-64-v4+vnni,x86-64-v4+amx"),
              succeeds());
  ASSERT_THAT(build("gcc -fopenmp", "net.a"), succeeds());
  for (const char* processor : {"", "qemu-x86_64 -cpu Haswell"}) {
    emulator = processor;
    check_case(folder);
  }
}

TEST_F(Extensions, CreateSaysWhatAnArmProcessorLacks) {
  ASSERT_THAT(compile_case(folder, "--target aarch64+dotprod"), succeeds());
  ASSERT_THAT(build_for_aarch64(), succeeds());
  emulator += " -cpu cortex-a72";
  EXPECT_THAT(refusal(read_tensors(folders_in(folder).front(), "input"), 1),
              HasSubstr("this library needs dotprod"));
}

TEST_F(Extensions, AScheduleWithTilesCanBePastedBackAndEdited) {
  const std::string kernel =
      "input a: u8[64, 128]\ninput b: i8[64, 128]\n"
      "output c[i: 64, j: 64] = sum[k: 128]((i32(a[i, k]) - 3) * i32(b[j, k]))\n";
  const std::string command =
      "tilewright compile product.te -o net --threads 2 --emit schedule,asm --target ";
  write("product.te", kernel);
  ASSERT_THAT(shell(command + "x86-64-v4+amx"), succeeds());
  const std::string assembly = read("net.s");
  write("product.te", kernel + read("net.schedule"));
  ASSERT_THAT(shell(command + "x86-64-v4+amx"), succeeds());
  EXPECT_EQ(read("net.s"), assembly);

  EXPECT_THAT(shell(command + "x86-64-v4+vnni"), fails(1, "the target has no such instruction"));
  EXPECT_THAT(shell("sed -i s/amx_u8_i8/amx_bf16/ product.te && " + command + "x86-64-v4+amx"),
              fails(1, "no instruction of that name has these types"));
}

TEST_F(Extensions, TheSummarySaysWhenBf16ChangesNothing) {
  write("product.te", "input a: f32[64, 64]\ninput b: f32[64, 64]\noutput c = matmul(a, b)\n");
  const std::string command = "tilewright compile product.te -o net --bf16 --emit asm --target ";
  EXPECT_THAT(shell(command + "x86-64-v3").out, HasSubstr("--bf16 changes nothing"));
  EXPECT_THAT(shell(command + "x86-64-v4+bf16").out, testing::Not(HasSubstr("changes nothing")));
  EXPECT_THAT(read("net.s"), HasSubstr("vdpbf16ps"));
}

}  // namespace
}  // namespace tilewright
