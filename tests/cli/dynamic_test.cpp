// What the commands and a library make of a model whose output's shape data decides.

#include "ir/support.h"
#include "tests/cli/library.h"
#include "tests/cli/sandbox.h"

namespace tilewright {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class RunTimeSlice : public Sandbox {
 protected:
  void SetUp() override {
    write("model.te",
          "input x: f32[N, 2]\n"
          "input begin: i32[1]\n"
          "input step: i64[1]\n"
          "let rows = strided_slice(x, begin, [N], step)\n"
          "output y = relu(rows)\n"
          "output total = reduce_sum(rows, axes=[0], keepdims=false)\n");
  }

  static std::vector<Array> inputs(int64_t begin, int64_t step) {
    return {Array::of_reals(DType::F32, {3, 2}, {1, 2, 3, -4, 5, 6}),
            Array::of_integers(DType::I32, {1}, {begin}),
            Array::of_integers(DType::I64, {1}, {step})};
  }
};

TEST_F(RunTimeSlice, HasNullInItsSignatureAndNoTypedEntry) {
  ASSERT_THAT(shell("tilewright compile model.te -o net"), succeeds());
  EXPECT_THAT(Library(path("net.so")).signature(),
              HasSubstr(R"({"name":"y","dtype":"float32","shape":[null,2]})"));
  EXPECT_THAT(read("net.h"), Not(HasSubstr("net_run")));
  EXPECT_THAT(read("net.so"), Not(HasSubstr("net_run")));
}

TEST_F(RunTimeSlice, KeepsTheTypedEntryIfOnlyAnIntermediateSizeIsOpen) {
  write("main.c", R"(
    #include "net.h"
    int main(void) {
      const float x[] = {1, 2, 3, 4, 5, 6};
      const int32_t begin = 1;
      const int64_t step = 1;
      float total[2];
      net_context *context = net_create(1);
      return net_run(context, x, &begin, &step, total, 3) || total[0] != 8 || total[1] != 10;
    })");
  EXPECT_THAT(shell("tilewright compile model.te --output total -o net && "
                    "cc main.c net.a -fopenmp -lm && ./a.out"),
              succeeds());
}

TEST_F(RunTimeSlice, NamesTheNodeOfAZeroStepAndStaysUsable) {
  ASSERT_THAT(shell("tilewright compile model.te -o net"), succeeds());
  Library library(path("net.so"));
  std::vector<DLTensor> outputs(2);
  EXPECT_THAT(library.call(map_each(inputs(0, 0), tensor_of), outputs),
              HasSubstr("model.te:4: node 'rows' (strided_slice): the step on axis 0 is 0"));
  ASSERT_EQ(library.call(map_each(inputs(0, 2), tensor_of), outputs), "");
  EXPECT_THAT(array_of(outputs[0], DType::F32).reals(), ElementsAre(1, 2, 5, 6));
  ASSERT_EQ(library.call(map_each(inputs(9, 1), tensor_of), outputs), "");
  EXPECT_THAT(array_of(outputs[0], DType::F32).dims(), ElementsAre(0, 2));
  EXPECT_THAT(array_of(outputs[1], DType::F32).reals(), ElementsAre(0, 0));
}

TEST_F(RunTimeSlice, CanBeTimedAndTuned) {
  EXPECT_THAT(shell("tilewright bench model.te"), succeeds());
  EXPECT_THAT(shell("tilewright tune model.te --db records --time 1s"), succeeds());
}

}  // namespace
}  // namespace tilewright
