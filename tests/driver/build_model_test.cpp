#include "driver/compile/build_model.h"

#include <gmock/gmock.h>
#include <malloc.h>

#include <cfenv>

#include "codegen/library/loaded_model.h"
#include "codegen/llvm/targets.h"
#include "graph/graph_builder.h"
#include "ir/error.h"
#include "te/interpreter.h"
#include "tests/graph/model.h"

namespace tilewright {
namespace {

using testing::AllOf;
using testing::DoubleNear;
using testing::HasSubstr;
using testing::Pointwise;
using testing::ThrowsMessage;

Build build(const Graph& graph, bool optimize = true) {
  const Target target = resolve_target("host", 3);
  return build_model({plan_kernels(graph, {target, optimize})}, target, {.optimize = optimize});
}

void expect_interpreters_results(LoadedModel& model, const Graph& graph,
                                 const std::vector<Array>& inputs) {
  const std::vector<Array> expected = interpret(graph.program, inputs);
  const std::vector<Array> found = model.run(inputs);
  ASSERT_EQ(found.size(), expected.size());
  for (size_t i = 0; i < found.size(); ++i) {
    EXPECT_EQ(found[i].dims(), expected[i].dims());
    EXPECT_THAT(found[i].reals(), Pointwise(DoubleNear(1e-3), expected[i].reals()));
  }
}

/// x times a square matrix of its own.
Tensor add_layer(GraphBuilder& builder, const Tensor& x, int number) {
  const int64_t width = x.shape()[1].value();
  const std::string name = fmt::format("layer{}", number);
  const Tensor w = builder.add_constant("w", random_array(DType::F32, {width, width}, number));
  const Var k("k", width);
  const Tensor y = compute(
      name, x.shape(), [&](const Index& i, const Index& j) { return sum({k}, x(i, k) * w(k, j)); });
  return builder.add_node({name, "MatMul"}, {y})[0];
}

TEST(BuildModel, TwinsShareCodeButKeepTheirOwnWeightsAndSizes) {
  GraphBuilder builder;
  const Tensor a = builder.add_input("a", DType::F32, {Var::size("m"), 5});
  const Tensor b = builder.add_input("b", DType::F32, {Var::size("n"), 5});
  builder.add_output("p", add_layer(builder, a, 1));
  builder.add_output("q", add_layer(builder, b, 2));
  const Graph graph = std::move(builder).finish();

  const Build built = build(graph);
  EXPECT_EQ(built.summary.kernels, 2);
  EXPECT_EQ(built.summary.distinct_kernels, 1);
  EXPECT_EQ(built.summary.kernels_without_record, 2);
  LoadedModel model(built.model);
  expect_interpreters_results(
      model, graph, {random_array(DType::F32, {3, 5}, 8), random_array(DType::F32, {7, 5}, 9)});
}

TEST(BuildModel, TwinsNameTheirOwnNodeWhenACheckFails) {
  GraphBuilder builder;
  for (const std::string name : {"first", "second"}) {
    const Tensor table = builder.add_constant("table", random_array(DType::F32, {4}, 1));
    const Tensor ids = builder.add_input(name + "_ids", DType::I64, {1});
    const Tensor found = compute(name, {1}, [&](const Index& i) { return table(ids(i)); });
    builder.add_output(name, builder.add_node({name, "Gather"}, {found})[0]);
  }
  const Build built = build(std::move(builder).finish());
  EXPECT_EQ(built.summary.distinct_kernels, 1);

  LoadedModel model(built.model);
  const Array good = Array::of_integers(DType::I64, {1}, {3});
  const Array bad = Array::of_integers(DType::I64, {1}, {4});
  EXPECT_THAT([&] { model.run({bad, good}); }, ThrowsMessage<UserError>(HasSubstr("node 'first'")));
  EXPECT_THAT([&] { model.run({good, bad}); },
              ThrowsMessage<UserError>(HasSubstr("node 'second'")));
  EXPECT_EQ(model.run({good, good}).size(), 2);
}

TEST(BuildModel, TheWorkspaceFollowsTheSizesOfEachCall) {
  GraphBuilder builder;
  const Tensor x = builder.add_input("x", DType::F32, {Var::size("rows", 4), 6});
  const Tensor early = add_layer(builder, x, 1);
  const Tensor late = add_layer(builder, add_layer(builder, early, 2), 3);
  const Tensor y = compute(
      "y", x.shape(), [&](const Index& i, const Index& j) { return early(i, j) + late(i, j); });
  builder.add_output("y", builder.add_node({"skip", "Add"}, {y})[0]);
  const Graph graph = std::move(builder).finish();

  for (const bool optimize : {true, false}) {
    LoadedModel model(build(graph, optimize).model);
    for (const int64_t rows : {1, 0, 301, 4, 37}) {
      expect_interpreters_results(model, graph, {random_array(DType::F32, {rows, 6}, rows)});
    }
  }
}

TEST(BuildModel, DenormalsLeftInTheHeapStayOutOfThePadding) {
  // No vector divides the columns. One workspace is below a huge page, and one is above.
  for (const int64_t rows : {200, 5000}) {
    GraphBuilder builder;
    const Tensor a = builder.add_input("a", DType::F32, {rows, 251});
    const Tensor b = builder.add_input("b", DType::F32, {251, 125});
    const Var k("k", 251);
    const Tensor c = compute("c", {rows, 125}, [&](const Index& i, const Index& j) {
      return sum({k}, a(i, k) * b(k, j));
    });
    builder.add_output("c", builder.add_node({"product", "MatMul"}, {c})[0]);
    // The flags of floating-point exceptions belong to a thread.
    const Target target = resolve_target("host", 1);
    const Build built =
        build_model({plan_kernels(std::move(builder).finish(), {target})}, target, {});

    mallopt(M_PERTURB, 0x7f);  // New memory holds 0x80808080, whose products are denormal.
    LoadedModel model(built.model);
    mallopt(M_PERTURB, 0);
    const std::vector inputs{random_array(DType::F32, {rows, 251}, 1),
                             random_array(DType::F32, {251, 125}, 2)};
    std::feclearexcept(FE_UNDERFLOW);
    model.run(inputs);
    EXPECT_EQ(std::fetestexcept(FE_UNDERFLOW), 0) << rows << " rows";
  }
}

TEST(BuildModel, DerivedSizesRoundDownAndMustNotBeNegative) {
  GraphBuilder builder;
  const Var length = Var::size("length");
  const Tensor x = builder.add_input("x", DType::F32, {length});
  const Tensor y = compute("y", {floor_div(Index(length) - 5, 2) + 1},
                           [&](const Index& i) { return x(i * 2) + x(i * 2 + 4); });
  builder.add_output("y", builder.add_node({"window", "Conv"}, {y})[0]);
  const Graph graph = std::move(builder).finish();

  LoadedModel model(build(graph).model);
  EXPECT_THAT([&] { model.run({Array(DType::F32, {2})}); },
              ThrowsMessage<UserError>(AllOf(HasSubstr("'y'"), HasSubstr("comes out as -1"))));
  for (const int64_t size : {3, 4, 5, 6, 41}) {
    expect_interpreters_results(model, graph, {random_array(DType::F32, {size}, size)});
  }
}

TEST(BuildModel, SizesThatOverflowOrExceedMemoryAreErrors) {
  GraphBuilder builder;
  const Var n = Var::size("n");
  builder.add_input("x", DType::F32, {n, 0});
  const Tensor y = compute("y", {n, n}, [](const Index& i, const Index& j) { return Expr(i + j); });
  builder.add_output("y", builder.add_node({"table", "Range"}, {y})[0]);

  LoadedModel model(build(std::move(builder).finish()).model);
  const auto run = [&](int64_t size) { return model.run({Array(DType::F32, {size, 0})}); };
  EXPECT_THAT([&] { run(int64_t{1} << 40); }, ThrowsMessage<UserError>(HasSubstr("overflow")));
  EXPECT_THAT([&] { run(int64_t{1} << 28); },
              ThrowsMessage<UserError>(HasSubstr("not enough memory")));
  EXPECT_THAT(run(2)[0].integers(), testing::ElementsAre(0, 1, 1, 2));
}

TEST(BuildModel, InputsMustAgreeOnASharedSize) {
  GraphBuilder builder;
  const Var n = Var::size("n");
  const Tensor a = builder.add_input("a", DType::F32, {n});
  const Tensor b = builder.add_input("b", DType::F32, {n});
  const Tensor y = compute("y", {n}, [&](const Index& i) { return a(i) + b(i); });
  builder.add_output("y", builder.add_node({"add", "Add"}, {y})[0]);

  LoadedModel model(build(std::move(builder).finish()).model);
  EXPECT_THAT(
      [&] { model.run({Array(DType::F32, {2}), Array(DType::F32, {3})}); },
      ThrowsMessage<UserError>(HasSubstr(
          "input 'b' has the shape [3], but [n] is expected: axis 0 must have the size 2")));
}

}  // namespace
}  // namespace tilewright
