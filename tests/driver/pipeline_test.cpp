// The C++ interface, as its user sees it.

#include <gmock/gmock.h>
#include <pthread.h>

#include <filesystem>

#include "driver/tilewright.h"
#include "tests/driver/scratch_folder.h"

namespace tilewright {
namespace {

using testing::AllOf;
using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::Pointwise;

auto refuses(const std::string& text) { return testing::ThrowsMessage<UserError>(HasSubstr(text)); }

class Pipelines : public testing::Test {
 protected:
  Var n = Var::size("n");
  Var i{"i", n};
  Tensor x = placeholder("x", DType::F32, {n});
  Tensor y = compute("y", {i}, x(i) * 2);
  Pipeline doubling{{x}, {y}};
  std::vector<float> three = {1, 2, 3};
};

TEST_F(Pipelines, TakeTheirSizesFromEachCall) {
  const Executable twice = doubling.jit();
  EXPECT_THAT(twice.run({{three, {3}}})[0].reals(), ElementsAre(2, 4, 6));
  EXPECT_THAT(twice.run({Array(DType::F32, {0})})[0].dims(), ElementsAre(0));
  std::vector<float> result = {0, 0, 9};
  twice.run({{three.data(), {2}}}, {{result.data(), {2}}});
  EXPECT_THAT(result, ElementsAre(2, 4, 9));
}

TEST_F(Pipelines, NameTheArgumentThatIsWrong) {
  const Executable twice = doubling.jit();
  Array two(DType::F32, {2});
  EXPECT_THAT([&] { return twice.run({}); }, refuses("0 inputs, but the pipeline has 1; pass 'x'"));
  EXPECT_THAT([&] { return twice.run({Array(DType::F64, {2})}); },
              refuses("'x' has the type float64"));
  EXPECT_THAT(([&] { twice.run({{three, {3}}}, {two}); }), refuses("'y' has the shape [2]"));
  EXPECT_THAT([&] { twice.run({two}, {two}); }, refuses("overlap"));
  EXPECT_THAT(([&] { return twice.run({{three, {4}}}); }), refuses("needs 4 elements"));
  EXPECT_THAT(([&] { return twice.run({{three.data(), {-1}}}); }), refuses("-1"));
  EXPECT_THAT(twice.run({two})[0].reals(), ElementsAre(0, 0));
}

TEST_F(Pipelines, RefuseInputsThatDoNotFitTheOutputs) {
  const auto defining = [](const std::vector<Tensor>& inputs, const std::vector<Tensor>& outputs) {
    return [=] { return Pipeline(inputs, outputs); };
  };
  const Tensor other = placeholder("z", DType::F32, {Var::size("n")});
  const Var j("j", Var::size("m"));
  EXPECT_THAT(defining({}, {y}), refuses("the placeholder 'x', which is not among the inputs"));
  EXPECT_THAT(defining({x, y}, {y}), refuses("'y' is listed as an input"));
  EXPECT_THAT(defining({x, x}, {y}), refuses("two inputs are called 'x'"));
  EXPECT_THAT(defining({x}, {}), refuses("no outputs"));
  EXPECT_THAT(defining({x, other}, {y}), refuses("two different sizes are called 'n'"));
  EXPECT_THAT(defining({}, {compute("ones", {j}, 1.0)}), refuses("no input gives the size 'm'"));
  EXPECT_THAT([&] { doubling.schedule(other); }, refuses("'z' is not part of this pipeline"));
}

TEST_F(Pipelines, ReturnAnInputOrOneTensorTwice) {
  const std::vector<Array> found = Pipeline({x}, {y, x, y}).jit().run({{three, {3}}});
  EXPECT_THAT(found[0].reals(), ElementsAre(2, 4, 6));
  EXPECT_THAT(found[1].reals(), ElementsAre(1, 2, 3));
  EXPECT_THAT(found[2].reals(), ElementsAre(2, 4, 6));
}

TEST_F(Pipelines, ShowTheStepThatIsRefusedAndKeepCopiesApart) {
  Pipeline copy = doubling;
  copy.schedule(y).vectorize("i");
  EXPECT_THAT([&] { return copy.jit(); },
              refuses("the schedule of 'y': vectorize(y.i): extent n is not constant; split i"));
  EXPECT_EQ(doubling.jit().summary().user_kernels, 0);
  EXPECT_THAT([&] { doubling.add_schedules("schedule y {\n"); }, refuses("is never closed"));
  EXPECT_THAT([&] { doubling.add_schedules("parallel(y.i)"); },
              refuses("schedule, but found 'parallel'"));
}

TEST_F(Pipelines, TellTensorsOfOneNameApart) {
  const Tensor first = ops::relu(x);
  const Tensor second = ops::relu(first);
  Pipeline pipeline({x}, {second});
  pipeline.schedule(second).parallel("i").stage(first).compute_inline();
  EXPECT_THAT(pipeline.schedule_text(),
              AllOf(HasSubstr("parallel(relu_2.i)"), HasSubstr("inline(relu)")));
}

TEST(Pipeline, TypedStepsAreTheStepsOfTheTextForm) {
  const Tensor a = placeholder("a", DType::F32, {8, 12});
  const Tensor w = constant_tensor("w", random_array(DType::F32, {12, 16}, 1));
  const Var i("i", 8);
  const Var j("j", 16);
  const Var k("k", 12);
  const Tensor y = compute("y", {i, j}, max(sum({k}, a(i, k) * w(k, j)), 0));
  Pipeline pipeline({a}, {y});
  const Array input = random_array(DType::F32, {8, 12}, 2);
  const Array expected = pipeline.jit().run({input})[0];

  pipeline.schedule(y)
      .cache_write("local")
      .split("j", 8, "jo", "ji")
      .fuse({"i", "jo"}, "t")
      .vectorize("ji")
      .stage("y_sum")
      .cache_read(a, "row")
      .unroll("k")
      .prefetch(w, "i")
      .stage(w)
      .layout("1/8, 0, 1%8");
  EXPECT_THAT(pipeline.schedule_text(), HasSubstr("  cache_write(y) -> local\n"
                                                  "  split(y.j, 8) -> jo, ji\n"
                                                  "  fuse(y, i, jo) -> t\n"
                                                  "  vectorize(y.ji)\n"
                                                  "  cache_read(a, y_sum) -> row\n"
                                                  "  unroll(y_sum.k)\n"
                                                  "  prefetch(w, y_sum.i)\n"
                                                  "  layout(w, 1/8, 0, 1%8)\n"));
  EXPECT_THAT(pipeline.jit().run({input})[0].reals(),
              Pointwise(DoubleNear(1e-5), expected.reals()));
}

TEST_F(Pipelines, TuneWriteALibraryAndTakeTheirScheduleBack) {
  const ScratchFolder folder;
  const PipelineOptions options{.database = folder.path("records.jsonl")};
  EXPECT_GE(doubling.tune(0.05, options).totals.trials, 1);
  EXPECT_EQ(doubling.write_library(folder.path("a/net"), options).build.kernels_without_record, 0);
  const std::string tuned = doubling.schedule_text(options);
  doubling.add_schedules(tuned);
  EXPECT_EQ(doubling.write_library(folder.path("b/net")).build.user_kernels, 1);
  EXPECT_EQ(doubling.schedule_text(), tuned);
  EXPECT_THAT(doubling.loops({.optimize = false}),
              AllOf(HasSubstr("for i in n:"), Not(HasSubstr("vectorized"))));
}

void run_on_small_stack(std::function<void()> job) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, size_t{64} << 10U);
  const auto start = [](void* work) -> void* {
    (*static_cast<std::function<void()>*>(work))();
    return nullptr;
  };
  pthread_t thread = {};
  ASSERT_EQ(pthread_create(&thread, &attributes, start, &job), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

TEST_F(Pipelines, NeedLittleOfTheCallersStack) {
  run_on_small_stack([&] {
    Expr deep = x(i);
    for (int step = 0; step < 1500; ++step) deep = deep + x(i);
    const Var k("k", 2);
    const Tensor many = compute("many", {i}, sum({k}, select(x(i) > 1, deep, 0)));
    EXPECT_THAT(Pipeline({x}, {many}).jit().run({{three, {3}}})[0].reals(),
                ElementsAre(0, 2 * 2 * 1501, 2 * 3 * 1501));

    Tensor chain = x;
    for (int step = 0; step < 3000; ++step) chain = compute("link", {i}, chain(i) + 1);
    EXPECT_EQ(chain.shape(), x.shape());  // What counts is that it is freed without a crash.
  });
}

}  // namespace
}  // namespace tilewright
