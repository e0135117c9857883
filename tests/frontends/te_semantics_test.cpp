// What kernel files compute, by the reference interpreter.
#include <gmock/gmock.h>

#include <cmath>
#include <limits>

#include "frontends/te/importer.h"
#include "frontends/te/library.h"
#include "ir/printer.h"
#include "te/interpreter.h"

namespace tilewright {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::NanSensitiveDoubleNear;
using testing::Pointwise;
using testing::ThrowsMessage;

Model model_of(const std::string& text, const ImportOptions& options = {}) {
  return te::import_model(te::Source("some folder/k.te", text), options);
}

Array row(const std::vector<double>& values, DType type = DType::F32) {
  return Array::of_reals(type, {std::ssize(values)}, values);
}

Array run(const std::string& text, const std::vector<Array>& inputs = {}) {
  return interpret(model_of(text).program, inputs).at(0);
}

struct Example {
  std::string definition;
  std::string type;
  std::vector<double> values;
};

void check(const std::vector<Example>& examples) {
  const std::string prelude =
      "input x: f32[N]\n"
      "const m = [[1.0, 2, 3], [4, 5, 6]]\n"
      "const n = i32([7, -7, 0])\n";
  for (const auto& [definition, type, values] : examples) {
    SCOPED_TRACE(definition);
    const Array y = run(fmt::format("{}output y{}", prelude, definition), {row({3, -1, 4, -1})});
    EXPECT_EQ(describe_type(y.type(), y.shape()), type);
    EXPECT_THAT(y.reals(), Pointwise(NanSensitiveDoubleNear(1e-5), values));
  }
}

TEST(KernelFile, AnAxisMayShareItsNameWithATensor) {
  check({
      {"[n: 3] = n[2 - n] + i32(n)", "i32[3]", {0, -6, 9}},
      {"[y: 2] = sum[m: 3](m[y, m]) + m[0, 0]", "f32[2]", {7, 16}},
  });
}

TEST(KernelFile, AnOperandThatOnnxTakesAsAnInputMayBeNamed) {
  check({{" = cum_sum(m, axis=1)", "f32[2, 3]", {1, 3, 6, 4, 9, 15}}});
}

TEST(KernelFile, OperatorsBindAsInC) {
  check({
      {" = 2 + 3 * 4 - -1", "i64[]", {15}},
      {" = 20 - 5 - 3 + 64 // 4 // 2", "i64[]", {20}},
      {" = -7 // 2 * 10 + -7 % 2", "i64[]", {-39}},
      {" = true || false && 1 + 1 < 2", "bool[]", {1}},
      {" = !(2 >= 3) && 2 != 3 && 3 > 2 && 2 <= 2", "bool[]", {1}},
  });
}

TEST(KernelFile, DivisionRoundsDownAndNeverTraps) {
  check({
      {"[i: 3] = n[i] // 2", "i32[3]", {3, -4, 0}},
      {"[i: 3] = n[i] % -2", "i32[3]", {-1, -1, 0}},
      {"[i: 3] = 15 // n[i]", "i32[3]", {2, -3, 0}},
      {"[i: N] = x[i] // 2", "f32[4]", {1, -1, 2, -1}},
      {"[i: N] = x[i] % -2.5", "f32[4]", {-2, -1, -1, -1}},
      {" = f64(1.0) // 0.1", "f64[]", {9}},
  });
}

TEST(KernelFile, LiteralsTakeTheTypeOfTheOtherOperand) {
  check({
      {"[i: 1] = u8(n[i]) * 40", "u8[1]", {24}},
      {"[i: 1] = f16(x[i]) / 2", "f16[1]", {1.5}},
      {"[i: 2] = select(i == 0, 1, x[i])", "f32[2]", {1, -1}},
      {" = i32(-2.9)", "i32[]", {-2}},
      {" = m * [1, 0, 2]", "f32[2, 3]", {1, 0, 6, 4, 0, 12}},
      {"[i: 2] = max(-inf, x[i], 0)", "f32[2]", {3, 0}},
  });
  EXPECT_EQ(run("output y = f64(0) + 1.0 / 3").at(0).real(), 1.0 / 3);
  EXPECT_EQ(run("output y = -9223372036854775808").at(0).integer(),
            std::numeric_limits<int64_t>::min());
  EXPECT_EQ(run("output y = 18446744073709551615").at(0).bits(), ~uint64_t{0});
}

TEST(KernelFile, ReductionsStandAnywhere) {
  check({
      {" = sum[i: N](x[i]) / f32(N)", "f32[]", {1.25}},
      {"[i: 2] = 1 + prod[j: 3](m[i, j])", "f32[2]", {7, 121}},
      {"[] = min[j: 3](max[i: 2](m[i, j]))", "f32[]", {4}},
      {" = argmin[i: N](x[i])", "i64[]", {1}},
      {" = argmax[i: 2, j: 3](m[i, j])", "i64[]", {5}},
      {" = x[argmax[i: N](x[i])]", "f32[]", {4}},
      {"[i: N] = sum[j: N](select(j <= i, x[j], 0))", "f32[4]", {3, 2, 6, 5}},
      {" = x - max[i: N](x[i])", "f32[4]", {-1, -5, 0, -5}},
      {" = sum[i: 0](x[i])", "f32[]", {0}},
  });
}

TEST(KernelFile, SizesAreExpressions) {
  check({
      {"[i: N - 2] = x[i + 2] - x[i]", "f32[2]", {1, 0}},
      {"[i: (N + 1) // 2] = x[2 * i]", "f32[2]", {3, 4}},
      {"[i: min(N, 3)] = N - i", "i64[3]", {4, 3, 2}},
  });
  const std::string text = "const K = 2\ninput x: f32[K + 1]\nconst h = 0.5\noutput y = x[K] * h";
  EXPECT_THAT(run(text, {row({1, 2, 3})}).reals(), ElementsAre(1.5));
}

TEST(KernelFile, ConditionsGuardReads) {
  check({
      {"[i: N] = select(i > 0, x[i - 1], 9)", "f32[4]", {9, 3, -1, 4}},
      {"[i: 3] = i > 0 && m[0, i - 1] > 1", "bool[3]", {0, 0, 1}},
      {"[i: 3] = i == 2 || m[0, i + 1] > 2", "bool[3]", {0, 1, 1}},
      {"[i: 3] = i > 0 && sum[k: 2](m[k, i - 1]) > 5", "bool[3]", {0, 0, 1}},
      {"[i: 3] = select(n[i] == 0, x[n[i]], 8)", "f32[3]", {8, 8, 3}},
  });
}

TEST(KernelFile, AnyIntegerTypeIndexesAndIsCheckedAtRunTime) {
  for (const std::string type : {"i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64"}) {
    const std::string text =
        "input x: f32[3]\ninput at: " + type + "[2]\noutput y[i: 2] = x[at[i]]";
    const auto pick = [&](double last) {
      return run(text, {row({5, 6, 7}), row({2, last}, *parse_dtype(type))}).reals();
    };
    EXPECT_THAT(pick(0), ElementsAre(7, 5));
    EXPECT_THAT([&] { pick(3); }, ThrowsMessage<UserError>(testing::StartsWith(
                                      "k.te:3: node 'y' (expression): an index into 'x'")));
  }
}

TEST(KernelFile, CallsTheOperatorLibrary) {
  check({
      {" = relu(x) + x * 2", "f32[4]", {9, -2, 12, -2}},
      {" = leaky_relu(x, alpha=2)", "f32[4]", {3, -2, 4, -2}},
      {" = clip(x, max=3.5)", "f32[4]", {3, -1, 3.5, -1}},
      {"[i: 2] = clip(relu(x[i]), 1, 2)", "f32[2]", {2, 1}},
      {" = select(x > 0, x, 0)", "f32[4]", {3, 0, 4, 0}},
      {" = matmul(m, transpose(m))", "f32[2, 2]", {14, 32, 32, 77}},
      {" = reshape(x, [N // 2, -1])", "f32[2, 2]", {3, -1, 4, -1}},
      {" = reshape(flatten(m, axis=0), shape(m))", "f32[2, 3]", {1, 2, 3, 4, 5, 6}},
      {" = reduce_sum(m, axes=[1], keepdims=false)", "f32[2]", {6, 15}},
      {" = pad(n, pads=[1, 0], constant_value=9)", "i32[4]", {9, 7, -7, 0}},
      {" = pad(n, [0, 1], mode=\"edge\")", "i32[4]", {7, -7, 0, 0}},
      {" = take(m, [-1, 0], axis=1)", "f32[2, 2]", {3, 1, 6, 4}},
      {" = take(m, 1)", "f32[3]", {4, 5, 6}},
      {" = cast(n, to=f64)", "f64[3]", {7, -7, 0}},
      {" = conv1d([[[1, 2, 3]]], f32([[[1, 10]]]), pads=[1, 0])", "f32[1, 1, 3]", {10, 21, 32}},
      {", rest = split(m, [1, 2], axis=1)", "f32[2, 1]", {1, 4}},
      {" = identity(x)", "f32[4]", {3, -1, 4, -1}},
  });
}

TEST(KernelFile, StridedSliceFollowsNumPy) {
  check({
      {" = strided_slice(m, [0, -1], [9, -9], [1, -2])", "f32[2, 2]", {3, 1, 6, 4}},
      {" = strided_slice(m, [1], [2])", "f32[1, 3]", {4, 5, 6}},
      {" = strided_slice(x, [1], [N - 1], u8([1]))", "f32[2]", {-1, 4}},
      {" = strided_slice(x, [9223372036854775807], [-9223372036854775808], [-3])",
       "f32[2]",
       {-1, 3}},
      {" = strided_slice(n, [-4], [-9], [-1])", "i32[0]", {}},  // ONNX would give n[0].
      {" = strided_slice(x, [-5], [-9], [-1])", "f32[0]", {}},
  });
}

TEST(KernelFile, HasTheMathFunctions) {
  const std::map<std::string, double> values = {
      {"exp(v)", std::exp(0.5)},   {"log(v)", std::log(0.5)},     {"sqrt(v)", std::sqrt(0.5)},
      {"tanh(v)", std::tanh(0.5)}, {"erf(v)", std::erf(0.5)},     {"sigmoid(v)", 0.6224593},
      {"pow(v, 3)", 0.125},        {"expm1(v)", std::expm1(0.5)}, {"log1p(v)", std::log1p(0.5)},
      {"sin(v)", std::sin(0.5)},   {"tan(v)", std::tan(0.5)},     {"fma(v, 4, abs(-v))", 2.5}};
  for (const auto& [call, value] : values) {
    const Array v = Array::of_reals(DType::F32, {}, {0.5});
    EXPECT_THAT(run("input v: f32\noutput y[] = " + call, {v}).at(0).real(),
                DoubleNear(value, 1e-6))
        << call;
  }
}

TEST(KernelFile, FlagsFixSizesAndChooseOutputs) {
  const std::string text = "input x: f32[N, M]\nlet t[j: M] = x[0, j]\noutput y = x + t";
  const Model model =
      model_of(text, {.dims = {{"N", 3}}, .samples = {{"M", {7}}}, .outputs = {"t", "y"}});
  EXPECT_EQ(model.outputs.at(0).name, "t");
  const Shape shape = model.outputs.at(1).tensor.shape();
  EXPECT_EQ(to_string(shape), "[3, M]");
  EXPECT_EQ(estimate(shape[1]), 7);
  EXPECT_EQ(model_of(text, {.shapes = {{"x", {2, 5}}}}).outputs.at(0).tensor.shape(),
            (Shape{2, 5}));
  EXPECT_THAT([&] { model_of(text, {.outputs = {"tt"}}); },
              ThrowsMessage<UserError>(HasSubstr("did you mean 't'?")));
}

TEST(KernelFile, StagesHavePredictableNames) {
  const Model model = model_of(R"(
input x: f32[1, 2, 5]
input w: f32[2, 2, 3]
let c = relu(conv1d(x, w, pads=[1, 1]))
let y[at: 5] = sum[k: 2](c[0, k, at]) / sum[k: 2](x[0, k, at])
output y_sum = y
)");
  EXPECT_THAT(map_each(model.program.stages, std::mem_fn(&Stage::name)),
              ElementsAre("x", "w", "c_padded", "c_conv", "c", "y_sum_2", "y_sum_3", "y", "y_sum"));
  EXPECT_EQ(model.program.stages.at(7).axes().at(0).name(), "at");
}

TEST(KernelFile, CarriesSchedulesWithTheirPlaces) {
  const std::string text = R"(input x: f32[8]
let t = exp(x)
output y[i: 8] = t[i] + 1
schedule y {  # Lanes.
  split(y.i,  # A comment with a } in it.
        4) -> io, ii

  vectorize(y.ii) }
)";
  const Model model = model_of(text);
  const UserSchedule& schedule = model.schedules.at(0);
  EXPECT_EQ(schedule.result, "y");
  EXPECT_EQ(schedule.place.position, "some folder/k.te:4:10");
  EXPECT_THAT(map_each(schedule.steps, [](const Step& step) { return to_string(step); }),
              ElementsAre("split(y.i, 4) -> io, ii", "vectorize(y.ii)"));
  EXPECT_EQ(schedule.step_places.at(1).position, "some folder/k.te:8:3");
  EXPECT_TRUE(model_of(text, {.outputs = {"t"}}).schedules.empty());
}

TEST(KernelFile, ReadsTextAsEditorsSaveIt) {
  for (const std::string text : {
           "\xef\xbb\xbflet a = 2\r\noutput y = (a +\r\n 1)\r\n",
           "let a = 2 # one\routput y = a + 1\r",
           "\n\tlet\ta = 2  # 大小, Größe\n\n  output y = a + 1",
           "let a = 2 # Latin-1: \xe9\noutput y = max(\n  a,  # a\n  3,\n)\n# end",
       }) {
    EXPECT_THAT(run(text).reals(), ElementsAre(3)) << text;
  }
}

TEST(KernelFile, LoadsWeightsFromItsOwnFolder) {
  const ModelSummary summary =
      summarize_model(TILEWRIGHT_SOURCE_DIR "/tests/data/fuzz/te/layers.te");
  EXPECT_EQ(summary.weight_bytes, 2 * 3 * 3 * 4);
  EXPECT_EQ(summary.outputs.at(0).type, "f32[N, N]");
  EXPECT_EQ(summary.operator_counts.at("conv2d"), 1);
}

TEST(TeOperators, TakeInputsByNameInEitherCase) {
  check({{" = top_k(x, k=2)", "f32[2]", {4, 3}},
         {" = top_k(x, K=[2])", "f32[2]", {4, 3}},
         {" = top_k(x, 1)", "f32[1]", {4}},
         {" = prelu(x, slope=2)", "f32[4]", {3, -2, 4, -2}},
         {" = range(start=1, limit=6, delta=2)", "i64[3]", {1, 3, 5}}});
  EXPECT_THAT([] { run("output y = top_k([1.0, 2], k=1, K=1)"); },
              ThrowsMessage<UserError>(HasSubstr("is operand 2 already")));
}

TEST(TeOperators, NeverSpeakOfOpsets) {
  for (const auto& [name, op] : te::all_operators()) {
    for (const char* operands : {"x", "x, x", "x, x, x, x, x, x, x, x, x, x", "x, odd=1"}) {
      try {
        model_of(fmt::format("input x: f32[1, 2, 4, 4]\noutput y = {}({})", name, operands));
      } catch (const UserError& error) {
        EXPECT_THAT(error.what(), testing::Not(HasSubstr("opset")));
      }
    }
  }
}

TEST(KernelFile, BitOperatorsBindAsInPython) {
  check({
      {" = 1 | 6 ^ 3 & 0xe << 1 >> 1", "i64[]", {5}},
      {" = 1 + 1 << 2 == 8", "bool[]", {1}},
      {" = 0x1e+1", "i64[]", {31}},
      {" = n >> 1", "i32[3]", {3, -4, 0}},
      {" = u8(n) >> 1", "u8[3]", {3, 124, 0}},
      {" = u32(n) & ~0xf0 & (1 << 9) - 1", "u32[3]", {7, 265, 0}},
      {" = n & 0xfffffffe", "i32[3]", {6, -8, 0}},
      {"[i: 3] = i8(1) << i * 4 - 1", "i8[3]", {0, 8, -128}},
      {" = popcount(i16(n))", "i32[3]", {3, 14, 0}},
      {" = (n > 0) ^ ~(n < 0)", "bool[3]", {0, 0, 1}},
  });
}

TEST(KernelFile, HasFurtherFunctionsAndReducers) {
  check({
      {" = rsqrt(4) + exp2(3) + log2(32) + atan2(1, -1) / pi", "f32[]", {14.25}},
      {" = u8_sat(n * 40)", "u8[3]", {255, 0, 0}},
      {" = i8_sat(u32(n) * 40)", "i8[3]", {127, 127, 0}},
      {" = u64_sat(n)", "u64[3]", {7, 0, 0}},
      {"[i] = mean[j](m[i, j])", "f32[2]", {2, 5}},
      {" = mean[i: 3, j: i](m[0, j])", "f32[]", {4.0 / 3}},
      {"[i: 3] = mean[j: 1..i](x[j])", "f32[3]", {NAN, NAN, -1}},
      {"[i: 3] = any[j: i](x[j] < 0)", "bool[3]", {0, 0, 1}},
      {"[i: 3] = all[j: i](x[j] > 0)", "bool[3]", {1, 1, 0}},
      {" = sort(x)", "f32[4]", {-1, -1, 3, 4}},
      {", z = sort(m, axis=0, descending=true)", "f32[2, 3]", {4, 5, 6, 1, 2, 3}},
  });
  EXPECT_THAT(run("const pi = 3\noutput y = pi").reals(), ElementsAre(3));
}

TEST(KernelFile, InfersAnExtentFromPlainReads) {
  check({
      {"[i, j] = sum[k](m[i, k] * m[j, k])", "f32[2, 2]", {14, 32, 32, 77}},
      {"[i] = x[i] + x[N - 1 - i]", "f32[4]", {2, 3, 3, 2}},
  });
  const std::string dot = "input a: f32[N]\ninput b: f32[M]\noutput y = sum[k](a[k] * b[k])";
  EXPECT_THAT(run(dot, {row({1, 2}), row({3, 4})}).reals(), ElementsAre(11));
  EXPECT_THAT([&] { run(dot, {row({1, 2}), row({3, 4, 5})}); },
              ThrowsMessage<UserError>(HasSubstr("they must be equal")));
}

TEST(KernelFile, AnAxisMeetsAnyIntegerTypeInAnIndex) {
  check({
      {"[i: 2] = x[n[2] + i + u8(1)]", "f32[2]", {-1, 4}},
      {"[i: 2] = sum[k: n[2]..n[2] + i + 1](x[k])", "f32[2]", {3, 2}},
  });
}

TEST(KernelFile, AFunctionSeesItsParametersAndWhatStandsAboveIt) {
  const auto value = [](const std::string& text) {
    return run("const a = [1.0, 2, 3]\nconst k = 10\n" + text).reals();
  };
  EXPECT_THAT(value("fn f(k, a) = k - a\noutput y[i] = f(a[i], 1)"), ElementsAre(0, 1, 2));
  EXPECT_THAT(value("fn f(v) = v * k\nfn g(v) = f(v) + f(1)\noutput y = g(a)"),
              ElementsAre(20, 30, 40));
  EXPECT_THAT(value("fn up_to(n) = sum[i: n](a[i])\noutput y[i: 3] = up_to(i + 1)"),
              ElementsAre(1, 3, 6));
  EXPECT_THAT(value("fn relu(v) = relu(v) + 1\nfn two() = 2\noutput y = relu(a - two())"),
              ElementsAre(1, 1, 2));
}

TEST(KernelFile, AStatementMayReadItsOtherSteps) {
  check({
      {"[t] = x[t] + select(t > 0, y[t - 1], 0)", "f32[4]", {3, 2, 6, 5}},
      {"[t] = x[t] + select(t + 1 < N, y[t + 1], 0)", "f32[4]", {5, 2, 3, -1}},
      {"[t: 7] = select(t < 2, 1, y[t - 1] + y[t - 2])", "i64[7]", {1, 1, 2, 3, 5, 8, 13}},
      {"[t: 3] = select(t > 0, y[t - 1] / 2, 1)", "f32[3]", {1, 0.5, 0.25}},
      {"[t: 7] = select(t >= 5, y[t - 5] * 2, u8(t) + 127)",
       "u8[7]",
       {127, 128, 129, 130, 131, 254, 0}},
      {"[t: 3, k: 3] = select(t == 0, i32(k == 0), y[t - 1, k] + select(k > 0, y[t - 1, k - 1], "
       "0))",
       "i32[3, 3]",
       {1, 0, 0, 1, 1, 0, 1, 2, 1}},
      {"[i, t] = m[i, t] + select(t > 0, sum[j: 2](y[j, t - 1]), 0)",
       "f32[2, 3]",
       {1, 7, 20, 4, 10, 23}},
      {"[t] = select(x[t] > 0, x[t], y[t - 1] + 1)", "f32[4]", {3, 4, 4, 5}},
  });
  EXPECT_THAT(
      [] { run("input x: f32[N]\noutput y[t] = select(x[t] > 0, 1.0, y[t - 1])", {row({-1, 1})}); },
      ThrowsMessage<UserError>(HasSubstr("out of range")));
}

TEST(KernelFile, ARecurrenceMayHaveSeveralTensors) {
  const std::string text = R"(
    recur {
      let force[t: 4, i: 2] = select(t > 0, -place[t - 1, i], 0)
      output speed[t: 4, i: 2] = select(t > 0, speed[t - 1, i] + force[t, i], i32(i))
      output place[t: 4, i: 2] = select(t > 0, place[t - 1, i] + speed[t, i], 1)
      output most[t: 4] = max(max[i](place[t, i] * 2), select(t > 0, most[t - 1], 0))
      output energy[t] = sum[i](force[t, i] * force[t, i])
    })";
  const std::vector<Array> results = interpret(model_of(text).program, {});
  EXPECT_THAT(results[0].reals(), ElementsAre(0, 1, -1, 0, -1, -1, 0, -1));
  EXPECT_THAT(results[1].reals(), ElementsAre(1, 1, 0, 1, -1, 0, -1, -1));
  EXPECT_THAT(results[2].reals(), ElementsAre(2, 2, 2, 2));
  EXPECT_THAT(results[3].reals(), ElementsAre(0, 2, 1, 1));
}

TEST(KernelFile, UpdatesChangeTheTensorBeforeThem) {
  check({
      {"[b: 2] = 0\nupdate[i] y[i32(x[i] > 0)] += x[i]", "f32[2]", {-2, 7}},
      {"[b: 3] = 1\nupdate[i] y[i % 2] *= 3 if x[i] > 0", "i64[3]", {9, 1, 1}},
      {" = x\nupdate[i: 3] y[1] = f32(i)\nupdate y[0] max= 5\nupdate y[3] -= 1",
       "f32[4]",
       {5, 2, 4, -2}},
      {" = m\nupdate[i: 1, j] y[1 - i, j] min= m[i, j] * 3", "f32[2, 3]", {1, 2, 3, 3, 5, 6}},
      {"[b: 4] = 0\nupdate[r: 3, k: r..r + abs(n[r]) // 4] y[k] += x[k]", "f32[4]", {3, -1, 0, 0}},
      {"[b: 2] = 0\nupdate[i] y[i] += sum[j](m[i, j])", "f32[2]", {6, 15}},
  });
}

}  // namespace
}  // namespace tilewright
