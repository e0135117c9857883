// NAME.c as C compilers and linkers see it, and what the commands do with the target.

#include <cstring>

#include "api/pipeline.h"
#include "codegen/c/kernel.h"
#include "codegen/c/runtime_source.h"
#include "ir/error.h"
#include "tests/cli/c_target.h"
#include "tests/cli/library.h"

namespace tilewright {
namespace {

using testing::HasSubstr;

class CSource : public CTarget {
 protected:
  /// It has a register tile, scratch memory, a symbolic size and a run-time check.
  void write_kernels() const {
    write("kernels.te",
          "input x: f32[N, 8, 20, 20]\ninput w: f32[16, 8, 3, 3]\ninput rows: i64[5]\n"
          "let c = relu(conv2d(x, w, pads=[1, 1, 1, 1]))\n"
          "output y = softmax(take(c, rows, axis=1), axis=3)\n");
  }
};

TEST_F(CSource, BuildsWithoutWarningsEverywhere) {
  write_kernels();
  ASSERT_THAT(shell("tilewright compile kernels.te -o net --target c --threads 2"), succeeds());
  for (const std::string& compiler : {gcc, clang}) {
    for (const char* flags : {"-O0", "-O2", "-O2 -fopenmp", "-O3 -march=native -std=gnu17"}) {
      const Outcome built = shell(compiler + flags + " -c net.c");
      EXPECT_THAT(built, succeeds()) << compiler << flags;
      EXPECT_EQ(built.err, "");
    }
  }
  EXPECT_THAT(shell(gcc + "-ffast-math -c net.c"), fails(1, "build without -ffast-math"));
}

// Versioning leaves such a tile where its guards never hold.
TEST_F(CSource, ATileThatIsNeverReadDrawsNoWarning) {
  const Buffer tile("tile", DType::F32, {4});
  const Stmt body = make_allocate(tile, make_store({{tile, {0}, constant(DType::F32, 1)}}));
  const KernelObject kernel = c::compile_kernel({.name = "net_kernel_0", .body = body}, {});
  write("kernel.c", c::runtime_source() + kernel.bytes);
  for (const std::string& compiler : {gcc, clang}) {
    EXPECT_THAT(shell(compiler + "-Wno-unused-function -c kernel.c"), succeeds());
  }
}

TEST_F(CSource, NeedsNoExtensionsOfTheCompiler) {
  write("outer.te", "input x: u8[N, 0]\noutput y[i: N, j: N] = 1.5\n");
  ASSERT_THAT(shell("tilewright compile outer.te -o net --target c"), succeeds());
  ASSERT_THAT(build(sanitized + "-fgnuc-version=0"), succeeds());
  EXPECT_EQ(call({Array(DType::U8, {2, 0})}, {Array(DType::F32, {2, 2})})[0].reals(),
            std::vector(4, 1.5));
  EXPECT_THAT(refusal({Array(DType::U8, {int64_t{1} << 40, 0})}, 1), HasSubstr("overflow"));
}

TEST_F(CSource, TwoLibrariesLinkIntoOneProgram) {
  write_scaling_model("twice.onnx", "2", 2);
  write_scaling_model("thrice.onnx", "rows", 3);
  ASSERT_THAT(
      shell("for n in twice thrice; do tilewright compile $n.onnx -o $n --target c || exit; done"),
      succeeds());
  for (const std::string& compiler : {gcc + "-O2 -flto", clang + "-fopenmp"}) {
    const Outcome ran =
        shell(compiler + " -I. $SOURCE/tests/cli/programs/two_libraries.c t*.c -lm && ./a.out");
    ASSERT_THAT(ran, succeeds());
    EXPECT_EQ(ran.out,
              "the size 'rows' of input 'x' is -1; it must be 0 or more\n6 12 18 24 30 36 ");
  }
}

TEST_F(CSource, OnlyTheEntriesAreGlobalWhateverTheLibraryIsCalled) {
  write("copy.te", "input TILEWRIGHT_H: f32[N]\noutput create[i: N] = TILEWRIGHT_H[i]\n");
  for (const std::string name : {"net", "tw", "tw_create", "tw_allocate", "t", "int", "exp"}) {
    const Outcome symbols =
        shell(fmt::format("tilewright compile copy.te -o {0} --target c >/dev/null && {1} -c {0}.c "
                          "&& nm -gj --defined-only {0}.o | xargs",
                          name, gcc));
    EXPECT_EQ(
        symbols.out,
        fmt::format("{0}_call {0}_create {0}_destroy {0}_error {0}_run {0}_signature\n", name))
        << symbols;
  }
}

TEST_F(CSource, NamesStayData) {
  const std::vector<std::string> names = {"int",
                                          "expf",
                                          "NAN",
                                          "errno",
                                          "linux",
                                          "failed",
                                          "v1",
                                          "tw_add_i64(",
                                          "a*/b/*c",
                                          "trigraph?\?/",
                                          "two\nlines\\",
                                          "\"%s%n{}",
                                          "größe",
                                          "\377\0017",
                                          "a.b",
                                          "a_b",
                                          "0",
                                          std::string(5000, 'x')};
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
  const Tensor at = placeholder("at */", DType::I64, {});
  for (const std::string& name : names) {
    const Var axis(name, Var::size(name));
    inputs.push_back(placeholder(name, DType::F32, {axis.extent()}));
    outputs.push_back(compute(name + name, {axis}, exp(inputs.back()(axis)) + inputs.back()(at())));
  }
  inputs.push_back(at);
  const Pipeline pipeline(inputs, outputs);
  pipeline.write_library(path("net"), {.target = "c"});
  pipeline.write_library(path("native"));
  ASSERT_THAT(shell(clang + "-fsyntax-only net.c"), succeeds());
  ASSERT_THAT(shell(gcc + "-std=gnu99 -trigraphs -shared -fPIC net.c -lm -o net.so"), succeeds());

  Library library(path("net.so"));
  Library native(path("native.so"));
  EXPECT_EQ(library.signature(), native.signature());
  std::vector<Array> data(names.size(), Array::of_reals(DType::F32, {2}, {0, 3}));
  data.push_back(Array::of_integers(DType::I64, {}, {1}));
  std::vector<DLTensor> results(names.size());
  ASSERT_EQ(library.call(map_each(data, tensor_of), results), "");
  for (const DLTensor& result : results) EXPECT_EQ(array_of(result, DType::F32).reals()[0], 4);

  // Each input in turn is too short for the index, and the message has its name.
  for (size_t i = 0; i < names.size(); ++i) {
    std::vector<Array> wrong = data;
    wrong[i] = Array(DType::F32, {1});
    std::vector<DLTensor> ours(names.size());
    std::vector<DLTensor> theirs(names.size());
    const std::string message = library.call(map_each(wrong, tensor_of), ours);
    EXPECT_NE(message, "");
    EXPECT_EQ(message, native.call(map_each(wrong, tensor_of), theirs));
  }
}

TEST_F(CSource, WeightsKeepEveryPairOfBytes) {
  // Whole rows of literals, and trigraphs after the pairs.
  Array bytes(DType::U8, {4032 * 34});
  std::memset(bytes.data(), '?', bytes.bytes());
  for (int64_t i = 0; i < 1 << 16; ++i) {
    bytes.set(2 * i, Scalar::from_integer(DType::U8, i / 256));
    bytes.set(2 * i + 1, Scalar::from_integer(DType::U8, i % 256));
  }
  for (int64_t i = 1 << 17; i < bytes.size(); i += 3)
    bytes.set(i, Scalar::from_integer(DType::U8, '/'));
  const Tensor weights = constant_tensor("weights", bytes);
  const Tensor mask = placeholder("mask", DType::U8, {});
  const Tensor y = compute("y", bytes.shape(), [&](const Index& i) { return weights(i) ^ mask(); });
  Pipeline({mask}, {y}).write_library(path("net"), {.target = "c"});
  for (const std::string& compiler : {sanitized, gcc + "-O2"}) {
    ASSERT_THAT(build(compiler), succeeds());
    EXPECT_EQ(call({Array(DType::U8, {})}, {bytes})[0].integers(), bytes.integers());
  }
  EXPECT_EQ(shell("awk 'length > 4095' net.c").out, "");
}

TEST_F(CSource, IsTheSameFromRunToRun) {
  write_kernels();
  EXPECT_THAT(shell("tilewright compile kernels.te -o a/net --target c --threads 2 && "
                    "tilewright compile kernels.te -o b/net --target c --threads 2 && "
                    "diff -r a b"),
              succeeds());
  EXPECT_EQ(shell("ls a | xargs").out, "net.c net.h\n");
}

TEST_F(CSource, CommandsThatRunCodeRefuseTheTarget) {
  write_kernels();
  for (const std::string command : {"run -o out", "bench", "tune --db records"}) {
    EXPECT_THAT(shell("tilewright " + command + " kernels.te --target c"),
                fails(1, "needs a C compiler"));
  }
  EXPECT_THROW((void)Pipeline::load(path("kernels.te")).jit({.target = "c"}), UserError);
  EXPECT_THAT(shell("tilewright inspect kernels.te --target c").out, HasSubstr("Target:  c,"));
}

TEST_F(CSource, HasListingsOfLoopsAndSchedulesOnly) {
  write_kernels();
  const std::string command = "tilewright compile kernels.te -o out/net --target c --emit ";
  EXPECT_THAT(shell(command + "asm"), fails(1, "has no asm listing"));
  EXPECT_THAT(shell(command + "llvm"), fails(1, "has no llvm listing"));
  EXPECT_EQ(shell(command + "loops,schedule >/dev/null && ls out | xargs").out,
            "net.c net.h net.loops net.schedule\n");
}

}  // namespace
}  // namespace tilewright
