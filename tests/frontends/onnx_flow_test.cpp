// Functions, control flow and sequences, in ONNX's text syntax. A node goes by its first output.
#include <gmock/gmock.h>
#include <google/protobuf/unknown_field_set.h>
#include <onnx/defs/parser.h>

#include "frontends/onnx/importer.h"
#include "graph/interpret_graph.h"
#include "ir/error.h"
#include "ir/printer.h"

namespace tilewright {
namespace {

namespace proto = ::onnx;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::StartsWith;

proto::ModelProto parse(const std::string& graph) {
  const std::string text = R"(<opset_import: ["" : 18, "my" : 1]> test )" + graph;
  proto::ModelProto model;
  const auto status = proto::OnnxParser::Parse(model, text.c_str());
  EXPECT_TRUE(status.IsOK()) << status.ErrorMessage();
  return model;
}

/// A model from x to y, with some constants at hand.
proto::ModelProto model_of(const std::string& nodes, const std::string& functions = "") {
  return parse(
      "(float[n] x) => (float y) <int64 zero = {0}, int64 one = {1}, int64 three = {3}, "
      "int64 back = {-1}, int64 many = {4000}, int64 endless = {9223372036854775807}> {" +
      nodes + "}" + functions);
}

std::string function(const std::string& text, int opset = 18) {
  return fmt::format(R"( <domain: "my", opset_import: ["" : {}]> {})", opset, text);
}

std::string branch(const std::string& then_nodes, const std::string& else_nodes) {
  return "If<then_branch = t () => (float r) {" + then_nodes +
         "}, else_branch = e () => (float r) {" + else_nodes + "}>";
}

/// The body takes `v` to `w`.
std::string loop(const std::string& nodes) {
  return "Loop<body = b (int64 i, bool go, float v) => (bool go, float w) {" + nodes + "}>";
}

onnx::ModelFile file_of(const proto::ModelProto& model) {
  return onnx::parse_model_file(model.SerializeAsString(), {});
}

const ImportOptions three_long = {.dims = {{"n", 3}}};

Array result_of(const proto::ModelProto& model, const ImportOptions& options = three_long) {
  return GraphInterpreter(onnx::import_model(file_of(model), options))
      .run({Array::of_reals(DType::F32, {3}, {-1, 2, 4})})[0];
}

/// y for x = [-1, 2, 4].
std::vector<double> run(const proto::ModelProto& model, const ImportOptions& options = three_long) {
  return result_of(model, options).reals();
}

std::string refusal(const proto::ModelProto& model, const ImportOptions& options = three_long) {
  try {
    onnx::import_model(file_of(model), options);
  } catch (const UserError& error) {
    return error.what();
  }
  return "the model was accepted";
}

TEST(OnnxFunction, PassesAttributesOnAndFallsBackToDefaults) {
  proto::ModelProto model =
      model_of("a = my.Outer<slope = 0.5>(x)  b = my.Outer(x)  y = Concat<axis = 0>(a, b)",
               function("Inner <rate> (p) => (q) { q = LeakyRelu<alpha = @rate>(p) }") +
                   function("Outer <slope> (p) => (q) { q = my.Inner<rate = @slope>(p) }"));
  EXPECT_THAT(run(model), ElementsAre(-0.5, 2, 4, -0.01F, 2, 4));

  proto::AttributeProto fallback;
  fallback.set_name("rate");
  fallback.set_type(proto::AttributeProto::FLOAT);
  fallback.set_f(3);
  const std::string bytes = fallback.SerializeAsString();
  model.mutable_functions(0)->mutable_unknown_fields()->AddLengthDelimited(11, bytes);
  EXPECT_THAT(run(model), ElementsAre(-0.5, 2, 4, -3, 2, 4));
}

TEST(OnnxFunction, IsChosenByItsOverload) {
  proto::ModelProto model =
      model_of("a = my.F(x)  y = my.F(a)",
               function("F (p) => (q) { q = Neg(p) }") + function("F (p) => (q) { q = Relu(p) }"));
  EXPECT_THAT(refusal(model), HasSubstr("the function 'my.F' is defined twice"));
  model.mutable_functions(1)->mutable_unknown_fields()->AddLengthDelimited(13, "cut");
  model.mutable_graph()->mutable_node(1)->mutable_unknown_fields()->AddLengthDelimited(8, "cut");
  EXPECT_THAT(run(model), ElementsAre(1, 0, 0));
}

TEST(OnnxFunction, HasItsOwnOpsetAndOptionalInputs) {
  EXPECT_THAT(run(model_of("y = my.F(x)", function("F (p) => (q) { q = Clip<max = 3.0>(p) }", 9))),
              ElementsAre(-1, 2, 3));
  EXPECT_THAT(run(model_of("top = Constant<value_float = 1.0>()  y = my.F(x, top)",
                           function("F (p, high, low) => (q) { q = Clip(p, low, high) }"))),
              ElementsAre(-1, 1, 1));
}

TEST(OnnxFunction, RefusalsNameTheCallAndTheInnerNode) {
  const auto of_body = [](const std::string& nodes, const std::string& call = "y = my.F(x, one)") {
    return refusal(model_of(call, function("F <rate> (p, k) => (q) {" + nodes + "}")));
  };
  EXPECT_THAT(of_body("q = Add(p, k)"),
              AllOf(StartsWith("node 'y' (my.F): node 'q' (Add): "), HasSubstr("'k', i64[]")));
  EXPECT_THAT(of_body("q = Neg(x)"), HasSubstr("node 'q' (Neg) reads 'x', but no"));
  EXPECT_THAT(of_body("q = my.F(p, k)"), HasSubstr("'my.F' calls itself"));
  EXPECT_THAT(of_body("q = Warp(p)"), HasSubstr("'Warp' in node 'y/q'"));
  EXPECT_THAT(of_body("q = Neg(p)", "y = my.F<rat = 1>(x)"), HasSubstr("did you mean 'rate'?"));
  EXPECT_THAT(of_body("q = Neg(p)", "y = my.F(x, x, x)"), HasSubstr("it has 3 inputs"));
}

TEST(OnnxIf, IsDecidedByWhatSymbolicSizesProveOrElseByTheCall) {
  const auto model = [](const std::string& test) {
    return model_of("size = Size(x)  c = " + test + "  y = " + branch("r = Neg(x)", "r = Relu(x)") +
                    "(c)");
  };
  EXPECT_THAT(run(model("Greater(size, back)"), {}), ElementsAre(1, -2, -4));
  EXPECT_THAT(run(model("Equal(size, back)"), {}), ElementsAre(0, 2, 4));
  EXPECT_THAT(run(model("Equal(size, three)")), ElementsAre(1, -2, -4));
  EXPECT_THAT(run(model("Equal(size, three)"), {}), ElementsAre(1, -2, -4));
  EXPECT_THAT(run(model("Equal(size, one)"), {}), ElementsAre(0, 2, 4));
  EXPECT_THAT(onnx::import_model(file_of(model("Equal(size, back)")), {}).control.blocks,
              IsEmpty());
  EXPECT_THAT(refusal(model("Identity(one)")), HasSubstr("bool"));
}

TEST(OnnxIf, ListsOnlyTheUnsupportedNodesThatMayRun) {
  const std::string nodes =
      "size = Size(x)  c = Equal(size, three)  a = " + branch("r = Neg(x)", "r = Warp(x)") + "(c)";
  const proto::ModelProto model = model_of(nodes + "y = Relu(a)");
  EXPECT_THAT(run(model), ElementsAre(1, 0, 0));
  EXPECT_THAT(onnx::summarize(file_of(model), three_long).unsupported, IsEmpty());
  EXPECT_THAT(onnx::summarize(file_of(model), {}).unsupported.at(0).nodes, ElementsAre("a/r"));
  EXPECT_THAT(refusal(model, {}), AllOf(HasSubstr("'Warp' in node 'a/r'"), HasSubstr("--dim")));

  const proto::ModelProto both = model_of(nodes + "y = Fold(a)");
  EXPECT_THAT(refusal(both), AllOf(HasSubstr("'Fold'"), Not(HasSubstr("'Warp'"))));
  EXPECT_THAT(refusal(both, {.dims = {{"n", 2}}}), AllOf(HasSubstr("'Fold'"), HasSubstr("'Warp'")));
}

TEST(OnnxLoop, RunsForItsTripCountOrWhileItsConditionHolds) {
  EXPECT_THAT(run(model_of("y = " + loop("w = Add(v, x)") + "(three, , x)"), {}),
              ElementsAre(-4, 8, 16));
  EXPECT_THAT(run(model_of("y = " + loop("w = Add(v, x)") + "(back, , x)")), ElementsAre(-1, 2, 4));
  EXPECT_THAT(run(model_of(R"(yes = Less(zero, one)
      y = Loop<body = b (int64 i, bool go, float v) => (bool more, float w) {
        more = Less(i, one)  w = Add(v, v) }>(endless, yes, x))")),
              ElementsAre(-4, 8, 16));
  EXPECT_THAT(run(model_of("size = Size(x)  y = " + loop("w = Neg(v)") + "(size, , x)"), {}),
              ElementsAre(1, -2, -4));
  EXPECT_THAT(refusal(model_of("y = " + loop("w = Gather(v, i)") + "(three, , x)")),
              StartsWith("node 'y' (Loop): in iteration 1: node 'w' (Gather): "));
}

TEST(OnnxLoop, StacksItsScanOutputsEvenIfThereAreNone) {
  const std::string stacking =
      "y = Loop<body = b (int64 i, bool go) => (bool go, float w) { w = Gather(x, i) }>";
  EXPECT_THAT(run(model_of(stacking + "(three)")), ElementsAre(-1, 2, 4));
  EXPECT_THAT(result_of(model_of(stacking + "(zero)")).dims(), ElementsAre(0));
}

TEST(OnnxScan, FollowsItsDirections) {
  const auto totals = [](const std::string& directions) {
    return model_of(
        "start = Constant<value_float = 0.0>()  last, y = Scan<num_scan_inputs = 1, " + directions +
        "body = b (float s, float e) => (float t, float t) { t = Add(s, e) }>(start, x)");
  };
  EXPECT_THAT(run(totals("")), ElementsAre(-1, 1, 5));
  EXPECT_THAT(run(totals("scan_input_directions = [1], ")), ElementsAre(4, 6, 5));
  EXPECT_THAT(run(totals("scan_output_directions = [1], ")), ElementsAre(5, 1, -1));
  EXPECT_THAT(run(totals("scan_input_directions = [1], "), {}), ElementsAre(4, 6, 5));
  EXPECT_THAT(run(totals("scan_output_directions = [1], "), {}), ElementsAre(5, 1, -1));
}

TEST(OnnxSequence, IsEditedWhileImporting) {
  EXPECT_THAT(run(model_of(R"(
      parts = SplitToSequence<keepdims = 0>(x)
      last = SequenceAt(parts, back)
      longer = SequenceInsert(parts, last, zero)
      shorter = SequenceErase(longer, one)
      same = Identity(shorter)
      negated = SequenceMap<body = b (float p) => (float q) { q = Neg(p) }>(same)
      boxed = Optional(negated)
      unboxed = OptionalGetElement(boxed)
      y = ConcatFromSequence<axis = 0, new_axis = 1>(unboxed))")),
              ElementsAre(-4, -2, -4));
  EXPECT_THAT(
      run(model_of("two = Add(one, one)  s = SplitToSequence(x, two)  y = SequenceAt(s, one)")),
      ElementsAre(4));
  EXPECT_THAT(run(model_of("s = SequenceConstruct(x, x)  y = SequenceLength(s)"), {}),
              ElementsAre(2));
}

TEST(OnnxTypes, AreCheckedBeforeAnythingIsFolded) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"y = SequenceConstruct(x)", "the output 'y' must be a tensor, but is a sequence of f32"},
      {"s = SequenceConstruct(x)  y = Relu(s)", "(Relu): input 0 must be a tensor"},
      {"y = SequenceAt(x, zero)", "input 0 must be a sequence, but is f32[3]"},
      {"s = SequenceConstruct(x)  y = SequenceAt(s, one)", "position 1 is outside"},
      {"s = SequenceConstruct(x, one)  y = SequenceAt(s, one)", "each tensor of the sequence"},
      {"o = Optional()  y = OptionalGetElement(o)", "the optional is empty"},
      {"y = Not(one)", "input 0 must hold booleans, but 'one' is i64[]"},
      {"f = Cast<to = 1>(one)  y = " + loop("w = Neg(v)") + "(f, , x)", "must be i64 or i32"},
      {"y = " + loop("w = Identity(i)") + "(one, , x)", "like its first value"},
  };
  for (const auto& [nodes, message] : cases)
    EXPECT_THAT(refusal(model_of(nodes)), HasSubstr(message));
}

TEST(OnnxFolding, GoesOnFromAFixedSizeOfASymbolicShape) {
  const Graph graph =
      onnx::import_model(file_of(parse(R"((float[n, 6] x) => (float y) <float half = {0.5}> {
    width = Shape<start = 1>(x)  sizes = Shape(x)  one = Div(width, width)  same = Gather(sizes, one)
    real = Cast<to = 1>(same)  scaled = Mul(real, half)  whole = Cast<to = 7>(scaled)
    y = ConstantOfShape(whole) })")),
                         {});
  EXPECT_EQ(to_string(graph.outputs[0].tensor.shape()), "[3]");
}

/// F0 negates, and each further function calls the one before it `calls` times.
proto::ModelProto tower(int height, int calls) {
  std::string functions = function("F0 (p) => (q) { q = Neg(p) }");
  for (int i = 1; i < height; ++i) {
    const std::string first = calls == 2 ? fmt::format("my.F{}", i - 1) : "Identity";
    functions +=
        function(fmt::format("F{} (p) => (q) {{ h = {}(p)  q = my.F{}(h) }}", i, first, i - 1));
  }
  return model_of(fmt::format("y = my.F{}(x)", height - 1), functions);
}

TEST(OnnxLimits, BoundNesting) {
  EXPECT_THAT(run(tower(onnx::kDeepestNesting, 1)), ElementsAre(1, -2, -4));
  EXPECT_THAT(refusal(tower(onnx::kDeepestNesting + 1, 1)),
              StartsWith("node 'y' (my.F64): subgraphs and function calls are nested"));
  std::string nodes = "r = Neg(x)";
  for (int i = 0; i <= onnx::kDeepestNesting; ++i)
    nodes = "r = " + branch(nodes, "r = Neg(x)") + "(c)";
  EXPECT_THAT(refusal(model_of("c = Less(zero, one)  " + nodes + "y = Neg(r)")),
              HasSubstr("nested more than 64"));
}

TEST(OnnxLimits, BoundUnrolling) {
  const ImportOptions for_gradients{.dims = {{"n", 3}}, .gradients = {"x"}};
  const std::string inner = "w = " + loop("w = Identity(v)") + "(many, , v)";
  EXPECT_THAT(refusal(model_of("y = " + loop(inner) + "(many, , x)"), for_gradients),
              StartsWith("node 'y' (Loop): unrolling loops"));
  EXPECT_THAT(refusal(tower(60, 2)), HasSubstr("more than 100000 operations"));
}

TEST(OnnxLimits, BoundTheFormulasOfSizes) {
  const std::string squaring =
      "size = Size(x)  y = " + loop("s = Mul(v, v)  t = Sub(s, v)  w = Max(t, v)") +
      "(count, , size)";
  EXPECT_THAT(run(model_of("count = Constant<value_int = 4>()  " + squaring), {}),
              ElementsAre(756030));
  EXPECT_EQ(run(model_of("count = Constant<value_int = 99>()  " + squaring), {}).size(), 1);
  std::string growing = "from = Constant<value_ints = [1]>()  to = Constant<value_ints = [-1]>()";
  growing += "v0 = Identity(x)";
  for (int i = 0; i < 40; ++i) {
    growing += fmt::format(
        " r{0} = Slice(v{0}, from, to)  v{1} = Concat<axis = 0>(r{0}, v{0}, r{0})", i, i + 1);
  }
  EXPECT_THAT(refusal(model_of(growing + "y = Identity(v40)"), {}),
              HasSubstr("is a formula of more than 2000"));
}

proto::ModelProto with_sparse_weight(const std::vector<int64_t>& dims, int64_t index) {
  proto::ModelProto model = model_of("y = Mul(x, w)");
  proto::SparseTensorProto& sparse = *model.mutable_graph()->add_sparse_initializer();
  for (const int64_t size : dims) sparse.add_dims(size);
  sparse.mutable_values()->set_name("w");
  sparse.mutable_values()->set_data_type(proto::TensorProto::FLOAT);
  sparse.mutable_values()->add_dims(1);
  sparse.mutable_values()->add_float_data(5);
  sparse.mutable_indices()->set_data_type(proto::TensorProto::INT64);
  sparse.mutable_indices()->add_dims(1);
  sparse.mutable_indices()->add_int64_data(index);
  return model;
}

TEST(OnnxSparse, IsExpandedWithinLimits) {
  EXPECT_THAT(run(with_sparse_weight({2, 3}, 4)), ElementsAre(0, 0, 0, 0, 10, 0));
  EXPECT_THAT(refusal(with_sparse_weight({3}, 3)),
              HasSubstr("'w': its sparse index 3 lies outside [3]"));
  EXPECT_THAT(refusal(with_sparse_weight({1 << 30, 3}, 0)), HasSubstr("which is the limit"));
}

}  // namespace
}  // namespace tilewright
