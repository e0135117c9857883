// NAME_create and NAME_call of a library that doubles a [2, 3] tensor.

#include <functional>
#include <thread>

#include "tests/cli/library.h"
#include "tests/cli/sandbox.h"

namespace tilewright {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Call : public Sandbox {
 protected:
  void SetUp() override {
    write_scaling_model("model.onnx", "2", 2);
    ASSERT_THAT(shell("tilewright compile model.onnx -o net"), succeeds());
  }

  static Array input() { return Array::of_reals(DType::F32, {2, 3}, {1, 2, 3, 4, 5, 6}); }
  static auto is_doubled() { return ElementsAre(2, 4, 6, 8, 10, 12); }
};

TEST_F(Call, TheSignatureDescribesThePorts) {
  EXPECT_EQ(Library(path("net.so")).signature(),
            R"({"inputs":[{"name":"x","dtype":"float32","shape":[2,3]}],)"
            R"("outputs":[{"name":"y","dtype":"float32","shape":[2,3]}]})");
}

TEST_F(Call, NamesAWrongInputAndStaysUsable) {
  std::vector<int64_t> swapped = {3, 2};
  std::vector<int64_t> column_major = {1, 2};
  const std::vector<std::pair<std::function<void(DLTensor&)>, std::string>> faults = {
      {[](DLTensor& x) { x.device.device_type = kDLCUDA; }, "input 'x' is on device type 2"},
      {[](DLTensor& x) { x.dtype.bits = 64; }, "input 'x' has the type float64, but float32"},
      {[](DLTensor& x) { x.dtype.code = kDLInt; }, "input 'x' has the type int32, but float32"},
      {[](DLTensor& x) { x.dtype.lanes = 4; }, "4 lanes"},
      {[](DLTensor& x) { x.ndim = 1; }, "input 'x' has the shape [2], of rank 1, but [2, 3]"},
      {[](DLTensor& x) { x.ndim = -1; }, "of rank -1"},
      {[](DLTensor& x) { x.shape = nullptr; }, "input 'x' has no shape"},
      {[&](DLTensor& x) { x.shape = swapped.data(); },
       "input 'x' has the shape [3, 2], but [2, 3]"},
      {[&](DLTensor& x) { x.strides = column_major.data(); }, "input 'x' has the strides [1, 2]"},
      {[](DLTensor& x) { x.data = nullptr; }, "input 'x' has no data"},
      {[](DLTensor& x) { x.byte_offset = 2; }, "input 'x' must lie at a multiple of 4 bytes"}};

  Library library(path("net.so"));
  const Array x = input();
  std::vector<DLTensor> outputs(1);
  for (const auto& [spoil, message] : faults) {
    DLTensor tensor = tensor_of(x);
    spoil(tensor);
    EXPECT_THAT(library.call({tensor}, outputs), HasSubstr(message));
  }
  EXPECT_THAT(library.call({}, outputs), HasSubstr("has 0 inputs and 1 outputs"));
  ASSERT_EQ(library.call({tensor_of(x)}, outputs), "");
  EXPECT_THAT(array_of(outputs[0], DType::F32).reals(), is_doubled());
}

TEST_F(Call, WritesInPlaceAtElementAlignment) {
  const Array x = input();
  const Array memory = Array::of_reals(DType::F32, {8}, std::vector<double>(8, -1));
  std::vector<int64_t> dense = {3, 1};
  std::vector<DLTensor> outputs = {tensor_of(x)};
  outputs[0].data = tensor_of(memory).data;
  outputs[0].byte_offset = 4;
  outputs[0].strides = dense.data();
  ASSERT_EQ(Library(path("net.so")).call({tensor_of(x)}, outputs), "");
  EXPECT_THAT(memory.reals(), ElementsAre(-1, 2, 4, 6, 8, 10, 12, -1));
}

TEST_F(Call, RefusesAnOutputThatIsTooSmallOrIsAnInput) {
  Library library(path("net.so"));
  const Array x = input();
  const Array small(DType::F32, {1, 3});
  std::vector<DLTensor> outputs = {tensor_of(small)};
  EXPECT_THAT(library.call({tensor_of(x)}, outputs), HasSubstr("output 'y' has the shape [1, 3]"));
  outputs = {tensor_of(x)};
  EXPECT_THAT(library.call({tensor_of(x)}, outputs), HasSubstr("output 'y' overlaps input 'x'"));
  EXPECT_EQ(x.reals(), input().reals());
}

TEST_F(Call, ADescribedOutputMayBePassedAgainButNotAsAnInput) {
  Library library(path("net.so"));
  const Array x = input();
  std::vector<DLTensor> outputs(1);
  ASSERT_EQ(library.call({tensor_of(x)}, outputs), "");
  ASSERT_EQ(library.call({tensor_of(x)}, outputs), "");
  EXPECT_THAT(array_of(outputs[0], DType::F32).reals(), is_doubled());
  EXPECT_THAT(library.call({outputs[0]}, outputs), HasSubstr("points at an earlier output"));
}

TEST_F(Call, ContextsRunAtOnceOnDifferentThreads) {
  const auto work = [&](double value) {
    Library library(path("net.so"), 2);
    const Array x = Array::of_reals(DType::F32, {2, 3}, std::vector(6, value));
    for (int round = 0; round < 2000; ++round) {
      std::vector<DLTensor> outputs(1);
      ASSERT_EQ(library.call({tensor_of(x)}, outputs), "");
      ASSERT_THAT(array_of(outputs[0], DType::F32).reals(), testing::Each(2 * value));
    }
  };
  const std::jthread other(work, 5);
  work(7);
}

TEST_F(Call, CreateSaysWhyItFailed) {
  const Library library(path("net.so"), -1);
  EXPECT_FALSE(library.has_context());
  EXPECT_THAT(library.error(), HasSubstr("thread count"));
}

#ifdef __x86_64__
TEST_F(Call, CreateFailsOnAProcessorThatLacksAFeature) {
  // No processor has both.
  ASSERT_THAT(shell("tilewright compile model.onnx -o odd --target 'llvm -mattr=+xop,+avx512f'"),
              succeeds());
  const Library library(path("odd.so"));
  EXPECT_FALSE(library.has_context());
  EXPECT_THAT(library.error(), HasSubstr("which this processor lacks"));
}
#endif

}  // namespace
}  // namespace tilewright
