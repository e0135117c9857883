// Schedules in kernel files: the kernels that they make, their refusals, and pasting them back.

#include <gmock/gmock.h>

#include "codegen/llvm/targets.h"
#include "driver/compile/plan_model.h"
#include "driver/tilewright.h"
#include "frontends/npy.h"
#include "tests/driver/scratch_folder.h"

namespace tilewright {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

constexpr const char* kChain = R"(input x: f32[8, 8]
let a[i: 8, j: 8] = exp(x[i, j])
let b[i: 8, j: 8] = a[i, j] + 1
let c[i: 8, j: 8] = b[i, j] * b[i, j]
output y[i: 8, j: 8] = c[i, j] + sum[k: 8](x[i, k])
)";

constexpr const char* kConvolutions = R"(input x: f32[1, 16, 12, 12]
const w = load("w.npy")
const scale = load("scale.npy")
let first = conv2d(x, w, pads=[1, 1, 1, 1])
let scaled[n: 1, c: 16, h: 12, v: 12] = first[n, c, h, v] * scale[c]
let shifted[n: 1, c: 16, h: 12, v: 12] = scaled[n, c, h, v] + 1
let second = relu(conv2d(shifted, w, pads=[1, 1, 1, 1]))
let third = relu(conv2d(second, w, pads=[1, 1, 1, 1]))
output y = conv2d(third, w)
)";

class UserSchedules : public testing::Test {
 protected:
  UserSchedules() {
    folder.write("w.npy", encode_npy(random_array(DType::F32, {16, 16, 3, 3}, 1)));
    folder.write("scale.npy", encode_npy(random_array(DType::F32, {16}, 2)));
  }

  [[nodiscard]] ModelOptions file(const std::string& text) const {
    folder.write("k.te", text);
    return {.model = folder.path("k.te"), .threads = 2};
  }

  /// The computed stages of each kernel, as "a b".
  [[nodiscard]] std::vector<std::string> kernels(const std::string& text) const {
    const ModelPlan plan = plan_model(file(text), resolve_target("host", 2));
    return map_each(plan.kernels, [](const Kernel& kernel) {
      std::vector<std::string> names;
      for (const Stage& stage : kernel.program.stages) {
        if (stage.is_computed()) names.push_back(stage.name());
      }
      return join(names, " ");
    });
  }

  [[nodiscard]] std::string refusal(const std::string& text) const {
    try {
      return "accepted: " + join(kernels(text));
    } catch (const UserError& error) {
      return error.what();
    }
  }

  void expect_paste_changes_nothing(const std::string& text, const std::string& database = "") {
    ModelOptions options = file(text);
    options.lists_schedules = true;
    options.database = database;
    const BuildSummary before = compile_model(options, folder.path("before/net")).build;
    const std::string schedules = folder.read("before/net.schedule");
    SCOPED_TRACE(schedules);
    folder.write("k.te", text + schedules);
    options.database.clear();
    EXPECT_EQ(compile_model(options, folder.path("after/net")).build.user_kernels, before.kernels);
    for (const std::string name : {"net.a", "net.so", "net.h", "net.schedule"}) {
      // Of several variants, the blocks are those for the estimates.
      const bool is_code = name == "net.a" || name == "net.so";
      if (is_code && before.variants > before.distinct_kernels) continue;
      EXPECT_TRUE(folder.read("before/" + name) == folder.read("after/" + name)) << name;
    }
  }

  ScratchFolder folder;
  std::string chain = kChain;
  std::string convolutions = kConvolutions;
};

TEST_F(UserSchedules, ClaimWhatTheyChangeAndWhatLiesBetween) {
  EXPECT_THAT(kernels(chain + "schedule y {\n}"), ElementsAre("a b c", "y_sum y"));
  EXPECT_THAT(kernels(chain + "schedule y {\n inline(b)\n}"), ElementsAre("a", "b c y_sum y"));
  EXPECT_THAT(kernels(chain + "schedule y {\n cache_read(c, y) -> d\n inline(d)\n}"),
              ElementsAre("a b c", "y_sum y"));
  EXPECT_THAT(kernels(chain + "schedule y_sum {\n}"), ElementsAre("y_sum", "a b c y"));
  EXPECT_THAT(kernels(chain + "schedule b {\n}"), ElementsAre("a", "b", "c y_sum y"));
}

TEST_F(UserSchedules, ShowTheStepThatIsRefused) {
  const std::string place = folder.path("k.te").string() + ":8:3: ";
  EXPECT_THAT(refusal(chain + "schedule y {\n  parallel(y.j)\n  vectorize(y.i)\n}"),
              AllOf(testing::StartsWith(place + "vectorize(y.i): j lies inside it; reorder"),
                    testing::ContainsRegex("vectorize\\(y.i\\)\n[ |]+\\^")));
  EXPECT_THAT(refusal(chain + "schedule c {\n  layout(c, 1, 0)\n  unroll(c.k)\n}"),
              HasSubstr(place + "unroll(c.k): c has no loop 'k'"));
}

TEST_F(UserSchedules, RefuseKernelsThatCannotBe) {
  const std::string inlines_b = "schedule y {\n inline(b)\n}\n";
  EXPECT_THAT(refusal(chain + "output z = relu(b)\n" + inlines_b), HasSubstr("but z reads it too"));
  EXPECT_THAT(refusal(chain + "schedule c {\n}\n" + inlines_b),
              HasSubstr("c already belongs to the schedule of c at "));
  EXPECT_THAT(refusal(chain + "schedule y {\n unroll(y_sun.k)\n}"),
              HasSubstr("did you mean 'y_sum'?"));
  EXPECT_THAT(refusal(chain + "schedule b {\n unroll(c.i)\n}"),
              HasSubstr("b is not computed from c"));
  EXPECT_THAT(refusal(chain + "schedule y {\n unroll(x.i)\n}"),
              HasSubstr("x is given, not computed"));
  EXPECT_THAT(refusal(chain + "schedule y {\n layout(y, 1, 0)\n}"),
              HasSubstr("the caller fixes the layout"));
  EXPECT_THAT(refusal(chain + "schedule c {\n layout(c, 0)\n}"), HasSubstr("c has rank 2"));
  EXPECT_THAT(refusal("input x: f32[4]\nlet r[i: 4] = f32(i)\noutput y[i: 4] = x[i] + r[i]\n"
                      "schedule y {\n inline(r)\n}"),
              HasSubstr("r was folded away at compile time"));
  EXPECT_THAT(
      refusal(
          "input x: f32[4]\noutput a = relu(x)\noutput y = relu(a)\nschedule y {\n inline(a)\n}"),
      HasSubstr("it is also an output"));
}

TEST_F(UserSchedules, KeepTheirStagesThroughTheGraphPasses) {
  EXPECT_THAT(join(kernels(convolutions)), AllOf(Not(HasSubstr("scaled")), HasSubstr("y y_copy")));
  const std::string text =
      convolutions + "schedule shifted {\n inline(scaled)\n parallel(first.h)\n}\n" +
      "schedule y {\n parallel(y.h)\n}\nschedule second {\n layout(second, 0, 2, 3, 1)\n}\n";
  EXPECT_THAT(join(kernels(text)),
              AllOf(HasSubstr("first scaled shifted"), Not(HasSubstr("y_copy"))));

  const Pipeline pipeline = Pipeline::load(folder.path("k.te"));
  const Array x = random_array(DType::F32, {1, 16, 12, 12}, 3);
  const Executable plain = pipeline.jit({.optimize = false});
  EXPECT_THAT(plain.summary().warnings, ElementsAre(HasSubstr("the user schedules are ignored")));
  EXPECT_THAT(pipeline.jit().run({x})[0].reals(),
              testing::Pointwise(testing::DoubleNear(0.05), plain.run({x})[0].reals()));
}

TEST_F(UserSchedules, BeatRecordsAndAreLeftAloneByTheTuner) {
  const std::string identical =
      "input a: f32[64]\ninput b: f32[64]\noutput p = relu(a)\noutput q = relu(b)\n";
  ModelOptions options = file(identical + "schedule q {\n unroll(q.i)\n}");
  options.database = folder.path("records.jsonl");
  const TuneResult tuned = tune_model(options, 0.05);
  EXPECT_EQ(tuned.totals.tuned.at(1).trials, 0);
  EXPECT_THAT(report(tuned), HasSubstr("Skipped: 1 kernel with a user schedule"));
  EXPECT_THAT(folder.read("records.jsonl"), Not(IsEmpty()));

  options.lists_schedules = true;
  EXPECT_THAT(report(compile_model(options, folder.path("net"))),
              HasSubstr("2 (2 distinct); 1 with a user schedule\n"));
  EXPECT_THAT(folder.read("net.schedule"), HasSubstr("schedule q {\n  unroll(q.i)\n}"));
}

TEST_F(UserSchedules, OfScattersRecurrencesAndStencilsPasteBack) {
  expect_paste_changes_nothing(
      "input x: u8[200000]\noutput h[b: 256] = i32(0)\nupdate[i] h[x[i]] += 1\n");
  expect_paste_changes_nothing(
      "input x: f32[99, 40]\noutput h[t, d] = x[t, d] + select(t > 0, h[t - 1, d], 0)\n");
  expect_paste_changes_nothing(
      "input p: u8[64, 99]\noutput y[i, j: 99] = sum[s: 3](i32(p[i, min(j + s, 98)]))\n");
}

TEST_F(UserSchedules, PastedBackGiveTheSameLibrary) {
  expect_paste_changes_nothing(chain);
  expect_paste_changes_nothing(convolutions);
  expect_paste_changes_nothing(convolutions + "output z = sigmoid(y)\noutput same = x\n");
  for (const char* weights : {"w", "-w"}) {  // With duplicates, and with siblings and a view.
    expect_paste_changes_nothing(fmt::format(
        "input x: f32[1, 16, 12, 12]\nconst w = load(\"w.npy\")\n"
        "let a = conv2d(relu(conv2d(x, w)), w)\nlet b = conv2d(relu(conv2d(x, {})), w)\n"
        "output y = max_pool2d(concat(a, b, axis=1), kernel_shape=[2, 2])\n",
        weights));
  }
  expect_paste_changes_nothing(
      "input x: f32[N, 40]\ninput w: f32[40, 40]\n"
      "output y = softmax(matmul(matmul(x, w), w))\n");
  expect_paste_changes_nothing(
      "input x: f32[1000000]\ninput s: f32[]\nlet t[] = exp(s[]) * exp(s[])\n"
      "output y[] = sum[k: 1000000](x[k] * t[]) + t[]\n");
}

TEST_F(UserSchedules, PastedFromRecordsGiveTheSameLibrary) {
  ModelOptions options = file(convolutions);
  options.database = folder.path("records.jsonl");
  tune_model(options, 1);
  expect_paste_changes_nothing(convolutions, options.database);
}

}  // namespace
}  // namespace tilewright
