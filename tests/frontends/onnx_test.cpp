// Models are written in ONNX's text syntax, where a node goes by the name of its first output.
#include <gmock/gmock.h>
#include <google/protobuf/text_format.h>
#include <onnx/defs/parser.h>

#include <cstdlib>
#include <fstream>
#include <sstream>

#include "frontends/model.h"
#include "ir/error.h"
#include "ir/printer.h"
#include "te/interpreter.h"

namespace tilewright {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::Pair;
using testing::StartsWith;

onnx::ModelProto parse(const std::string& graph, int opset = 18) {
  const std::string text = fmt::format(R"(<opset_import: ["" : {}]> test {})", opset, graph);
  onnx::ModelProto model;
  const auto status = onnx::OnnxParser::Parse(model, text.c_str());
  EXPECT_TRUE(status.IsOK()) << status.ErrorMessage();
  return model;
}

std::string output_shape(const Graph& graph) { return to_string(graph.outputs[0].tensor.shape()); }

std::vector<double> run(const Graph& graph, std::vector<int64_t> dims,
                        const std::vector<double>& x) {
  return interpret(graph.program, {Array::of_reals(DType::F32, std::move(dims), x)})[0].reals();
}

std::string contents(const fs::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

class OnnxImport : public testing::Test {
 protected:
  void SetUp() override {
    std::string name = testing::TempDir() + "tilewright_XXXXXX";
    ASSERT_NE(mkdtemp(name.data()), nullptr);
    folder = name;
    fs::create_directory(folder / "model");
  }
  void TearDown() override { fs::remove_all(folder); }

  fs::path write(const std::string& name, const std::string& bytes) {
    std::ofstream(folder / name, std::ios::binary) << bytes;
    return folder / name;
  }

  fs::path save(const onnx::ModelProto& model) {
    return write("model/net.onnx", model.SerializeAsString());
  }

  Graph load(const std::string& graph, const ImportOptions& options = {}) {
    return load_model(save(parse(graph)), options);
  }

  /// The message, after the name of the file that each must start with.
  static std::string refusal(const fs::path& path, const ImportOptions& options = {}) {
    try {
      load_model(path, options);
    } catch (const UserError& error) {
      EXPECT_THAT(error.what(), StartsWith(path.string() + ": "));
      return std::string(error.what()).substr(path.string().size() + 2);
    }
    return "the model was accepted";
  }

  std::string refusal_of(const std::string& graph, const ImportOptions& options = {}) {
    return refusal(save(parse(graph)), options);
  }

  /// A model that adds two floats, found at byte 1 of `location`, to its input.
  fs::path with_external_data(const std::string& location) {
    onnx::ModelProto model =
        parse("(float[2] x) => (float[2] y) <float[2] w = {0, 0}> { y = Add(x, w) }");
    onnx::TensorProto& weight = *model.mutable_graph()->mutable_initializer(0);
    weight.set_data_location(onnx::TensorProto::EXTERNAL);
    for (const auto& [key, value] : {std::pair("location", location), {"offset", "1"}}) {
      onnx::StringStringEntryProto& entry = *weight.add_external_data();
      entry.set_key(key);
      entry.set_value(value);
    }
    return save(model);
  }

  fs::path folder;
};

TEST_F(OnnxImport, FoldsShapeArithmeticToSymbols) {
  const Graph graph = load(R"((float[batch, 6, length] x) => (float y)
      <int64[1] zero = {0}, int64[1] one = {1}, int32 two = {2}, int64[1] rest = {-1}> {
    sizes = Shape(x)
    narrow = Cast<to = 6>(sizes)
    doubled = Mul(narrow, two)
    wide = Cast<to = 7>(doubled)
    front = Slice(wide, zero, one)
    rows = ReduceProd(front)
    last = Gather(sizes, rest)
    target = Concat<axis = 0>(rows, rest, last)
    y = Reshape(x, target)
  })");
  EXPECT_EQ(output_shape(graph), "[batch * 2, 3, length]");
  EXPECT_EQ(graph.program.stages.size(), 2);
  EXPECT_THAT(to_string(graph.program), Not(HasSubstr("require")));
}

TEST_F(OnnxImport, ReturnsASymbolicShape) {
  const Graph graph = load("(float[n, 2] x) => (int64[2] y) { y = Shape(x) }");
  EXPECT_THAT(run(graph, {0, 2}, {}), ElementsAre(0, 2));
}

TEST_F(OnnxImport, FixesAndSamplesSizes) {
  const std::string model =
      "(float[n, ?] a, float[n, m] b) => (float y) { y = Concat<axis = 1>(a, b) }";
  EXPECT_EQ(output_shape(load(model, {.dims = {{"m", 4}}})), "[n, a_1 + 4]");
  EXPECT_EQ(to_string(load(model, {.shapes = {{"a", {2, 3}}}}).inputs[1].tensor.shape()), "[2, m]");
  EXPECT_EQ(estimate(load(model, {.samples = {{"n", {7}}}}).inputs[0].tensor.shape()[0]), 7);
  EXPECT_THAT(refusal_of(model, {.dims = {{"N", 1}}}), HasSubstr("did you mean 'n'?"));
  EXPECT_THAT(refusal_of(model, {.dims = {{"n", -1}}}), HasSubstr("'n' cannot be -1"));
  EXPECT_THAT(refusal_of(model, {.shapes = {{"a", {2}}}}), HasSubstr("declares [n, a_1]"));
  EXPECT_THAT(refusal_of(model, {.dims = {{"n", 1}}, .shapes = {{"a", {2, 3}}}}),
              HasSubstr("'n' is already 1"));
}

TEST_F(OnnxImport, TakesOnlyWhatTheOutputsNeedInAnyOrder) {
  const std::string model =
      "(float[2] x) => (float[2] z) { z = Mystery(y)  y = Neg(positive)  positive = Relu(x) }";
  EXPECT_THAT(run(load(model, {.outputs = {"y"}}), {2}, {-1, 2}), ElementsAre(0, -2));
  EXPECT_THAT(refusal_of(model, {.outputs = {"positiv"}}), HasSubstr("did you mean 'positive'?"));
}

TEST_F(OnnxImport, ReadsTheAttributeFormsOfOldOpsets) {
  const Graph graph = load_model(save(parse(R"((float[1, 3] x, float[1] w = {2}) => (float y) {
    clipped = Clip<max = 1.0>(x)
    cut = Slice<starts = [1], ends = [9], axes = [1]>(clipped)
    padded = Pad<pads = [1, 0, 0, 0], value = 1.0>(cut)
    deep = Unsqueeze<axes = [0]>(padded)
    shares = Softmax(deep)
    y = Mul(shares, w)
  })",
                                            9)));
  EXPECT_THAT(run(graph, {1, 3}, {0, 5, 6}), ElementsAre(0.5, 0.5, 0.5, 0.5));
}

TEST_F(OnnxImport, ListsAllUnsupportedOperatorsAtOnce) {
  const fs::path path = save(
      parse("(float[n] x) => (float[n] y) { a = Warp(x)  b = Fold(a)  c = Warp(b)  y = Relu(c) }"));
  EXPECT_THAT(refusal(path), HasSubstr("\n  'Fold' in node 'b'\n  'Warp' in nodes 'a', 'c'\n"));
  const ModelSummary summary = summarize_model(path);
  EXPECT_EQ(summary.inputs.at(0).type, "f32[n]");
  EXPECT_THAT(summary.operator_counts,
              ElementsAre(Pair("Fold", 1), Pair("Relu", 1), Pair("Warp", 2)));
  EXPECT_THAT(summary.unsupported.at(1).nodes, ElementsAre("a", "c"));
}

TEST_F(OnnxImport, NamesTheNodeAndItsInputs) {
  EXPECT_THAT(
      refusal_of("(float[2, 3] left, float[4, 5] right) => (float y) { y = MatMul(left, right) }"),
      AllOf(StartsWith("node 'y' (MatMul): cannot multiply"),
            HasSubstr("input 1: 'right', f32[4, 5]")));
}

TEST_F(OnnxImport, TakesABatchToBeOneUnlessItIsSampled) {
  const auto typical = [&](const std::string& shape, const ImportOptions& options = {}) {
    const Graph graph = load("(float[" + shape + "] x) => (float y) { y = Relu(x) }", options);
    return map_each(graph.inputs[0].tensor.shape(), estimate);
  };
  EXPECT_THAT(typical("N, 3, H, 8"), ElementsAre(1, 3, 128, 8));
  EXPECT_THAT(typical("N, 3, 8, 8", {.samples = {{"N", {4}}}}), ElementsAre(4, 3, 8, 8));
  EXPECT_THAT(typical("Batch_size, length"), ElementsAre(1, 128));
  EXPECT_THAT(typical("batch, 784"), ElementsAre(128, 784));
  EXPECT_THAT(typical("M, K"), ElementsAre(128, 128));
}

TEST_F(OnnxImport, TakesShapesFromRunTimeValues) {
  struct Case {
    std::string node;
    std::vector<int64_t> values;
    std::vector<double> expected;
  };
  const std::vector<Case> cases = {
      {"y = Pad(x, n)", {2, -1}, {0, 0, 1, 2}},
      {"y = Pad<mode = \"reflect\">(x, n)", {2, 1}, {3, 2, 1, 2, 3, 2}},
      {"y = Tile(x, n)", {2}, {1, 2, 3, 1, 2, 3}},
      {"z, y = Split(x, n)", {1, 2}, {2, 3}},
      {"y = ConstantOfShape(n)", {2, 1}, {0, 0}},
      {"y = Expand(x, n)", {2, 1}, {1, 2, 3, 1, 2, 3}},
      {"f = Cast<to = 1>(n)  s = ReduceMin(x)  y = Range(s, f, s)", {4}, {1, 2, 3}},
  };
  for (const auto& [node, values, expected] : cases) {
    const Graph graph =
        load(fmt::format("(float[3] x, int64[{}] n) => (float y) {{ {} }}", values.size(), node));
    const std::vector<Array> inputs = {
        Array::of_reals(DType::F32, {3}, {1, 2, 3}),
        Array::of_integers(DType::I64, {std::ssize(values)}, values)};
    EXPECT_EQ(interpret(graph.program, inputs)[0].reals(), expected) << node;
  }
}

TEST_F(OnnxImport, RefusesMalformedNodes) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"y = Add(x)", "input 1 is missing"},
      {"y = Relu(x, x)", "input 1 is one too many"},
      {"y, z = Relu(x)", "output 1 ('z') is not supported"},
      {"y = Concat(x)", "'axis' is missing"},
      {"y = Elu<alpha = 1>(x)", "is an integer, but must be a float"},
      {"y = Elu<alpah = 2.0>(x)", "did you mean 'alpha'?"},
      {"y = Gelu<approximate = \"fast\">(x)", "use one of none, tanh"},
      {"y = Cast<to = 8>(x)", "string is not supported"},
      {"y = Reshape(x, x)", "'shape' must hold i64 or i32, but 'x' is f32[2]"},
      {"y = Unsqueeze(x, n)", "'axes' must be known at compile time"},
      {"y = Expand(x, huge)", "64 bits"},
      {"y = Relu(nothing)", "reads 'nothing', but no input"},
      {"y = Relu(x)  y = Neg(x)", "'y' is defined twice"},
      {"y = Relu(z)  z = Neg(y)", "cycle: node 'y' (Relu) reads 'z', node 'z' (Neg) reads 'y'"},
  };
  for (const auto& [nodes, message] : cases) {
    EXPECT_THAT(refusal_of("(float[2] x, int64[1] n) => (float y) "
                           "<int64[3] huge = {4294967296, 4294967296, 2}> {" +
                           nodes + "}"),
                HasSubstr(message));
  }
}

TEST_F(OnnxImport, RefusesFilesThatHoldNoModel) {
  const std::string graph = "(float[2] x) => (float[2] y) { y = Relu(x) }";
  EXPECT_THAT(refusal(folder / "absent.onnx"), HasSubstr("no such file"));
  EXPECT_THAT(refusal(folder), HasSubstr("a folder"));
  EXPECT_THAT(refusal(write("empty.onnx", "")), HasSubstr("empty"));
  EXPECT_THAT(refusal(write("lfs.onnx", "version https://git-lfs.github.com/spec/v1\n")),
              HasSubstr("git lfs pull"));
  EXPECT_THAT(refusal(write("net.pt", "weights")), HasSubstr(".onnx"));
  EXPECT_THAT(refusal(save(parse(graph, 99))), HasSubstr("opset 99"));
  const std::string whole = parse(graph).SerializeAsString();
  for (size_t length = 1; length < whole.size(); ++length) {
    EXPECT_THAT(refusal(write("cut.onnx", whole.substr(0, length))), HasSubstr("truncated"));
  }
}

TEST_F(OnnxImport, ChecksAnInitializerBeforeAllocatingIt) {
  EXPECT_THAT(refusal_of("() => (float w) <float[1000000, 1000000] w = {1}> {}"),
              AllOf(StartsWith("initializer 'w'"), HasSubstr("the file holds 4")));
}

TEST_F(OnnxImport, ReadsExternalDataOnlyFromItsOwnFolder) {
  const std::string bytes("?\0\0\x80\x3f\0\0\0\x40", 9);  // 1 and 2, after one byte.
  write("model/inside.bin", bytes);
  write("model/short.bin", bytes.substr(0, 8));
  const fs::path outside = write("outside.bin", bytes);
  fs::create_symlink(outside, folder / "model/link.bin");

  EXPECT_THAT(run(load_model(with_external_data("inside.bin")), {2}, {10, 20}),
              ElementsAre(11, 22));
  EXPECT_THAT(refusal(with_external_data("short.bin")), HasSubstr("8 bytes are needed"));
  EXPECT_THAT(refusal(with_external_data("absent.bin")), HasSubstr("'absent.bin': No such file"));
  for (const char* location : {"../outside.bin", "link.bin", outside.c_str()}) {
    EXPECT_THAT(refusal(with_external_data(location)), HasSubstr("outside the model's folder"));
  }
  EXPECT_THAT(refusal(with_external_data("absent/../link.bin")), HasSubstr("'absent/../link.bin'"));
}

TEST_F(OnnxImport, ReadsExternalDataFromTheFolderThatItsLinkLeadsTo) {
  const std::string bytes("?\0\0\x80\x3f\0\0\0\x40", 9);
  fs::create_directories(folder / "blobs");
  fs::create_symlink(write("blobs/7c1f", bytes), folder / "model/weights.bin");
  fs::create_symlink(write("secret.bin", bytes), folder / "model/escape.bin");
  // As in Hugging Face's cache, where a snapshot's files are links to blobs.
  const auto cached = [&](const std::string& location) {
    const fs::path file = with_external_data(location);
    fs::rename(file, folder / "blobs/09ab");
    fs::remove(folder / "model/cached.onnx");
    fs::create_symlink("../blobs/09ab", folder / "model/cached.onnx");
    return folder / "model/cached.onnx";
  };
  EXPECT_THAT(run(load_model(cached("weights.bin")), {2}, {10, 20}), ElementsAre(11, 22));
  for (const char* location : {"escape.bin", "../secret.bin"}) {
    EXPECT_THAT(refusal(cached(location)), HasSubstr("outside the model's folder"));
  }
  EXPECT_THAT(refusal(with_external_data("weights.bin")), HasSubstr("outside the model's folder"));
}

TEST_F(OnnxImport, FollowsALongChainWithoutRecursion) {
  constexpr int kLength = 20000;
  std::string nodes;
  for (int i = kLength; i > 0; --i) nodes += fmt::format("t{} = Neg(t{}) ", i, i - 1);
  const Graph graph = load(fmt::format("(float[1] t0) => (float[1] t{}) {{ {} }}", kLength, nodes));
  EXPECT_THAT(run(graph, {1}, {3}), ElementsAre(3));
}

TEST(Example, MatchesItsSource) {
  const fs::path folder = fs::path(TILEWRIGHT_SOURCE_DIR) / "examples/conv_sigmoid";
  onnx::ModelProto model;
  ASSERT_TRUE(
      google::protobuf::TextFormat::ParseFromString(contents(folder / "model.textproto"), &model));
  EXPECT_EQ(model.SerializeAsString(), contents(folder / "model.onnx"));
}

}  // namespace
}  // namespace tilewright
