// Whatever sizes a schedule was chosen for, it is right at all others, and its work and its memory
// stay near those of the definition.

#include <gmock/gmock.h>

#include <random>

#include "codegen/llvm/targets.h"
#include "driver/compile/build_model.h"
#include "ir/growth.h"
#include "schedules/space.h"
#include "te/estimates.h"
#include "te/ops/ops.h"
#include "tests/driver/loop_costs.h"
#include "tests/driver/planned_model.h"

namespace tilewright {
namespace {

using testing::SizeIs;

constexpr double kMostWork = 8;
/// Along a size of 1, a tile that was chosen for more may hold this many times what is needed. A
/// library has other variants for such sizes.
constexpr double kEmptiestTile = 16;
constexpr double kMostMemory = 2;
/// What tiles may take, however small the tensors are.
constexpr double kTileBytes = 4 << 20;
constexpr double kTileOperations = 1e5;

/// Each has the symbolic sizes N and M.
const std::map<std::string, std::string> kKernels = {
    {"product", R"(
input x: f32[N, M]
input w: f32[M, 200]
output y = relu(matmul(x, w)))"},
    {"layers", R"(
input x: f32[M, N, 48]
input a: f32[48, 96]
input b: f32[96, 48]
output y = softmax(matmul(gelu(matmul(x, a)), b) + x, axis=-1))"},
    {"attention", R"(
input q: f32[1, 4, N, 32]
input k: f32[1, 2, M, 32]
input v: f32[1, 2, M, 32]
output y = attention(q, k, v))"},
    {"weights_kept", R"(
input q: f32[N, 32]
input k: f32[M, 32]
input v: f32[M, 64]
let s[i: N, j: M] = sum[d: 32](q[i, d] * k[j, d])
output p = softmax(s, axis=1)
output y = matmul(p, v))"},
    {"three_factors", R"(
input a: f32[N, 16]
input b: f32[16, M]
input c: f32[M, N]
output y = matmul(tanh(matmul(a, b)), c))"},
    {"broadcast_of_a_sum", R"(
input x: f32[N, M]
let total[j: M] = sum[i: N](exp(x[i, j]))
let norm = sum[j: M](total[j])
output y[i: N, j: M] = x[i, j] / total[j] + norm)"},
    {"outer_product", R"(
input a: f32[N, 24]
input b: f32[M]
let r[i: N] = tanh(sum[k: 24](a[i, k]))
let c[j: M] = erf(exp(b[j]))
output y[i: N, j: M] = r[i] * c[j])"},
    {"convolutions", R"(
input x: f32[1, 8, N, M]
input a: f32[16, 8, 3, 3]
input b: f32[16, 1, 5, 5]
let c = relu(conv2d(x, a, pads=[1, 1, 1, 1]))
let d = conv2d(c, b, pads=[2, 2, 2, 2], group=16)
output y = d * sigmoid(global_avg_pool(d)))"},
    {"stencils", R"(
input x: f32[N, M]
let a[i: N, j: M] = exp(x[i, j])
let b[i: N, j: M] = sum[r: 5](a[min(i + r, N - 1), j])
output y[i: N, j: M] = sum[r: 5](b[i, min(j + r, M - 1)]))"},
    {"nearest", R"(
input p: f32[N, 16]
input q: f32[M, 16]
let d[i: N, j: M] = sum[k: 16]((p[i, k] - q[j, k]) * (p[i, k] - q[j, k]))
output y[i: N] = min[j: M](d[i, j]))"},
};

const std::vector<std::pair<int64_t, int64_t>> kSizes = {
    {1, 1}, {1, 4096}, {4096, 1}, {37, 300}, {64, 8192}, {8192, 64}, {2048, 2048}};

double tensor_bytes(const Program& program, const SizeValues& sizes) {
  double bytes = 0;
  for (const Stage& stage : program.stages)
    bytes += count_at(stage.tensor.shape(), sizes) * byte_size(stage.tensor.type());
  return bytes;
}

class EverySize : public testing::TestWithParam<std::string> {
 protected:
  void plan_for(int64_t n, int64_t m) {
    const ImportOptions import{.samples = {{"N", {n}}, {"M", {m}}}};
    options.definition = std::make_shared<Model>(kernel_file(kKernels.at(GetParam()), import));
    options.import = import;
    plan = plan_model(options, target);
  }

  void expect_bounded(const std::vector<Stmt>& kernels, double emptiest_tile = 1) const {
    const Program& definition = options.definition->program;
    const Stmt plain = lower(Schedule(definition), "plain").function.body;
    for (const auto& [n, m] : kSizes) {
      SCOPED_TRACE(fmt::format("N={} M={}", n, m));
      const SizeValues sizes = named_sizes(*options.definition, {{"N", n}, {"M", m}});
      double operations = 0;
      for (const Stmt& kernel : kernels) {
        const LoopCosts costs = loop_costs(kernel, sizes, 1);
        operations += costs.operations;
        EXPECT_LE(costs.bytes, (kMostMemory * tensor_bytes(definition, sizes)) + kTileBytes);
      }
      EXPECT_GT(operations, 0);
      const double most = kMostWork * (std::min(n, m) == 1 ? emptiest_tile : 1);
      EXPECT_LE(operations, (most * loop_costs(plain, sizes, 1).operations) + kTileOperations);
    }
  }

  Target target = resolve_target("x86-64-v4", 2);
  ModelOptions options;
  ModelPlan plan;
};

TEST_P(EverySize, DefaultSchedulesDoBoundedWork) {
  for (const auto& [n, m] : {std::pair(1, 1), {1, 1000}, {1000, 1}, {128, 128}}) {
    SCOPED_TRACE(fmt::format("sampled at N={} M={}", n, m));
    plan_for(n, m);
    Database none;
    BuildSummary summary{.target = target, .is_optimized = true};
    IdenticalKernels apart;
    for (size_t i = 0; i < plan.kernels.size(); ++i) apart.firsts.push_back(i);
    apart.groups = apart.firsts;
    expect_bounded(
        map_each(schedule_kernels(plan, apart, none, summary), [](const KernelSchedules& each) {
          return lower_variants(each.variants, "k").function.body;
        }));
  }
}

TEST_P(EverySize, SoDoAllThatTheTunerMayPick) {
  for (uint64_t seed = 0; seed < 12; ++seed) {
    std::mt19937_64 random(seed);
    const auto any_size = [&] { return std::array{1, 4, 128}.at(random() % 3); };
    const int64_t n = any_size();
    const int64_t m = any_size();
    SCOPED_TRACE(fmt::format("seed {}, sampled at N={} M={}", seed, n, m));
    plan_for(n, m);
    expect_bounded(
        map_each(
            plan.kernels,
            [&](const Kernel& kernel) {
              Choices choices = Choices::at_random(random());
              return lower(choose_schedule(kernel.program, target, choices), "k").function.body;
            }),
        kEmptiestTile);
  }
}

INSTANTIATE_TEST_SUITE_P(Kernels, EverySize,
                         testing::ValuesIn(map_each(kKernels,
                                                    [](const auto& each) { return each.first; })),
                         [](const auto& each) { return each.param; });

TEST(LoopCosts, ShowAStageThatIsComputedAgainForEachRow) {
  const Model model = kernel_file(kKernels.at("broadcast_of_a_sum"));
  Schedule repeating(model.program);
  repeating.apply(steps::ComputeAt{"norm", {"y", "i"}});
  repeating.apply(steps::ComputeAt{"total", {"y", "i"}});
  const auto operations = [&](const Schedule& schedule) {
    const SizeValues sizes = named_sizes(model, {{"N", 1000}, {"M", 50}});
    return loop_costs(lower(schedule, "k").function.body, sizes, 1).operations;
  };
  EXPECT_GT(operations(repeating), 200 * operations(Schedule(model.program)));
}

class Variants : public testing::Test {
 protected:
  Variants() {
    const Tensor x = model.input("x", {batch, rows, 40});
    graph = model.finish({ops::relu(ops::matmul(x, model.weights({40, 96})))});
  }

  TestModel model;
  Var batch = Var::size("batch", 1);
  Var rows = Var::size("rows");
  Graph graph;
};

TEST_F(Variants, AreRightOnEitherSideOfEachTest) {
  for (const auto& [b, n] :
       {std::pair(1, 0), {1, 1}, {2, 1}, {1, 32}, {3, 11}, {0, 200}, {2, 131}}) {
    SCOPED_TRACE(fmt::format("{} x {}", b, n));
    checked_build(graph, {.sizes = {{batch, b}, {rows, n}}});
  }
}

TEST_F(Variants, ShareOneCopyOfTheWeights) {
  const Target target = resolve_target("x86-64-v3", 2);
  const Build build = build_model({plan_kernels(graph, {.target = target})}, target, {});
  ASSERT_THAT(build.schedules, SizeIs(1));
  EXPECT_GE(build.schedules[0].variants.size(), 2);
  EXPECT_EQ(build.model.weights.bytes(), 40 * 96 * 4);
}

TEST_F(Variants, HaveOneRowToThemselves) {
  const Target target = resolve_target("x86-64-v3", 2);
  const Program kernel = plan_kernels(graph, {.target = target}).kernels.at(0).program;
  const std::vector<SizeClass> classes = size_classes(kernel, {{{rows, 2000}}});
  const auto class_at = [&](int64_t b, int64_t n) {
    return std::ranges::find_if(classes,
                                [&](const SizeClass& each) {
                                  return substitute(each.condition, {{batch, b}, {rows, n}}).is(1);
                                }) -
           classes.begin();
  };
  EXPECT_EQ(class_at(1, 1), 0);
  EXPECT_EQ(class_at(2, 1), 1);
  EXPECT_EQ(class_at(16, 8), 2);
  EXPECT_EQ(classes.at(class_at(1, 2000)).sample, 0);
}

TEST(SharedTables, AreStoredOnceThoughTheFileHasThemTwice) {
  constexpr int64_t kWords = 2048;
  constexpr int64_t kWidth = 48;
  const Array table = random_array(DType::F32, {kWords, kWidth}, 1);
  const auto weight_bytes = [&](bool differs) {
    Array head(DType::F32, {kWidth, kWords});
    for (int64_t i = 0; i < table.size(); ++i)
      head.set((i % kWidth * kWords) + (i / kWidth), table.at(i));
    if (differs) head.set(head.size() - 1, Scalar::from_real(DType::F32, 7));
    TestModel model;
    const Var tokens = Var::size("tokens");
    const Tensor ids = model.input("ids", {tokens}, DType::I64);
    const Tensor x = ops::tanh(ops::take(model.constant("table", table), ids));
    const Graph graph = model.finish({ops::matmul(x, model.constant("head", head))});
    checked_build(graph, {.sizes = {{tokens, 3}}});
    return host_build(graph).weights.bytes();
  };
  EXPECT_LT(weight_bytes(false), table.bytes() * 1.1);
  EXPECT_GE(weight_bytes(true), table.bytes() * 2);
}

}  // namespace
}  // namespace tilewright
