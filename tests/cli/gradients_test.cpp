// The --grad flag. tests/te checks the gradients' values in general.

#include <nlohmann/json.hpp>

#include "frontends/npy.h"
#include "ir/support.h"
#include "tests/cli/library.h"
#include "tests/cli/sandbox.h"

namespace tilewright {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

class GradFlag : public Sandbox {
 protected:
  void SetUp() override {
    write("k.te",
          "input x: f32[3]\n"
          "input ids: i64[2]\n"
          "const w = f32([2, 3, 4])\n"
          "let hidden[i: 3] = x[i] * w[i]\n"
          "output y[i: 2] = hidden[ids[i]] * hidden[ids[i]]\n"
          "output top = argmax(x, axis=0)\n");
    write_floats("x", {1, 2, 3});
    write("ids.npy", encode_npy(Array::of_integers(DType::I64, {2}, {1, 1})));
  }

  void write_floats(const std::string& name, const std::vector<double>& values) const {
    write(name + ".npy", encode_npy(Array::of_reals(DType::F32, {std::ssize(values)}, values)));
  }

  [[nodiscard]] std::vector<double> result(const std::string& name) const {
    return read_npy(path("out/" + name + ".npy")).reals();
  }

  /// "x ids -> y top"
  [[nodiscard]] std::string ports_with(const std::string& flags) const {
    EXPECT_THAT(shell("tilewright compile k.te -o net " + flags), succeeds());
    const auto signature = nlohmann::json::parse(Library(path("net.so")).signature());
    const auto names = [&](const char* role) {
      const auto name_of = [](const nlohmann::json& port) {
        return port["name"].get<std::string>();
      };
      return join(map_each(signature[role], name_of), " ");
    };
    return names("inputs") + " -> " + names("outputs");
  }
};

TEST_F(GradFlag, AddsPortsThatOutputCanSelect) {
  EXPECT_EQ(ports_with("--grad w,x"), "x ids d_y -> y top d_w d_x");
  EXPECT_EQ(ports_with("--grad w --grad x --output d_x"), "x ids d_y -> d_x");
  EXPECT_EQ(ports_with("--grad x --output hidden"), "x ids d_hidden -> hidden d_x");
  EXPECT_EQ(ports_with("--grad x,w --output d_w --output hidden"), "x ids d_hidden -> d_w hidden");
}

TEST_F(GradFlag, TakesInputsWeightsAndIntermediates) {
  write_floats("d_y", {1, 10});
  ASSERT_THAT(shell("tilewright run k.te --grad x,w,hidden -o out "
                    "--input x=x.npy ids=ids.npy d_y=d_y.npy"),
              succeeds());
  EXPECT_THAT(result("d_hidden"), ElementsAre(0, 132, 0));
  EXPECT_THAT(result("d_x"), ElementsAre(0, 396, 0));
  EXPECT_THAT(result("d_w"), ElementsAre(0, 264, 0));
}

TEST_F(GradFlag, KeepsTensorsThatTheImporterWouldFoldAway) {
  write_model("m.onnx", port("input", "x", {"3"}) + port("output", "y", {"3"}) +
                            "initializer { name: 'half' data_type: 1 float_data: 1.25 } "
                            "node { op_type: 'Add' input: ['half', 'half'] output: 'most' } "
                            "node { op_type: 'Identity' input: 'x' output: 'same' } "
                            "node { op_type: 'Clip' input: ['same', '', 'most'] output: 'cut' } "
                            "node { op_type: 'Add' input: ['cut', 'x'] output: 'y' }");
  write_floats("d_y", {1, 10, 100});
  ASSERT_THAT(shell("tilewright run m.onnx --grad x,same,half -o out --input x=x.npy d_y=d_y.npy"),
              succeeds());
  EXPECT_THAT(result("d_same"), ElementsAre(1, 10, 0));
  EXPECT_THAT(result("d_x"), ElementsAre(2, 20, 100));
  EXPECT_THAT(result("d_half"), ElementsAre(200));
}

TEST_F(GradFlag, WorksWithEveryCommand) {
  ASSERT_THAT(shell("cp $SOURCE/tests/data/cases/gradient/grad_conv_sigmoid/model.onnx m.onnx"),
              succeeds());
  EXPECT_THAT(shell("tilewright inspect m.onnx --grad x,w --output d_w").out,
              AllOf(HasSubstr("d_y"), HasSubstr("d_w")));
  EXPECT_THAT(shell("tilewright bench m.onnx --grad x --time 0.05s").out, HasSubstr("ConvGrad"));
  const Outcome tuned = shell("tilewright tune m.onnx --grad x,w --db r --time 2s --threads 1");
  const size_t next = tuned.out.find("tilewright compile");
  ASSERT_NE(next, std::string::npos) << tuned;
  EXPECT_THAT(tuned.out.substr(next), HasSubstr("--grad x,w"));
  EXPECT_THAT(shell(tuned.out.substr(next)).out, HasSubstr("from tuning records"));
}

TEST_F(GradFlag, TakesWrittenSchedulesForGradients) {
  ASSERT_THAT(shell("tilewright compile k.te --grad x --emit schedule -o first"), succeeds());
  ASSERT_THAT(read("first.schedule"), HasSubstr("schedule d_x"));
  write("k.te", read("k.te") + read("first.schedule"));
  EXPECT_THAT(shell("tilewright compile k.te --grad x --emit schedule -o second"), succeeds());
  EXPECT_EQ(read("second.schedule"), read("first.schedule"));
}

TEST_F(GradFlag, RefusesByName) {
  write("clash.te", "input x: f32[3]\nlet d_x = relu(x)\noutput y = relu(d_x)\n");
  write("seed.te", "input x: f32[3]\ninput d_y: f32[3]\noutput y = mul(x, d_y)\n");
  const std::vector<std::pair<std::string, std::string>> refusals = {
      {"k.te --grad ids", "'ids', which is i64[2]"},
      {"k.te --grad hiden", "did you mean 'hidden'?"},
      {"k.te --grad x,x", "'x' twice"},
      {"k.te --grad y", "the output 'y'"},
      {"k.te --grad x --output top", "none among 'top'"},
      {"k.te --grad x --output d_w", "add 'w' to --grad"},
      {"k.te --grad hidden --output d_hiden", "did you mean 'd_hidden'?"},
      {"clash.te --grad x", "would be called 'd_x'"},
      {"seed.te --grad x", "would be called 'd_y'"}};
  for (const auto& [arguments, message] : refusals) {
    EXPECT_THAT(shell("tilewright compile -o net " + arguments), fails(1, message)) << arguments;
  }
}

}  // namespace
}  // namespace tilewright
