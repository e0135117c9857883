// The hot loops of each target, as `--emit asm` shows them.

#include <regex>
#include <sstream>

#include "tests/cli/sandbox.h"

namespace tilewright {
namespace {

struct Machine {
  std::string target;
  int registers;
  std::string any_fma;
  std::string full_fma;
  /// A vector register that goes to or from the stack.
  std::string spill;
};

std::ostream& operator<<(std::ostream& stream, const Machine& machine) {
  return stream << machine.target;
}

using Block = std::vector<std::string>;

/// The blocks that jump back to their own label.
std::vector<Block> innermost_loops(const std::string& assembly) {
  std::vector<Block> loops;
  Block block;
  std::string label = "none";
  std::istringstream lines(assembly);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(".LBB")) {
      label = line.substr(0, line.find(':'));
      block.clear();
    }
    const bool is_comment = line.starts_with(' ');
    if (!is_comment) block.push_back(line);
    if (line.ends_with(label)) loops.push_back(block);
  }
  return loops;
}

int64_t count(const Block& block, const std::string& pattern) {
  const std::regex compiled(pattern);
  return std::ranges::count_if(
      block, [&](const std::string& line) { return std::regex_search(line, compiled); });
}

class Assembly : public Sandbox, public testing::WithParamInterface<Machine> {
 protected:
  /// Of `layer`, which has an image x and constant weights w of the given axes.
  void expect_clean_hot_loop(const std::string& axes, const std::string& layer) const {
    const Machine& machine = GetParam();
    write("k.te",
          "input x: f32[1, 96, 48, 48]\nlet w[" + axes + "] = f32(k - c)\noutput y = " + layer);
    ASSERT_THAT(
        shell("tilewright compile k.te -o k --threads 2 --emit asm --target " + machine.target),
        succeeds());
    const std::vector<Block> loops = innermost_loops(read("k.s"));
    ASSERT_FALSE(loops.empty());
    // Transforms have multiply-adds too, but among much else.
    const Block hot = std::ranges::max(loops, {}, [&](const Block& loop) {
      return (2 * count(loop, machine.any_fma)) - std::ssize(loop);
    });
    SCOPED_TRACE(testing::PrintToString(hot));
    EXPECT_GE(count(hot, machine.full_fma), machine.registers / 2);
    EXPECT_EQ(count(hot, machine.full_fma), count(hot, machine.any_fma));
    EXPECT_EQ(count(hot, machine.spill), 0);
  }
};

TEST_P(Assembly, PointwiseConvolution) {
  expect_clean_hot_loop("k: 192, c: 96, r: 1, s: 1", "relu(conv2d(x, w))");
}

TEST_P(Assembly, WinogradProduct) {
  expect_clean_hot_loop("k: 192, c: 96, r: 3, s: 3", "conv2d(x, w, pads=[1, 1, 1, 1])");
}

TEST_P(Assembly, StridedDilatedConvolutionWithOddFilters) {
  expect_clean_hot_loop("k: 58, c: 96, r: 3, s: 3",
                        "conv2d(x, w, pads=[2, 2, 2, 2], strides=[2, 2], dilations=[2, 2])");
}

TEST_P(Assembly, GroupedConvolution) {
  expect_clean_hot_loop("k: 96, c: 24, r: 3, s: 3", "conv2d(x, w, pads=[1, 1, 1, 1], group=4)");
}

TEST_P(Assembly, MatrixProduct) { expect_clean_hot_loop("c: 48, k: 192", "matmul(x, w)"); }

TEST_P(Assembly, EveryProductOfCausalAttention) {
  const Machine& machine = GetParam();
  write("k.te",
        "input q: f32[1, 4, 1024, 64]\ninput k: f32[1, 4, 1024, 64]\ninput v: f32[1, 4, 1024, 64]\n"
        "output y = attention(q, k, v, is_causal=1)");
  ASSERT_THAT(shell("tilewright compile k.te -o k --emit asm --target " + machine.target),
              succeeds());
  std::vector<Block> products = innermost_loops(read("k.s"));
  std::erase_if(products, [&](const Block& loop) {
    return count(loop, machine.full_fma) != machine.registers * 3 / 4;
  });
  EXPECT_GE(products.size(), 2);
  for (const Block& loop : products)
    EXPECT_EQ(count(loop, machine.spill), 0) << testing::PrintToString(loop);
}

using WithoutFma = Sandbox;

TEST_F(WithoutFma, ASumOfProductsStaysInVectors) {
  write("m.te", "input a: f32[40, 96]\ninput b: f32[96, 64]\noutput y = matmul(a, b)\n");
  ASSERT_THAT(shell("tilewright verify m.te --target x86-64-v2 --emit asm"), succeeds());
  EXPECT_THAT(read("m.s"), testing::HasSubstr("mulps"));
  EXPECT_THAT(read("m.s"), testing::Not(testing::HasSubstr("fmaf")));
}

INSTANTIATE_TEST_SUITE_P(
    Targets, Assembly,
    testing::Values(Machine{"x86-64-v3", 16, "vfmadd", "vfmadd.*ymm", "ymm.*rsp|rsp.*ymm"},
                    Machine{"x86-64-v4", 32, "vfmadd", "vfmadd.*zmm", "zmm.*rsp|rsp.*zmm"},
                    Machine{"aarch64", 32, "fmla|fmadd", R"(fmla\s+v\d+\.4s)",
                            R"(\b[qsd]\d+.*\[sp)"}),
    [](const auto& test) { return std::regex_replace(test.param.target, std::regex("-"), "_"); });

}  // namespace
}  // namespace tilewright
