// The simulator itself, on kernels that nvcc compiled.

#include <gmock/gmock.h>

#include <bit>
#include <cmath>
#include <fstream>
#include <numeric>
#include <sstream>

#include "codegen/gpu/device.h"
#include "ir/error.h"

namespace tilewright {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

std::string known_ptx() {
  std::ostringstream text;
  text << std::ifstream(TILEWRIGHT_SOURCE_DIR "/tests/cuda/kernels/known.ptx").rdbuf();
  return text.str();
}

struct Grid {
  unsigned threads = 1;
  unsigned blocks = 1;
  unsigned thread_rows = 1;
  unsigned block_rows = 1;
};

/// Each kernel works in place on one array.
template <typename Element>
std::vector<Element> run(const char* name, const Grid& grid, std::vector<Element> data,
                         const std::string& ptx = known_ptx()) {
  gpu::Device device(80);
  EXPECT_EQ(device.name(), "PTX simulator");
  tw_gpu& gpu = device.handle();
  const auto check = [&](int result) {
    if (tw_check_driver(&gpu, result, "go on") != TW_OK) throw UserError(gpu.message);
  };
  void* module = nullptr;
  void* function = nullptr;
  check(gpu.driver.load_module(&module, ptx.c_str()));
  check(gpu.driver.get_function(&function, module, name));
  const size_t bytes = data.size() * sizeof(Element);
  const gpu::Device::Memory memory = device.allocate(bytes);
  device.upload(memory.get(), data.data(), bytes);
  char* address = memory.get();
  void* argument = static_cast<void*>(&address);
  check(gpu.driver.launch(function, grid.blocks, grid.block_rows, 1, grid.threads, grid.thread_rows,
                          1, 0, nullptr, &argument, nullptr));
  device.download(data.data(), memory.get(), bytes);
  return data;
}

TEST(Simulator, NumbersThreadsAndBlocks) {
  const std::vector found =
      run("coordinates", {.threads = 7, .blocks = 2, .thread_rows = 5, .block_rows = 3},
          std::vector<int>(210));
  for (int i = 0; i < 210; ++i) ASSERT_EQ(found[i], (100 * (i / 14)) + (i % 14)) << i;
}

TEST(Simulator, ComputesWithIntegers) {
  std::vector data{-100003, 5};
  data.resize(15);
  EXPECT_THAT(run("integers", {}, data),
              ElementsAre(-20000, -3, 858973458, -14286, 2328, -3126, 134214602, -100003, 100003,
                          25, 29, 93, 9537, 0x05795dff, 0x5ff));
}

TEST(Simulator, RoundsAndConvertsFloats) {
  std::vector data{-2.7F, 2.5F, NAN};
  data.resize(15);
  EXPECT_THAT(run("reals", {}, data),
              ElementsAre(-2.7F / 2.5F, std::sqrt(2.5F), std::fma(2.7F, 2.7F, -(2.7F * 2.7F)), -3,
                          2, -2, 0, 0, 2.5, 0, 1, -2.69921875, -0x5p-24, INFINITY, -2.703125));
}

TEST(Simulator, JoinsLanesThatHaveParted) {
  const std::vector steps = run("collatz", {32}, std::vector<int>(32));
  EXPECT_THAT(std::vector(steps.rbegin(), steps.rbegin() + 9),
              ElementsAre(0, 1, 7, 2, 5, 8, 16, 3, 19));
  EXPECT_EQ(steps[32 - 27], 111);
}

TEST(Simulator, ShufflesWithinSegments) {
  const std::vector found = run("shuffles", {32}, std::vector<int>(96));
  for (int lane = 0; lane < 32; ++lane) {
    EXPECT_EQ(found[lane], lane % 8 >= 3 ? lane - 3 : lane);
    EXPECT_EQ(found[32 + lane], lane % 8 < 5 ? lane + 3 : lane);
    EXPECT_EQ(found[64 + lane], lane ^ 5);
  }
}

TEST(Simulator, AcceptsSharedMemoryThatBarriersOrder) {
  std::vector<int> data(128);
  std::iota(data.begin(), data.end(), 1);
  EXPECT_EQ(run("sum", {128}, data)[0], 128 * 129 / 2);
}

TEST(Simulator, GivesEachThreadLocalMemory) {
  EXPECT_THAT(run("own_array", {}, std::vector{63}), ElementsAre(63 * 63));
  EXPECT_THAT([] { run("own_array", {}, std::vector{64}); },
              ThrowsMessage<UserError>(HasSubstr("out of bounds")));
}

TEST(Simulator, MultipliesMatrices) {
  for (const auto& [name, depth] : {std::pair{"multiply_tf32", 8}, {"multiply_f16", 16}}) {
    std::vector<float> data(size_t{24} * depth);
    for (size_t i = 0; i < data.size(); ++i) data[i] = static_cast<float>((i * i) % 23) - 11;
    const std::vector found = run(name, {32}, data);
    for (int i = 0; i < 16 * 8; ++i) {
      float total = 1;
      for (int k = 0; k < depth; ++k)
        total += data[(i / 8 * depth) + k] * data[(16 * depth) + (k * 8) + (i % 8)];
      ASSERT_EQ(found[i], total) << name << " at " << i;
    }
  }
}

TEST(Simulator, FinishesACopyOnlyWhenItIsWaitedFor) {
  EXPECT_THAT(run("copy_async", {}, std::vector{1, 2, 3, 4, 5}), ElementsAre(1, 2, 0, 0, -1));
}

TEST(Simulator, PoisonsFreshMemory) {
  EXPECT_THAT(run("unwritten_shared", {.blocks = 2}, std::vector{0, 0}), ElementsAre(-1, 5));
  gpu::Device device(80);
  uint64_t address = 0;
  int value = 0;
  ASSERT_EQ(device.handle().driver.allocate(&address, sizeof value), 0);
  device.download(&value, std::bit_cast<char*>(address), sizeof value);
  EXPECT_EQ(value, -1);
}

TEST(Simulator, FindsPlantedFaults) {
  for (const auto& [name, message] : {std::pair{"past_global", "global memory is out of bounds"},
                                      {"past_shared", "shared memory is out of bounds"},
                                      {"misaligned", "is misaligned"},
                                      {"read_after_write", "a race on shared memory"},
                                      {"write_after_read", "read byte"},
                                      {"only_warps_wait", "a race on shared memory"},
                                      {"lanes_skip_barrier", "a divergent barrier"},
                                      {"warp_skips_barrier", "a divergent barrier"},
                                      {"lanes_skip_shuffle", "a divergent barrier"}}) {
    EXPECT_THAT([&] { run(name, {64}, std::vector<int>(64)); },
                ThrowsMessage<UserError>(AllOf(HasSubstr(message), HasSubstr(name))));
  }
}

TEST(Simulator, RefusesAnInstructionOrAModifierThatItDoesNotKnow) {
  for (const std::string unknown : {"sin.approx.f32", "sqrt.rz.f32", "sqrt.rn.ftz.f32"}) {
    std::string ptx = known_ptx();
    ptx.replace(ptx.find("sqrt.rn.f32"), 11, unknown);
    EXPECT_THAT([&] { run("reals", {}, std::vector<float>(15), ptx); },
                ThrowsMessage<UserError>(HasSubstr("an unknown instruction: " + unknown)));
  }
}

}  // namespace
}  // namespace tilewright
