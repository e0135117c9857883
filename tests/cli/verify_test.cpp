// `tilewright verify`, with test data and without.

#include "frontends/npy.h"
#include "tests/cli/sandbox.h"

namespace tilewright {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class Verify : public Sandbox {
 protected:
  void SetUp() override { write_scaling_model("model.onnx", "rows", 2); }

  void write_data_set(const std::string& folder, const std::vector<double>& y) const {
    create_directories(path(folder));
    write(folder + "/input_0.npy", encode_npy(Array::of_reals(DType::F32, {1, 3}, {1, 2, 3})));
    write(folder + "/output_0.npy", encode_npy(Array::of_reals(DType::F32, {1, std::ssize(y)}, y)));
  }
};

TEST_F(Verify, UsesTheInterpreterWithoutTestData) {
  EXPECT_THAT(shell("tilewright verify model.onnx").out, HasSubstr("'y' with the interpreter"));
}

TEST_F(Verify, AgreesWhereLanesUnderARangeReadOneElement) {
  write("k.te", R"(
input a: f32[9, 41]
input b: f32[41, 16]
let n[i: 9, k: 41] = -a[i, k]
output y[i: 9, j: 16] = sum[k: 41](select(k <= i, n[i, k] * b[k, j], 0))
schedule y {
  split(n.i, 4) -> io, ii
  split(y.j, 8) -> jo, ji
  reorder(y, ji, k, jo, i)
  fuse(y, jo, i) -> lanes
  vectorize(y.lanes)
})");
  EXPECT_THAT(shell("tilewright verify k.te"), succeeds());
}

TEST_F(Verify, FindsTheDataSetsBesideTheModel) {
  write_data_set("test_data_set_0", {2, 4, 6});
  EXPECT_THAT(shell("tilewright verify model.onnx").out, HasSubstr("test_data_set_0/output_0.npy"));
  write_data_set("test_data_set_1", {2, 4, 7});
  EXPECT_THAT(shell("tilewright verify model.onnx"),
              AllOf(fails(1, "at [0, 2] it is 6"), fails(1, "kernel 0, of node 'scale' (Mul)")));
  EXPECT_THAT(shell("tilewright verify model.onnx test_data_set_0"), succeeds());
  EXPECT_THAT(shell("tilewright verify model.onnx --atol 1"), succeeds());
}

TEST_F(Verify, NamesThePassThatChangedAResult) {
  // The shifts cancel once they are merged, but round the sums away while they are apart.
  write("shifts.te",
        "input x: f32[4, 2]\nconst w = [[0.5, 0.25], [0.75, 1.5]]\nconst up = [1e9, 2e9]\n"
        "output y = matmul(x, w) + up - up\n");
  EXPECT_THAT(shell("tilewright verify shifts.te"),
              AllOf(fails(1, "the graph pass fold_scales changes the result"),
                    testing::Not(fails(1, "expected data"))));
}

TEST_F(Verify, RefusesDataThatDoesNotFit) {
  write_data_set("short", {2, 4});
  EXPECT_THAT(shell("tilewright verify model.onnx --data short"),
              fails(1, "it is f32[1, 3], but f32[1, 2] is expected"));
  EXPECT_THAT(shell("rm short/output_0.npy; tilewright verify model.onnx --data short"),
              fails(1, "has no output_N.pb for 'y'"));
  EXPECT_THAT(shell("tilewright verify model.onnx --data nowhere"), fails(1, "is not a folder"));
}

TEST_F(Verify, SamplesTheKernelsOfALargeModel) {
  write("product.te",
        "input a: f32[400, 400]\noutput c[i: 400, j: 400] = sum[k: 400](a[i, k] * a[k, j])\n");
  EXPECT_THAT(
      shell("tilewright verify product.te").out,
      AllOf(HasSubstr("with the -O0 build"), HasSubstr("each kernel with the interpreter")));
}

TEST_F(Verify, AcceptsOnnxTestData) {
  EXPECT_THAT(
      shell("tilewright verify $SOURCE/tests/data/cases/dynamic/seed_dynamic_slice/model.onnx").out,
      HasSubstr("test_data_set_0/output_0.pb"));
}

class VerifyLevels : public Sandbox {
 protected:
  /// Verifies a kernel that rounds to levels against its own results, with `change` added to them.
  Outcome verify_against(const std::string& change, const std::string& flags = "") {
    const std::string kernel =
        "input x: f32[64]\noutput y[i: 64] = u8(round(x[i] * 50 + f32(i) / 7) + 100){}\n";
    write("levels.te", fmt::format(fmt::runtime(kernel), ""));
    write("other.te", fmt::format(fmt::runtime(kernel), change));
    std::filesystem::create_directories(path("data"));
    write("data/input_0.npy", encode_npy(random_array(DType::F32, {64}, 1)));
    EXPECT_THAT(shell("tilewright run other.te --input x=data/input_0.npy -o . && mv y.npy "
                      "data/output_0.npy"),
                succeeds());
    return shell("tilewright verify levels.te --data data " + flags);
  }
};

TEST_F(VerifyLevels, AllowsOneQuantizationStepAndNoMore) {
  EXPECT_THAT(verify_against(" + 1"), succeeds());
  EXPECT_THAT(verify_against(" + 2"), fails(1, "64 of 64 elements"));
  EXPECT_THAT(verify_against(" + 1", "--atol 0"), fails(1, "differs from"));
}

}  // namespace
}  // namespace tilewright
