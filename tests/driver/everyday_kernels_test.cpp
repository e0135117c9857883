// What the passes and the default schedules make of kernels that are no layers of a network.
#include <gmock/gmock.h>

#include <cmath>
#include <complex>
#include <numbers>
#include <numeric>

#include "codegen/llvm/targets.h"
#include "codegen/passes.h"
#include "driver/tilewright.h"
#include "ir/printer.h"
#include "schedules/lower.h"
#include "schedules/space.h"
#include "te/interpreter.h"
#include "tests/driver/planned_model.h"

namespace tilewright {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

/// Checks the default schedules and a few others against the interpreter.
Plan checked(const std::string& text, const std::map<std::string, int64_t>& sizes = {}) {
  const Model model = kernel_file(text);
  for (uint64_t seed = 0; seed < 2; ++seed)
    checked_build(model, {.sizes = named_sizes(model, sizes), .seed = seed});
  return checked_build(model, {.sizes = named_sizes(model, sizes)});
}

/// For kernels that are too large to interpret, or that fail on random data.
Plan plan_of(const std::string& text) {
  Graph graph = kernel_file(text);
  const PassOptions options{.target = resolve_target("x86-64-v3", 2)};
  fold_graph(graph, options);
  return plan_folded(std::move(graph), options);
}

std::string loops_of(const Kernel& kernel, const std::string& target = "x86-64-v3",
                     int threads = 2) {
  const Function loops =
      lower(default_schedule(kernel.program, resolve_target(target, threads)), "k").function;
  return to_string(refine_loops(loops, nullptr));
}

TEST(Expansions, AreComputedWhereTheyAreRead) {
  const Plan plan = checked(R"(
    input p: f32[N, 3]
    let d[i, j, c] = p[i, c] - p[j, c]
    let f[i, j] = 1 / (sum[c](d[i, j, c] * d[i, j, c]) + 0.5)
    output force[i, c] = sum[j](f[i, j] * d[i, j, c]))",
                            {{"N", 37}});
  ASSERT_EQ(plan.kernels.size(), 1);
  EXPECT_EQ(plan.kernels[0].program.stages.size(), 2);
}

TEST(Expansions, ServeTheirReductionsInOnePass) {
  const Plan plan = checked(R"(
    input p: f32[200, 9]
    input q: f32[250, 9]
    let d[i, j] = sum[k]((p[i, k] - q[j, k]) * (p[i, k] - q[j, k]))
    output spread[i] = max[j](d[i, j]) - min[j](d[i, j]) + f32(argmin[j](d[i, j])))");
  ASSERT_EQ(plan.kernels.size(), 1);
  EXPECT_THAT(to_string(plan.kernels[0].program), HasSubstr("max_min_argmin["));
}

TEST(Borders, LeaveAPlainInteriorInWholeVectorsOfBytes) {
  for (const char* index :
       {"min(max(x + s - 1, 0), 255)", "255 - abs(255 - abs(x + s - 1))", "(x + s - 1) % 256"}) {
    const Plan plan = checked(
        fmt::format("input p: u8[9, 256]\noutput o[y: 9, x: 256] = max[s: 3](p[y, {}])", index));
    EXPECT_THAT(loops_of(plan.kernels[0]),
                AllOf(HasSubstr("lane in 32:"), Not(HasSubstr("require")), Not(HasSubstr("% 256")),
                      Not(HasSubstr("max(x"))))
        << index;
  }
}

TEST(Borders, OfAnIntermediateDoNotKeepItWhole) {
  const Plan plan = plan_of(R"(
    input p: f32[2000, 2000]
    fn clamp(i) = min(max(i, 0), 1999)
    let e = exp(p)
    output o[y, x] = e[clamp(y - 1), x] + e[clamp(y + 1), clamp(x - 1)] + e[y, clamp(x + 1)] + p[y, x])");
  ASSERT_EQ(plan.kernels.size(), 1);
  EXPECT_THAT(loops_of(plan.kernels[0]),
              AllOf(HasSubstr("allocate e:"), Not(HasSubstr("allocate e: f32[2000, 2000]"))));
}

TEST(Integers, WhoseRangeIsKnownNeedNoCheck) {
  const std::string start =
      "input x: u8[100]\ninput v: f32[100]\ninput table: f32[64]\ninput open: f32[N]\n";
  for (const char* rest :
       {"output y[i] = table[x[i] >> 2]", "output y[i] = table[i32(v[i] * 99) & 63]",
        "output y[i] = table[i32(min(max(v[i] * 99, 0), 63))]",
        "let bin = i32(x) // 4\noutput y[i] = table[bin[i]]"}) {
    EXPECT_THAT(to_string(checked(start + rest, {{"N", 3}})), Not(HasSubstr("require"))) << rest;
  }
  EXPECT_THAT(to_string(plan_of(start + "output y[i] = table[x[i] >> 1]")), HasSubstr("require"));
  EXPECT_THAT(to_string(plan_of(start + "output y[i] = table[i8(x[i]) // 2]")),
              HasSubstr("require"));
  // The tensor may be empty.
  EXPECT_THAT(to_string(plan_of(start + "output y[i] = open[min(i64(x[i]), N - 1)]")),
              HasSubstr("require"));
}

TEST(Integers, AreComputedInSixteenBitsOnlyIfTheyFit) {
  const auto blur = [](int weight) {
    return fmt::format(
        "input p: u8[70]\nconst w = i32([1, {}, 1])\noutput o[x: 68] = u8(sum[s](w[s] * i32(p[x + "
        "s])) // 257)",
        weight);
  };
  const Array bright = Array::of_reals(DType::U8, {70}, std::vector<double>(70, 255));
  for (const auto& [weight, type] : {std::pair{2, "i16("}, {255, "u16("}, {256, "i32("}}) {
    const Plan plan = checked(blur(weight));
    ASSERT_EQ(plan.kernels.size(), 1);
    EXPECT_THAT(to_string(plan), HasSubstr(type));
    EXPECT_EQ(interpret(plan.kernels[0].program, {bright})[0].at(0).integer(),
              255 * (weight + 2) / 257);
  }
}

TEST(SparseRows, AreCheckedAtTheirEndsAndStillFail) {
  const std::string text =
      "input ptr: i32[3]\ninput v: f32[N]\noutput y[r: 2] = sum[k: ptr[r]..ptr[r + 1]](v[k])";
  EXPECT_THAT(loops_of(plan_of(text).kernels[0]), HasSubstr("v[k_o * 8 + "));
  const Tensor ptr = placeholder("ptr", DType::I32, {3});
  const Tensor v = placeholder("v", DType::F32, {40});
  const Tensor y = compute("y", {2}, [&](const Index& r) {
    const Var k("k", to_index(ptr(r + 1)) - to_index(ptr(r)));
    return sum({k}, v(to_index(ptr(r)) + k));
  });
  Executable rows = Pipeline({ptr, v}, {y}).jit();
  const Array ones = Array::of_reals(DType::F32, {40}, std::vector<double>(40, 1));
  const auto run = [&](const std::vector<double>& ends) {
    return rows.run({Array::of_reals(DType::I32, {3}, ends), ones})[0].reals();
  };
  EXPECT_THAT(run({0, 17, 40}), testing::ElementsAre(17, 23));
  EXPECT_THAT(run({99, 50, -4}), testing::ElementsAre(0, 0));
  EXPECT_THROW(run({0, 17, 41}), UserError);
  EXPECT_THROW(run({-1, 17, 40}), UserError);
  EXPECT_THROW(run({0, 17, 2e9}), UserError);
}

TEST(Lookups, FetchTheirRowsAhead) {
  const Plan plan = checked(
      "input table: f32[5000, 32]\ninput ids: i32[9, 5]\noutput y[b, d] = sum[l](table[ids[b, l], "
      "d])");
  EXPECT_THAT(loops_of(plan.kernels[0]), HasSubstr("prefetch table["));
}

TEST(Lookups, OverRangesFromDataAreNoGathers) {
  const std::string inputs =
      "input ends: i32[1001]\ninput at: i32[9000]\ninput x: f32[9000]\n"
      "output y[r: 1000] = sum[k: ends[r]..ends[r + 1]]";
  EXPECT_THAT(loops_of(plan_of(inputs + "(x[at[k]])").kernels[0]), Not(HasSubstr("vectorized")));
}

TEST(Scatters, GiveTheSameFloatsOnAnyNumberOfThreads) {
  const Tensor bins = placeholder("bins", DType::U8, {200003});
  const Tensor weights = placeholder("weights", DType::F32, bins.shape());
  const Var i("i", bins.shape()[0]);
  const Tensor zeros = compute("zeros", {256}, [](const Index&) { return 0.0F; });
  const Pipeline pipeline(
      {bins, weights},
      {ops::update("totals", zeros, {{i}, {to_index(bins(i))}, weights(i), Op::Add})});
  const std::vector<Array> inputs = {random_array(DType::U8, {200003}, 1, 256),
                                     random_array(DType::F32, {200003}, 2)};
  const auto totals = [&](int threads) {
    return pipeline.jit({.threads = threads}).run({inputs[0], inputs[1]})[0].reals();
  };
  std::vector<double> wanted(256);
  for (int64_t n = 0; n < inputs[0].size(); ++n)
    wanted[inputs[0].at(n).integer()] += inputs[1].at(n).real();
  EXPECT_THAT(totals(1), testing::Pointwise(testing::DoubleNear(1e-3), wanted));
  EXPECT_EQ(totals(1), totals(2));
  EXPECT_EQ(totals(1), totals(7));
  EXPECT_THAT(
      loops_of(
          plan_of("input x: u8[200003]\noutput h[b: 256] = 0\nupdate[i] h[x[i]] += 1").kernels[0]),
      HasSubstr("parallel for i_part in 4:"));
}

TEST(Recurrences, KeepTheirStateInRegistersAndTheirRowsInLanes) {
  const Plan plan = checked(
      "input x: f32[19, 43]\noutput y[c, t] = x[c, t] + select(t > 1, y[c, t - 1] * 0.5 - y[c, t - "
      "2] * 0.25, 0)");
  EXPECT_THAT(loops_of(plan.kernels[0]),
              AllOf(HasSubstr("allocate y_before"), HasSubstr("_lane in 8:")));
}

TEST(Recurrences, RollInsideAReaderThatBoilsThemDown) {
  const Plan plan = checked(R"(
    input x: f32[T, 40]
    input a: f32[40, 16]
    let h[t, d, n] = a[d, n] * select(t > 0, h[t - 1, d, n], 0) + x[t, d]
    output y[t, d] = sum[n](h[t, d, n]) * x[t, d])",
                            {{"T", 9}});
  ASSERT_EQ(plan.kernels.size(), 1);
  EXPECT_THAT(loops_of(plan.kernels[0]), HasSubstr("allocate h: f32[2, "));
}

TEST(Recurrences, HaveGradientsWithSeveralStatesAndDistances) {
  const std::string text = R"(
    input x: f64[6, 3]
    input w: f64[3]
    recur {
      output a[t, i] = tanh(x[t, i] + select(t > 0, b[t - 1, i] * w[i], 0) + select(t > 2, a[t - 3, i] * 0.5, 0))
      let b[t, i] = a[t, i] * x[t, i] + select(t > 0, sum[j: 3](b[t - 1, j]) * 0.3 * c[t - 1], 1)
      output c[t: 6] = select(t > 1, c[t - 2], 0.5) * cos(atan2(b[t, 0], exp2(w[1]) + log2(2 + w[2])))
    })";
  const Program forward = kernel_file(text).program;
  const Model backward = kernel_file(text, {.gradients = {"x", "w"}});
  checked_build(backward);
  const std::vector<Array> seeds = {random_array(DType::F64, {6, 3}, 3),
                                    random_array(DType::F64, {6}, 4)};
  const auto inputs = [] {
    return std::vector{random_array(DType::F64, {6, 3}, 1), random_array(DType::F64, {3}, 2)};
  };
  const auto loss = [&](size_t input, int64_t element, double step) {
    std::vector<Array> moved = inputs();
    moved[input].set(element,
                     Scalar::from_real(DType::F64, moved[input].at(element).real() + step));
    double total = 0;
    const std::vector<Array> results = interpret(forward, moved);
    for (size_t k = 0; k < seeds.size(); ++k) {
      for (int64_t n = 0; n < seeds[k].size(); ++n)
        total += seeds[k].at(n).real() * results[k].at(n).real();
    }
    return total;
  };
  std::vector<Array> arguments = inputs();
  append(arguments, seeds);
  const std::vector<Array> results = interpret(backward.program, arguments);
  for (size_t input = 0; input < 2; ++input) {
    const Array& gradient = results[2 + input];
    for (int64_t n = 0; n < gradient.size(); ++n)
      EXPECT_NEAR(gradient.at(n).real(), (loss(input, n, 1e-6) - loss(input, n, -1e-6)) / 2e-6,
                  1e-7)
          << input << " " << n;
  }
}

TEST(Sorting, PutsNanLastAndKeepsTiesInOrderAtEveryLength) {
  const Tensor x = placeholder("x", DType::F32, {Var::size("n")});
  Executable all = Pipeline({x}, {ops::sorted(x).positions}).jit();
  Executable few = Pipeline({x}, {ops::top_k(x, 3).positions}).jit();
  const std::vector<double> kinds = {0.0,       -0.0,  NAN,    -NAN, INFINITY,
                                     -INFINITY, 1e-40, -1e-40, 2,    -2};
  for (const int64_t length : {3, 96, 97, 143, 144, 1000}) {
    std::vector<double> values(length);
    for (int64_t i = 0; i < length; ++i) values[i] = kinds[mix_hash(length, i) % kinds.size()];
    const auto order = [&](bool is_descending) {
      std::vector<double> positions(length);
      std::iota(positions.begin(), positions.end(), 0);
      std::ranges::sort(positions, {}, [&](double position) {
        const double value = values[static_cast<size_t>(position)];
        const double sign = is_descending ? -1 : 1;
        return std::tuple(std::isnan(value) ? sign : 0, std::isnan(value) ? 0 : sign * value,
                          position);
      });
      return positions;
    };
    const Array data = Array::of_reals(DType::F32, {length}, values);
    EXPECT_EQ(all.run({data})[0].reals(), order(false)) << length;
    EXPECT_THAT(few.run({data})[0].reals(), testing::ElementsAreArray(order(true).data(), 3))
        << length;
  }
}

class FourierLength : public testing::TestWithParam<int64_t> {};

TEST_P(FourierLength, MatchesTheDefinition) {
  const int64_t length = GetParam();
  for (const auto& [parts, is_inverse] : {std::pair{2, false}, {2, true}, {1, false}}) {
    const Tensor x = placeholder("x", DType::F32, {2, length, parts});
    const Tensor y =
        ops::fourier_transform(x, 1, {.is_inverse = is_inverse, .is_one_sided = parts == 1});
    const Array data = random_array(DType::F32, {2, length, parts}, length);
    const Array got = Pipeline({x}, {y}).jit().run({data})[0];
    const int64_t count = got.dims()[1];
    const double scale = is_inverse ? 1.0 / static_cast<double>(length) : 1;
    for (int64_t k = 0; k < count; k += 1 + (count / 100)) {
      std::complex<double> wanted;
      for (int64_t j = 0; j < length; ++j) {
        const int64_t at = (length + j) * parts;
        const double turn = (is_inverse ? 2 : -2) * std::numbers::pi *
                            static_cast<double>(j * k % length) / static_cast<double>(length);
        wanted += std::complex(data.at(at).real(), parts == 2 ? data.at(at + 1).real() : 0) *
                  std::polar(scale, turn);
      }
      const std::complex found(got.at((count + k) * 2).real(),
                               got.at(((count + k) * 2) + 1).real());
      ASSERT_LT(std::abs(found - wanted), 2e-6 * scale * std::sqrt(length))
          << parts << " parts, frequency " << k;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Fourier, FourierLength,
                         testing::Values(1, 31, 34, 64, 66, 105, 211, 286, 400, 1024, 4096),
                         testing::PrintToStringParamName());

TEST(Fourier, TakesAboutNLogNOperations) {
  EXPECT_LT(
      kernel_file("input x: f32[1, 1024, 2]\noutput y = dft(x, axis=1)").program.stages.size(), 12);
  for (const Kernel& kernel :
       plan_of("input x: f32[9, 1024, 2]\noutput y = dft(x, axis=1)").kernels)
    EXPECT_LT(kernel.program.operation_count(), 9 * 8 * 1024 * 10);
}

TEST(DeepProducts, ShareOutTheirSum) {
  const auto product = [](int depth) {
    return fmt::format(
        "input a: i32[{0}, 20]\ninput b: i32[{0}, 9]\noutput c[i, j] = sum[k](a[k, i] * b[k, j])",
        depth);
  };
  EXPECT_THAT(loops_of(checked(product(20011)).kernels[0]), HasSubstr("c_parts"));
  EXPECT_THAT(loops_of(plan_of(product(2000)).kernels[0]), Not(HasSubstr("c_parts")));
}

TEST(LargeScatters, FillWholeRowsBeforeTheThreadsTakeStrips) {
  constexpr int64_t kRows = 20000;
  constexpr int64_t kWidth = 150;
  const Tensor table = placeholder("table", DType::F32, {kRows, kWidth});
  const Tensor ids = placeholder("ids", DType::I64, {3});
  const Tensor seed = placeholder("seed", DType::F32, {3, kWidth});
  const Array rows = random_array(DType::F32, {3, kWidth}, 1);
  const Pipeline gradient({ids, seed}, gradients({ops::take(table, ids)}, {seed}, {table}));
  auto module = gradient.jit({.threads = 2});
  std::ignore =
      module.run({Array::of_reals(DType::I64, {3}, {1, 2, 3}), rows});  // Leaves rows to clear.

  std::vector<double> wanted(kRows * kWidth);
  for (int64_t j = 0; j < kWidth; ++j) {
    wanted[(7 * kWidth) + j] = static_cast<float>(rows.at(j).real() + rows.at(kWidth + j).real());
    wanted[((kRows - 1) * kWidth) + j] = rows.at((2 * kWidth) + j).real();
  }
  EXPECT_TRUE(module.run({Array::of_reals(DType::I64, {3}, {7, 7, -1}), rows})[0].reals() ==
              wanted);
  const Plan plan = plan_of(
      "input v: f32[3, 150]\ninput at: i64[3]\noutput t[r: 20000, j: 150] = 0.0\nupdate[i, j] "
      "t[at[i], j] += v[i, j]");
  EXPECT_THAT(loops_of(plan.kernels.back()),
              testing::ContainsRegex("parallel for [a-z0-9]+ in 20000:"));
}

TEST(Pipeline, InfersExtents) {
  const Tensor a = placeholder("a", DType::F32, {2, 3});
  const Var i("i", inferred());
  const Var j("j", inferred());
  const Var k("k", inferred());
  const Tensor c = compute("c", {i, j}, mean({k}, a(i, k) * a(j, k)));
  const Array data = Array::of_reals(DType::F32, {2, 3}, {0, 3, 0, 1, 1, 1});
  EXPECT_THAT(interpret(collect({c}), {data})[0].reals(), testing::ElementsAre(3, 1, 1, 1));
  EXPECT_THROW(compute("c", {i}, a(0, i + 1)), UserError);
  EXPECT_THROW(compute("c", {i}, a(i, i)), UserError);
}

}  // namespace
}  // namespace tilewright
