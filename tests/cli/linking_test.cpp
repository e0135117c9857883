// The files that `compile` writes, as a C compiler and a linker see them.

#include <nlohmann/json.hpp>

#include "tests/cli/library.h"
#include "tests/cli/sandbox.h"

namespace tilewright {
namespace {

using testing::HasSubstr;

const std::string strict = " -std=c99 -pedantic -Wall -Wextra -Werror -I. ";

class Linking : public Sandbox {
 protected:
  void compile_two_libraries() const {
    write_scaling_model("twice.onnx", "2", 2);
    write_scaling_model("thrice.onnx", "rows", 3);
    ASSERT_THAT(shell("for n in twice thrice; do tilewright compile $n.onnx -o $n || exit; done"),
                succeeds());
  }

  void expect_two_libraries_work(const std::string& compiler, const std::string& libraries) const {
    compile_two_libraries();
    const Outcome ran = shell(compiler + strict + "$SOURCE/tests/cli/programs/two_libraries.c " +
                              libraries + " && ./a.out");
    ASSERT_THAT(ran, succeeds());
    EXPECT_EQ(ran.err, "");
    EXPECT_EQ(ran.out,
              "the size 'rows' of input 'x' is -1; it must be 0 or more\n6 12 18 24 30 36 ");
  }
};

TEST_F(Linking, GccLinksTwoArchivesWithOnlyOpenMpAndLibm) {
  expect_two_libraries_work("gcc", "twice.a thrice.a -fopenmp -lm");
}

TEST_F(Linking, ClangLinksTwoArchivesWithOnlyOpenMpAndLibm) {
  expect_two_libraries_work(TILEWRIGHT_CLANG, "twice.a thrice.a -fopenmp -lm");
}

TEST_F(Linking, SharedLibrariesBringTheirOwnDependencies) {
  expect_two_libraries_work("gcc", "twice.so thrice.so -Wl,-rpath,$PWD");
  EXPECT_EQ(shell("objdump -p twice.so | awk '/NEEDED/ { print $2 }' | xargs").out,
            "libgomp.so.1 libm.so.6 libc.so.6\n");
}

TEST_F(Linking, AProgramFindsASharedLibraryFromAnyFolder) {
  compile_two_libraries();
  const Outcome ran = shell("mkdir out elsewhere && mv *.so out && gcc" + strict +
                            "$SOURCE/tests/cli/programs/two_libraries.c out/twice.so out/thrice.so "
                            "-Wl,-rpath,'$ORIGIN/out' && cd elsewhere && ../a.out");
  EXPECT_THAT(ran, succeeds());
}

TEST_F(Linking, EveryGlobalSymbolStartsWithTheName) {
  compile_two_libraries();
  EXPECT_EQ(shell("nm -Dj --defined-only twice.so | xargs").out,
            "twice_call twice_create twice_destroy twice_error twice_run twice_signature\n");
  const Outcome prefixes = shell("nm -gj --defined-only twice.a | cut -d_ -f1 | sort -u | xargs");
  EXPECT_EQ(prefixes.out, "twice\n");
}

TEST_F(Linking, ACallWithStaticShapesAllocatesNothing) {
  write_model("square.onnx", port("input", "x", {"512", "512"}) +
                                 port("output", "y", {"512", "512"}) +
                                 "node { op_type: 'MatMul' input: ['x', 'x'] output: 't' } "
                                 "node { op_type: 'MatMul' input: ['t', 'x'] output: 'y' }");
  const Outcome ran =
      shell("tilewright compile square.onnx -o net --threads 2 >&2 && gcc" + strict +
            "$SOURCE/tests/cli/programs/count_allocations.c net.a -fopenmp -lm && ./a.out");
  ASSERT_THAT(ran, succeeds());
  EXPECT_EQ(ran.out, "create some, calls 0\n");
}

TEST_F(Linking, HostileNamesStayText) {
  const std::string input = R"(*/ #error ??/\n\\ \"%s%n\" \303\251)";  // Escaped for protobuf.
  write_model("names.onnx", port("input", input, {"/* n"}) + port("input", "int", {"/* n"}) +
                                port("output", "NULL", {"/* n"}) +
                                "node { name: '*/\\n' op_type: 'Add' input: ['" + input +
                                "', 'int'] output: 'NULL' }");
  ASSERT_THAT(shell("tilewright compile names.onnx -o net"), succeeds());
  write("use.c", "#include <stdio.h>\n#include <dlpack/dlpack.h>\n#include \"net.h\"\n");
  EXPECT_THAT(shell("gcc" + strict + "-fsyntax-only use.c"), succeeds());
  EXPECT_THAT(shell("gcc -xc++ -Wall -Werror -I. -fsyntax-only use.c"), succeeds());

  Library library(path("net.so"));
  const auto signature = nlohmann::json::parse(library.signature());
  EXPECT_EQ(signature["inputs"][0]["name"], "*/ #error ?\?/\n\\ \"%s%n\" \303\251");
  EXPECT_EQ(signature["outputs"][0]["shape"][0], "/* n");
  const Array wrong(DType::I32, {1});
  std::vector<DLTensor> outputs(1);
  EXPECT_THAT(library.call({tensor_of(wrong), tensor_of(wrong)}, outputs), HasSubstr("\"%s%n\""));
}

TEST_F(Linking, TheSameModelGivesTheSameBytesWhereverAndHoweverItIsCompiled) {
  EXPECT_THAT(shell(R"(
    model=$SOURCE/tests/data/cases/layout/blocked_concat_split/model.onnx
    flags="--threads 2 --emit loops,llvm,asm"
    cp $model copy.onnx
    core=$(taskset -cp $$ | grep -o '[0-9]*$')
    tilewright compile $model $flags -o one/net &&
      taskset -c $core tilewright compile copy.onnx $flags -o another/place/net &&
      diff -r one another/place)"),
              succeeds());
}

TEST_F(Linking, CrossCompilesWithNothingOnThePath) {
  write_scaling_model("model.onnx", "2", 2);
  const Outcome header = shell(
      "program=$(which tilewright); PATH= $program compile model.onnx --target aarch64 -o net >&2 "
      "&& readelf -h net.so net.a | grep Machine | sort -u | xargs");
  EXPECT_EQ(header.out, "Machine: AArch64\n") << header;
}

}  // namespace
}  // namespace tilewright
