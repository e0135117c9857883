// The simulator itself, on kernels that nvcc compiled.

#include <gmock/gmock.h>
#include <unistd.h>

#include <bit>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <numeric>
#include <sstream>
#include <tuple>

#include "codegen/gpu/device.h"
#include "ir/error.h"

// NOLINTBEGIN(readability-identifier-naming)
extern "C" int cuStreamCreate(void** stream, unsigned flags);
extern "C" int cuStreamWaitEvent(void* stream, void* event, unsigned flags);
// NOLINTEND(readability-identifier-naming)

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

/// A device with the known kernels, each of which works in place on one array.
template <typename Element>
class KnownKernels {
 public:
  explicit KnownKernels(std::vector<Element> data, const std::string& ptx = known_ptx())
      : data_(std::move(data)), memory_(device_.allocate(bytes())) {
    EXPECT_EQ(device_.name(), "PTX simulator");
    check(driver().load_module(&module_, ptx.c_str()));
    device_.upload(memory_.get(), data_.data(), bytes());
  }

  const tw_driver& driver() { return device_.handle().driver; }

  void launch(const char* name, const Grid& grid, void* stream = nullptr) {
    void* function = nullptr;
    check(driver().get_function(&function, module_, name));
    char* address = memory_.get();
    void* argument = static_cast<void*>(&address);
    check(driver().launch(function, grid.blocks, grid.block_rows, 1, grid.threads, grid.thread_rows,
                          1, 0, stream, &argument, nullptr));
  }

  /// Through the default stream.
  std::vector<Element> read() {
    device_.download(data_.data(), memory_.get(), bytes());
    return data_;
  }

 private:
  [[nodiscard]] size_t bytes() const { return data_.size() * sizeof(Element); }

  void check(int result) {
    tw_gpu& gpu = device_.handle();
    if (tw_check_driver(&gpu, result, "go on") != TW_OK) throw UserError(gpu.message);
  }

  gpu::Device device_{80};
  std::vector<Element> data_;
  gpu::Device::Memory memory_;
  void* module_ = nullptr;
};

template <typename Element>
std::vector<Element> run(const char* name, const Grid& grid, std::vector<Element> data,
                         const std::string& ptx = known_ptx()) {
  KnownKernels kernels(std::move(data), ptx);
  kernels.launch(name, grid);
  return kernels.read();
}

/// For one warp.
nlohmann::json counts_of(const char* name) {
  const std::string file = testing::TempDir() + "simulated_counts_" + std::to_string(getpid());
  setenv("SIMULATED_COUNTS", file.c_str(), 1);
  run(name, {32}, std::vector<int>(2048));
  unsetenv("SIMULATED_COUNTS");
  nlohmann::json submission;
  nlohmann::json launch;
  std::ifstream(file) >> submission >> launch;
  std::filesystem::remove(file);
  EXPECT_EQ(submission.at("launches"), 1);
  return launch.at("outside");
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

TEST(Simulator, MultipliesBytes) {
  std::vector<int> data(192);
  auto* bytes = reinterpret_cast<uint8_t*>(data.data());
  for (size_t i = 0; i < 4 * data.size(); ++i) bytes[i] = i * i % 251;
  const std::vector found = run("multiply_u8_i8", {32}, data);
  for (int i = 0; i < 16 * 8; ++i) {
    int total = 1;
    for (int k = 0; k < 32; ++k)
      total += bytes[(i / 8 * 32) + k] * static_cast<int8_t>(bytes[512 + (i % 8 * 32) + k]);
    ASSERT_EQ(found[i], total) << i;
  }
}

TEST(Simulator, CountsSectorsAndTheBytesThatAreUsed) {
  for (const auto& [name, sectors, bytes] : {std::tuple{"load_neighbours", 4, 128},
                                             {"load_shifted", 5, 128},
                                             {"load_strided", 32, 128},
                                             {"load_one", 1, 4},
                                             {"load_vectors", 16, 512}}) {
    const nlohmann::json counts = counts_of(name);
    EXPECT_EQ(counts.at("load_sectors"), sectors) << name;
    EXPECT_EQ(counts.at("load_bytes"), bytes) << name;
    EXPECT_EQ(counts.at("store_bytes"), 32 * counts.at("store_sectors").get<int>()) << name;
  }
}

TEST(Simulator, CountsBankConflicts) {
  for (const auto& [name, conflicts] : {std::pair{"column_of_square", 31},
                                        {"column_of_padded", 0},
                                        {"every_second_word", 1},
                                        {"every_second_vector", 4},
                                        {"matrices_of_square", 4 * 7},
                                        {"matrices_of_padded", 0}})
    EXPECT_EQ(counts_of(name).at("bank_conflicts"), conflicts) << name;
}

TEST(Simulator, FindsRacesOnGlobalMemory) {
  std::vector<int> data(64);
  std::iota(data.begin(), data.end(), 0);
  EXPECT_EQ(run("swap_through_global", {64}, data), std::vector(data.rbegin(), data.rend()));
  for (const auto& [name, grid] : {std::pair{"blocks_write_one_place", Grid{1, 2}},
                                   {"block_reads_another", {1, 2}},
                                   {"swap_without_barrier", {64}}}) {
    EXPECT_THAT([&] { run(name, grid, data); },
                ThrowsMessage<UserError>(HasSubstr("a race on global memory")));
  }
}

TEST(Simulator, DoesAStreamsWorkOnlyWhenItIsWaitedFor) {
  constexpr unsigned kNonBlocking = 1;
  KnownKernels kernels(std::vector{0});
  void* side = nullptr;
  void* event = nullptr;
  ASSERT_EQ(cuStreamCreate(&side, kNonBlocking), 0);
  ASSERT_EQ(kernels.driver().create_event(&event, 0), 0);
  kernels.launch("add_one", {}, side);
  ASSERT_EQ(kernels.driver().record_event(event, side), 0);
  kernels.launch("add_one", {}, side);
  EXPECT_THAT(kernels.read(), ElementsAre(0));
  ASSERT_EQ(cuStreamWaitEvent(nullptr, event, 0), 0);
  EXPECT_THAT(kernels.read(), ElementsAre(1));
  ASSERT_EQ(kernels.driver().synchronize(side), 0);
  EXPECT_THAT(kernels.read(), ElementsAre(2));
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
