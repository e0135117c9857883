// What the stored cases do not show of the TensorFlow importer: its choices, and its refusals.
#include <gmock/gmock.h>

#include <algorithm>
#include <fstream>
#include <iterator>

#include "frontends/tensorflow/converters.h"
#include "frontends/tensorflow/importer.h"
#include "graph/patterns.h"
#include "ir/error.h"
#include "te/interpreter.h"
#include "tests/generated_section.h"

namespace tilewright {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;

const fs::path seeds = TILEWRIGHT_SOURCE_DIR "/tests/data/fuzz/tensorflow";
const fs::path cases = TILEWRIGHT_SOURCE_DIR "/tests/data/cases/tensorflow";

std::string bytes_of(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

Model import_graph(const std::string& bytes, const ImportOptions& options = {}) {
  return tensorflow::import_model(tensorflow::parse_graph("g.pb", bytes), options);
}

std::string refusal(const std::string& bytes, const ImportOptions& options = {}) {
  try {
    import_graph(bytes, options);
  } catch (const UserError& error) {
    return error.what();
  }
  return "accepted";
}

std::string node(const std::string& name, const std::string& op,
                 const std::vector<std::string>& inputs, const std::string& rest = "") {
  return fmt::format("node {{ name: '{}' op: '{}' input: [{}] {} }}\n", name, op,
                     join(map_each(inputs, quote)), rest);
}

std::string constant_node(const std::string& name, const std::string& tensor) {
  return node(name, "Const", {}, "attr { key: 'value' value { tensor { " + tensor + " } } }");
}

const std::string input_x = node("x", "Placeholder", {},
                                 "attr { key: 'dtype' value { type: DT_FLOAT } } "
                                 "attr { key: 'shape' value { shape { dim { size: 3 } } } }");

/// A length-delimited field of fewer than 128 bytes.
std::string field(int number, const std::string& content) {
  return std::string{static_cast<char>(number * 8 + 2), static_cast<char>(content.size())} +
         content;
}

std::vector<std::string> names(const std::vector<Port>& ports) {
  return map_each(ports, [](const Port& port) { return port.name; });
}

TEST(TensorFlow, ReturnsTheSinksAndSaysSo) {
  const Model model = import_graph(input_x + node("a", "Neg", {"x"}) + node("b", "Abs", {"x:0"}) +
                                   constant_node("unread", "dtype: DT_FLOAT"));
  EXPECT_THAT(names(model.outputs), ElementsAre("a", "b"));
  EXPECT_THAT(model.warnings, ElementsAre(HasSubstr("sinks: 'a', 'b'")));
}

TEST(TensorFlow, ImportsOnlyWhatTheOutputsNeed) {
  const Model model =
      import_graph(input_x + node("labels", "Placeholder", {}) + node("a", "Neg", {"x"}) +
                       node("loss", "Unknown", {"a", "labels"}),
                   {.outputs = {"a:0"}});
  EXPECT_THAT(names(model.inputs), ElementsAre("x"));
  EXPECT_THAT(names(model.outputs), ElementsAre("a"));
  EXPECT_TRUE(model.warnings.empty());
}

TEST(TensorFlow, FollowsABranchOnAConstant) {
  const std::string text = bytes_of(seeds / "branches.pbtxt");
  const Array x = Array::of_reals(DType::F32, {1, 3}, {1, 2, 3});
  EXPECT_THAT(interpret(import_graph(text).program, {x}).at(0).reals(), ElementsAre(-1, -2, -3));
  EXPECT_THAT(refusal(text, {.outputs = {"cond/noisy"}}), HasSubstr("never taken"));
  EXPECT_THAT(refusal(text, {.shapes = {{"training", {}}}}), HasSubstr("such as 'training'"));
}

TEST(TensorFlow, ConvolvesChannelsFirstWithAShortListOfHalves) {
  const Model model = import_graph("\xef\xbb\xbf\r\n" + bytes_of(seeds / "convolution.pbtxt"));
  const Array x = Array::of_reals(DType::F16, {1, 2, 1, 3}, {1, 2, 3, 4, 5, 6});
  EXPECT_THAT(interpret(model.program, {x}).at(0).reals(), ElementsAre(30, 23, 10));
}

TEST(TensorFlow, DoesNotAllocateAConstantOfOneValue) {
  const auto splat = [](int64_t size) {
    return constant_node("c",
                         fmt::format("dtype: DT_FLOAT float_val: 1 tensor_shape {{ dim {{ size: "
                                     "{0} }} dim {{ size: {0} }} }}",
                                     size));
  };
  for (const Stage& stage : import_graph(splat(1 << 15)).program.stages) {
    EXPECT_TRUE(stage.is_computed() || estimated_elements(stage.tensor) == 1);
  }
  EXPECT_THAT(refusal(splat(1 << 20)), HasSubstr("too large"));
  EXPECT_THAT(refusal(splat(int64_t{1} << 62)), HasSubstr("too large"));
}

TEST(TensorFlow, RecoversDilatedConvolutions) {
  const Model model = load_model(cases / "tf_seed_dilated_pow/model.pb");
  EXPECT_THAT(to_string(model.program), testing::Not(HasSubstr("batched")));
}

TEST(TensorFlow, TransposesOnlyTheInputOfAConvolutionalNetwork) {
  const Model model = load_model(cases / "tf_keras_mobilenet/model.pb");
  const auto transposes_a_map = [](const Stage& stage) {
    return stage.name() == "transposed" && stage.tensor.rank() == 4 &&
           !is_static(stage.tensor.shape()) && !is_reshape(stage);
  };
  EXPECT_EQ(std::ranges::count_if(model.program.stages, transposes_a_map), 1);
}

TEST(TensorFlow, ChecksTypesBeforeFolding) {
  const std::string list = " tensor_shape { dim { size: 1 } }";
  EXPECT_THAT(refusal(input_x + constant_node("at", "dtype: DT_FLOAT" + list) +
                      constant_node("n", "dtype: DT_INT32 int_val: 1" + list) +
                      node("cut", "Slice", {"x", "at", "n"})),
              HasSubstr("g.pb:4:1: node 'cut' (Slice): 'begin' must hold i32 or i64, but 'at'"));
}

TEST(TensorFlow, RefusesANegativeIndexAtRunTime) {
  const Model model = import_graph(input_x + constant_node("at", "dtype: DT_INT32 int_val: -1") +
                                   node("pick", "Gather", {"x", "at"}));
  EXPECT_THAT([&] { interpret(model.program, {Array(DType::F32, {3})}); },
              testing::ThrowsMessage<UserError>(HasSubstr("'pick' (Gather): an index is out")));
}

TEST(TensorFlow, ListsAllUnsupportedNodesByType) {
  EXPECT_THAT(
      refusal(input_x + node("a", "Qr", {"x"}) + node("b", "Lu", {"a"}) + node("c", "Qr", {"b"})),
      HasSubstr("'Lu' in node 'b'\n  'Qr' in nodes 'a', 'c'"));
}

TEST(TensorFlow, RefusesMalformedGraphs) {
  const std::vector<std::pair<std::string, std::string>> graphs = {
      {node("y", "Neg", {"z"}), "reads 'z'"},
      {node("y", "Neg", {"x:1"}), "no tensor 'x:1'"},
      {node("y", "Neg", {"x", "x"}), "one too many"},
      {node("y", "Add", {"x"}), "input 1 is missing"},
      {node("x", "Neg", {"x"}), "defined twice"},
      {node("a", "Add", {"x", "b"}) + node("b", "Neg", {"a"}), "has a cycle"},
      {node("w", "VariableV2", {}) + node("y", "Add", {"x", "w"}), "not frozen"},
      {node("in", "Enter", {"x"}) + node("m", "Merge", {"in", "next"}) +
           node("next", "NextIteration", {"m"}) + node("out", "Exit", {"m"}) +
           node("y", "Add", {"x", "out"}),
       "LoopCond"},
      {constant_node("c", "dtype: DT_FLOAT tensor_content: 'abc'") + node("y", "Add", {"x", "c"}),
       "holds 3 bytes, but f32[] takes 4"},
      {constant_node("c", "dtype: DT_STRING") + node("y", "Add", {"x", "c"}), "DT_STRING"},
      {node("y", "f", {}) + "library { function { signature { name: 'f' } "
                            "node_def { name: 'again' op: 'f' } } }",
       "without recursion"},
      {"node { name: 'y' inptu: 'x' }", "g.pb:2:"},
      {"node { name: 'y'", "g.pb:2:"},
  };
  for (const auto& [rest, reason] : graphs) EXPECT_THAT(refusal(input_x + rest), HasSubstr(reason));
}

TEST(TensorFlow, TellsWhatAnotherKindOfFileIs) {
  const std::string graph = field(1, field(1, "x") + field(2, "NoOp"));
  const std::string meta_graph = field(1, field(5, "2.0")) + field(2, graph);
  const std::vector<std::pair<std::string, std::string>> files = {
      {"", "empty"},
      {graph.substr(0, graph.size() - 1), "truncated"},
      {"\x07\x01\x02", "corrupt"},
      {meta_graph, "MetaGraph"},
      {"# comment\nmeta_info_def {}", "MetaGraph"},
      {field(2, meta_graph), "SavedModel"},
      {bytes_of(TILEWRIGHT_SOURCE_DIR "/examples/conv_sigmoid/model.onnx"), "ONNX model"},
      {bytes_of(cases / "tf_gather_pbtxt/test_data_set_0/input_0.pb"), "ONNX tensor"},
  };
  for (const auto& [bytes, reason] : files) EXPECT_THAT(refusal(bytes), HasSubstr(reason));
}

TEST(TensorFlow, ImportsEachFuzzSeedAndSurvivesItsDamage) {
  for (const auto& entry : fs::directory_iterator(seeds)) {
    SCOPED_TRACE(entry.path().string());
    const std::string whole = bytes_of(entry.path());
    EXPECT_EQ(refusal(whole), "accepted");
    int refusals = 0;
    for (size_t i = 0; i < whole.size(); ++i) {
      std::string damaged = whole;
      ++damaged[i];
      refusals += refusal(damaged) != "accepted" ? 1 : 0;
    }
    EXPECT_GT(refusals, 0);
  }
}

TEST(TensorFlowPage, ListsTheOperators) {
  const std::vector<std::pair<std::string, tensorflow::Converters>> families = {
      {"Constants, sizes, identities", tensorflow::constant_converters()},
      {"Elementwise", tensorflow::elementwise_converters()},
      {"Convolutions, pools", tensorflow::window_converters()},
      {"Other layers", tensorflow::layer_converters()},
      {"Reductions", tensorflow::reduction_converters()},
      {"Rearranging", tensorflow::shape_converters()},
      {"Picking, placing", tensorflow::pick_converters()},
      {"Lists", tensorflow::list_converters()},
      {"Quantised", tensorflow::quantized_converters()},
      {"Random numbers", tensorflow::random_converters()},
  };
  std::string table = "| Family | Operators |\n|---|---|\n";
  size_t count = 0;
  for (const auto& [title, converters] : families) {
    const auto types = map_each(converters, [](const auto& entry) { return entry.first; });
    table += fmt::format("| {} | {} |\n", title, join(types));
    count += types.size();
  }
  EXPECT_EQ(count, tensorflow::all_converters().size());
  expect_generated_section("tensorflow.md", "TensorFlow operators", table);
}

}  // namespace
}  // namespace tilewright
