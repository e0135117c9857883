#include "driver/commands/verify/check_kernels.h"

#include <gmock/gmock.h>

#include "codegen/llvm/targets.h"
#include "driver/compile/build_model.h"
#include "te/ops/ops.h"
#include "tests/graph/model.h"

namespace tilewright {
namespace {

/// Three convolutions, too large to interpret whole, and a slice whose size data decides.
struct Network {
  Network() {
    GraphBuilder builder;
    Tensor x = builder.add_input("x", DType::F32, {1, 19, 30, 30});
    const Tensor kept = builder.add_input("kept", DType::I64, {});
    for (int layer = 0; layer < 3; ++layer) {
      const Tensor weights =
          builder.add_constant("w", random_array(DType::F32, {19, 19, 3, 3}, layer));
      x = builder.add_node({fmt::format("layer{}", layer), "Conv"},
                           {ops::relu(ops::conv(x, weights, {}, {}))})[0];
    }
    const Tensor head = compute("head", {size_from("rows", kept() + 1)},
                                [&](const Index& i) { return x(0, 0, i, 0); });
    builder.add_output("y", builder.add_node({"head", "Slice"}, {head})[0]);
    plan = plan_kernels(std::move(builder).finish(), {target});
    model = build_model({plan}, target, {}).model;
  }

  [[nodiscard]] KernelCheck check() const {
    const std::vector inputs{random_array(DType::F32, {1, 19, 30, 30}, 7),
                             Array::of_integers(DType::I64, {}, {4})};
    return check_kernels(plan, model, {inputs}, {});
  }

  Target target = resolve_target("host", 2);
  Plan plan;
  CompiledModel model;
};

TEST(CheckKernels, PassesACorrectModel) {
  const KernelCheck check = Network().check();
  EXPECT_EQ(check.difference, "");
  EXPECT_GT(check.compared_elements, 1000);
}

TEST(CheckKernels, NamesTheFirstKernelThatIsWrong) {
  Network network;
  for (const size_t kernel : {2, 1}) {
    const auto weights =
        std::ranges::find(network.model.calls[kernel].buffers, Place::Kind::Weights, &Place::kind);
    weights->position = network.model.weights.add(Array(DType::F32, {1 << 20}), {});
    const KernelCheck check = network.check();
    EXPECT_EQ(check.kernel, kernel);
    EXPECT_THAT(check.difference, testing::HasSubstr("elements compared differ; at [0, "));
  }
}

}  // namespace
}  // namespace tilewright
