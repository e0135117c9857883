// ONNX's own node tests, compiled and run in this process. write_node_suite.py generates them.
//
// Many feed axes, pads or scales at run time, where real models hold constants. So a test that is
// refused gets a second try, with such operands frozen.
#include <gtest/gtest.h>

#include <array>
#include <iostream>
#include <regex>

#include "codegen/library/loaded_model.h"
#include "codegen/llvm/targets.h"
#include "driver/commands/model_inputs.h"
#include "driver/commands/verify/compare_arrays.h"
#include "driver/compile/build_model.h"
#include "frontends/data_set.h"
#include "frontends/onnx/importer.h"
#include "frontends/tensor_file.h"
#include "tests/cases.h"

namespace tilewright {
namespace {

namespace fs = std::filesystem;

/// Those of ONNX 1.24 that pass, in each of the shards.
constexpr std::array kLeastPasses = {485, 489, 485, 492};

/// Its expected values are the reference evaluator's, from which ONNX Runtime differs.
constexpr std::string_view kDisputed =
    "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True";

/// Their expected values are NumPy's random numbers. tests/python checks the distributions.
constexpr const char* kDrawn = "test_(bernoulli.*|training_dropout(_default)?(_mask)?)";

std::vector<std::string> port_names(const std::vector<onnx::FilePort>& ports) {
  return map_each(ports, [](const auto& port) { return port.name; });
}

/// Whether all inputs and outputs are tensors that the C interface can carry.
bool is_plain(const onnx::ModelFile& file) {
  const auto can_carry = [](const onnx::FilePort& port) {
    return port.is_tensor && onnx::find_type(port.type_code);
  };
  return std::ranges::all_of(file.graph.inputs, can_carry) &&
         std::ranges::all_of(file.graph.outputs, can_carry);
}

onnx::ModelFile with_frozen_operands(onnx::ModelFile file, const fs::path& data) {
  constexpr int64_t kLongest = 10;
  const auto files = data_set_files(data, "input", port_names(file.graph.inputs));
  for (const auto& [name, path] : files) {
    const Array value = read_tensor(path);
    const bool is_data = std::ranges::any_of(file.graph.nodes, [&](const onnx::FileNode& node) {
      return !node.inputs.empty() && node.inputs.front() == name;
    });
    const bool is_index = is_signed(value.type()) || value.type() == DType::Bool || !is_data;
    if (!is_index || value.dims().size() > 1 || value.size() > kLongest) continue;
    std::erase_if(file.graph.inputs, [&](const onnx::FilePort& port) { return port.name == name; });
    file.graph.initializers.push_back(onnx::read_tensor_file(path));
    file.graph.initializers.back().name = name;
  }
  return file;
}

Tolerance tolerance_for(const std::string& test, DType type) {
  // A transform's exact zeros come from large terms that cancel.
  const bool is_fourier = test.starts_with("test_dft") || test.starts_with("test_stft");
  const double absolute = is_fourier ? 1e-3 : 1e-6;
  if (!is_half(type)) return {1e-3, absolute};
  return {type == DType::F16 ? 0x1p-9 : 0x1p-6, absolute};  // Two units in the last place.
}

class NodeTest {
 public:
  explicit NodeTest(const fs::path& folder)
      : name_(folder.filename()),
        data_(folder / "test_data_set_0"),
        file_(onnx::read_model_file(folder / "model.onnx")) {}

  /// False if it is refused. A wrong result also fails the running test.
  [[nodiscard]] bool passes(const Target& target) const {
    if (!is_plain(file_)) return false;
    std::vector<Array> found;
    try {
      found = run_or_freeze(target);
    } catch (const UserError& error) {
      std::cout << name_ << " is refused: " << error.what() << "\n";
      return false;
    }
    const auto files = data_set_files(data_, "output", port_names(file_.graph.outputs));
    for (size_t i = 0; i < file_.graph.outputs.size(); ++i) {
      const std::string& output = file_.graph.outputs[i].name;
      const Array expected = read_tensor(files.at(output));
      if (std::regex_match(name_, std::regex(kDrawn))) {
        EXPECT_EQ(found.at(i).type(), expected.type());
        EXPECT_EQ(found.at(i).dims(), expected.dims());
        continue;
      }
      const Tolerance tolerance = tolerance_for(name_, expected.type());
      EXPECT_EQ(compare_arrays(found.at(i), expected, tolerance).difference, "") << output;
    }
    return true;
  }

 private:
  [[nodiscard]] std::vector<Array> run_or_freeze(const Target& target) const {
    try {
      return run(file_, target);
    } catch (const UserError&) {
      return run(with_frozen_operands(file_, data_), target);
    }
  }

  [[nodiscard]] std::vector<Array> run(const onnx::ModelFile& file, const Target& target) const {
    ModelOptions options;
    options.definition = std::make_shared<Model>(Model{onnx::import_model(file, {})});
    const ModelPlan plan = plan_model(options, target);
    const Build build = build_model(plan, target, options);
    auto files = data_set_files(data_, "input", port_names(file_.graph.inputs));
    std::erase_if(files,
                  [&](const auto& entry) { return !contains(names_of(plan.inputs), entry.first); });
    return LoadedModel(build.model).run(read_inputs(plan.inputs, files, MissingInput::IsRefused));
  }

  std::string name_;
  fs::path data_;
  onnx::ModelFile file_;
};

class NodeSuite : public testing::TestWithParam<size_t> {};

TEST_P(NodeSuite, PassesEnoughAndGetsNoneWrong) {
  ASSERT_TRUE(fs::is_directory(TILEWRIGHT_NODE_SUITE))
      << "scripts/test generates ONNX's node tests";
  const Target target = resolve_target("host", 1);
  const std::vector<fs::path> tests = folders_in(TILEWRIGHT_NODE_SUITE);
  int passes = 0;
  for (size_t i = GetParam(); i < tests.size(); i += kLeastPasses.size()) {
    if (tests[i].filename() == kDisputed) continue;
    SCOPED_TRACE(tests[i].filename().string());
    EXPECT_NO_THROW(passes += NodeTest(tests[i]).passes(target) ? 1 : 0);
  }
  std::cout << passes << " tests pass\n";
  EXPECT_GE(passes, kLeastPasses.at(GetParam()));
}

INSTANTIATE_TEST_SUITE_P(Shard, NodeSuite, testing::Range(size_t{0}, kLeastPasses.size()));

}  // namespace
}  // namespace tilewright
