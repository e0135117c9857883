// What a person reads when a kernel file is refused.
#include <gmock/gmock.h>
#include <unistd.h>

#include <fstream>

#include "frontends/te/importer.h"

namespace tilewright {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

std::string refusal_of(const std::string& text) {
  try {
    te::import_model(te::Source("k.te", text));
  } catch (const UserError& error) {
    return error.what();
  }
  return "accepted";
}

std::string repeated(const std::string& text, int count) {
  std::string all;
  for (int i = 0; i < count; ++i) all += text;
  return all;
}

/// Each mistake is one line, with a ` before the place that the message must point at.
void check(const std::vector<std::pair<std::string, std::string>>& mistakes) {
  const std::string prelude = "input signal: f32[16]\ninput ids: u8[N]\n";
  for (auto [line, message] : mistakes) {
    const size_t column = line.find('`');
    line.erase(column, 1);
    EXPECT_THAT(refusal_of(prelude + line),
                AllOf(StartsWith(fmt::format("k.te:3:{}: ", column + 1)), HasSubstr(message)))
        << line;
  }
}

TEST(KernelFileErrors, ShowTheLineAndACaret) {
  EXPECT_EQ(refusal_of("input signal: f32[4]\r\n\toutput y[i: 4] = sginal[i]  # é\r\n"),
            "k.te:2:19: 'sginal' is not defined; did you mean 'signal'?\n"
            "        output y[i: 4] = sginal[i]  # é\n"
            "                         ^");
  EXPECT_EQ(refusal_of("const w = load(\"é重\" 1)"),
            "k.te:1:21: expected ',' or ')', but found '1'\n"
            "    const w = load(\"é重\" 1)\n"
            "                         ^");
}

TEST(KernelFileErrors, ShortenALongLine) {
  const std::string ones = repeated("1+", 200);
  const std::string shown = repeated("1+", 25).substr(1);
  EXPECT_THAT(refusal_of("output y = " + ones + "z+" + ones + "1"),
              testing::EndsWith("\n    ..." + shown + "z" + shown.substr(0, 48) + "...\n" +
                                std::string(56, ' ') + "^"));
}

TEST(KernelFileErrors, Syntax) {
  check({
      {"`ouput y = signal", "did you mean 'output'?"},
      {"`// note", "a comment starts with #"},
      {"output y = 1 +`  # more", "continues only inside brackets"},
      {"output y = exp`(signal\nlet z = 1", "never closed"},
      {"output y = exp(signal`]", "expected ')'"},
      {"output y = 2 `** 3", "pow(a, b)"},
      {"output y = 2 `\u2212 3", "U+2212"},
      {"output y = `3x", "'3x' is no number"},
      {"output y = 1 < 2 `< 3", "do not chain"},
      {"output y = `sum[k + 1](signal[k])", "names its axes"},
      {"output y[`i] = 1", "its extent is unknown"},
      {"input z: `float32[2]", "did you mean 'f32'?"},
      {"const w = load(`\"w.npy)", "does not end"},
  });
}

TEST(KernelFileErrors, Names) {
  check({
      {"let `signal = 1", "already a tensor (line 1)"},
      {"let y[`N: 3] = 1", "already a size (line 2)"},
      {"let y[i: 3] = sum[`i: 3](1)", "already an axis"},
      {"let y[i: 3] = sum[k: 3](1) + `k", "'k' is not defined"},
      {"let y = `y + 1", "sees only those above"},
      {"let y[i: 3] = `i[0]", "is an axis"},
      {"let y = `sigmod(signal)", "did you mean 'sigmoid'?"},
      {"let y = `MaxPool(signal)", "did you mean 'max_pool'?"},
      {"let y = `argmx[k: 3](1)", "did you mean 'argmax'?"},
  });
  EXPECT_THAT(refusal_of("let y = 1"), StartsWith("k.te: the file has no output"));
}

TEST(KernelFileErrors, TypesAndShapes) {
  check({
      {"let y[i: N] = ids[i] `/ 2", "'/' is for floats, not u8"},
      {"let y = ids `/ 2", "'/' is for floats, not u8"},
      {"let y[i: 3] = signal[i] `+ i", "f32 and i64"},
      {"let y[i: 3] = signal[`signal[i]]", "an index must be an integer"},
      {"let y[i: 3] = `signal[i, i]", "has rank 1"},
      {"let y[i: 3] = `signal", "is a whole tensor"},
      {"let y = ids `&& true", "takes bool"},
      {"let y = ids `+ 256", "256 is out of range for u8"},
      {"let y = ids `* 0.5", "0.5 is no u8"},
      {"let y = signal `* 1e39", "out of range for f32"},
      {"let y = `18446744073709551616", "out of range"},
      {"let y = 9223372036854775807 `+ 1", "out of range for i64"},
      {"let y[i: `2.5] = 1", "must be an integer"},
      {"let y[i: 2 `- 3] = 1", "cannot be -1"},
      {"let y[i: 3, k: `i] = 1", "not of axes or data"},
      {"input z: f32[N `+ 1]", "a number or one name"},
      {"let y = [[1, 2], `[3]]", "has the shape [1]"},
      {"let y = signal `+ [1, 2]", "do not broadcast"},
  });
}

TEST(KernelFileErrors, PointAtTheReadThatLeavesItsTensor) {
  check({
      {"let y[i: 16] = signal[i] - `signal[i + 1]", "the index reaches 16"},
      {"let y[i: 16] = select(i > 0, signal[i - 1], `signal[i - 1])", "the index reaches -1"},
      {"let y[i: N] = 1 + sum[k: 2](`ids[i + k])", "reads outside 'ids'"},
      {"let y = signal * `signal[16]", "reads outside 'signal'"},
  });
}

TEST(KernelFileErrors, Operators) {
  check({
      {"let y = conv2d(`signal, signal)", "rank 4"},
      {"let y = softmax(signal, `axes=0)", "did you mean 'axis'?"},
      {"let y = relu(signal, `signal)", "no further operand"},
      {"let y = reshape(signal, [4, 4], `shape=[16])", "operand 2 already"},
      {"let y = `sum(signal)", "reduce_sum"},
      {"let y = `exp(1, 2)", "takes 1 operand"},
      {"let y, z = `relu(signal)", "has 1 result, not 2"},
      {"let y[i: 3] = `softmax(signal[i])", "works on whole tensors"},
      {"let y = `strided_slice(signal, [0], [4], [1.0])", "'strides' must hold integers"},
      {"let y = `strided_slice(signal, [0], [4], [0])", "the step on axis 0 is 0"},
      {"let y = `strided_slice(signal, [0], [4], [0])", "the step on axis 0 is 0"},
      {"const w = `load(\"missing.npy\")", "missing.npy: no such file"},
  });
}

TEST(KernelFileErrors, Schedules) {
  check({
      {"schedule y { `splt(y.i, 4) -> a, b }", "did you mean 'split'?"},
      {"schedule y { split(y.i `4) -> a, b }", "expected ','"},
      {"schedule y `{\nunroll(y.i)", "never closed"},
      {"schedule `yy {}\noutput y = 1", "did you mean 'y'?"},
      {"schedule `signal {}\noutput y = signal", "not computed"},
  });
  EXPECT_THAT(refusal_of("output y = 1\nschedule y {}\nschedule y {}"),
              StartsWith("k.te:3:10: 'y' has a schedule on line 2"));
}

TEST(KernelFileErrors, OtherKindsOfFile) {
  using namespace std::string_literals;
  EXPECT_THAT(refusal_of("\xff\xfel\0e\0t\0"s), StartsWith("k.te: this is text in UTF-16"));
  EXPECT_THAT(refusal_of("l\0e\0t\0"s), StartsWith("k.te: this is text in UTF-16"));
  EXPECT_THAT(refusal_of("\x93NUMPY\x01\0v\0"s), StartsWith("k.te: this is a NumPy array"));
  EXPECT_THAT(refusal_of("\x7f\x01\x02\0v\0"s), StartsWith("k.te: this is a binary file"));
}

TEST(KernelFileErrors, AnEndingInCapitalsStillMeansAKernelFile) {
  const std::string path = testing::TempDir() + fmt::format("KERNEL {}.TE", getpid());
  std::ofstream(path) << "output y = z";
  EXPECT_THAT([&] { load_model(path); },
              testing::ThrowsMessage<UserError>(StartsWith(path + ":1:12: 'z'")));
  std::filesystem::remove(path);
}

TEST(KernelFileErrors, Limits) {
  const std::vector<std::pair<std::string, std::string>> excesses = {
      {" = " + repeated("(", 100'000) + "1" + repeated(")", 100'000), "nested more than 64"},
      {" = " + repeated("-", 100'000) + "1", "nested more than 64"},
      {" = 1" + repeated("+1", 100'000), "more than 500 operations"},
      {" = [" + repeated("1,", 100'000) + "]", "more than 20000 tokens"},
      {" = 1 " + repeated("#", 1 << 20), "more than 1048576 bytes"},
      {repeated("y", 200) + " = 1", "more than 128 characters"},
      {"[i: 9223372036854775807] = 1", "more than 2^48"},
      {"[i: 100000000] = sum[k: 100000000](1)", "more than 2^48 points"},
      {"[i: 9, j: 9] = " + repeated("abs(", 30) + "i - j" + repeated(" - j)", 30),
       "multiplied out"},
      {" = unsqueeze([1], unsqueeze(sum[k: 1000000000000](k), [0]))", "known at compile time"},
  };
  for (const auto& [definition, message] : excesses) {
    EXPECT_THAT(refusal_of("output y" + definition), HasSubstr(message));
  }
}

TEST(KernelFileErrors, OfInferredExtentsAndBits) {
  check({
      {"output y[`i] = signal[i + 1]", "no tensor is read with 'i' alone"},
      {"output y[i] = `sginal[i]", "did you mean 'signal'"},
      {"output y = sum[k](signal[k] * `signal[k, 0])", "has rank 1"},
      {"output y = signal `^ 2", "write pow(a, b)"},
      {"output y = ids `& 0x100", "out of range for u8"},
      {"output y = `0x", "is no number"},
      {"output y = 1 `<< 64", "out of range"},
      {"output y = `mean[k](ids[k])", "'mean' takes floats"},
      {"output y = `any[k](ids[k])", "'any' takes bool"},
  });
  EXPECT_THAT(refusal_of("input a: f32[2]\ninput b: f32[3]\noutput y[i] = a[i] + b[i]"),
              StartsWith("k.te:3:22: 'i' runs over 2 elements of 'a', but over 3 of 'b'"));
}

TEST(KernelFileErrors, OfRecurrencesAndUpdates) {
  check({
      {"output y[t] = signal[t] + `y[t - 1]", "reads outside 'y'"},
      {"output `y[t] = signal[t] + y[t]", "is not known yet"},
      {"output `y[t] = select(t > 0 && t < 15, y[t - 1] + y[t + 1], signal[t])",
       "all before or all after"},
      {"output `y[t] = signal[t] + y[t // 2]", "constant distances"},
      {"output `y[i: 3, j: 3] = select(i > 0, y[i - 1, j], 1) + select(j > 0, y[i, j - 1], 1)",
       "along one axis"},
      {"recur { let `y = signal }", "defined by its elements"},
      {"recur `{ }", "1 to 64 statements"},
      {"update[i] `signal[i] += 1", "must directly follow"},
      {"fn f(a, `a) = a", "is already a parameter"},
      {"fn `f32(a) = a", "part of the language"},
  });
  const std::string counts = "input x: u8[9]\noutput h[b: 4] = 0\n";
  EXPECT_THAT(refusal_of(counts + "update[i] h[x[i]] += h[0]"), HasSubstr("cannot read 'h'"));
  EXPECT_THAT(refusal_of(counts + "update[i] h[x[i]] and= 1"),
              HasSubstr("=, +=, -=, *=, min= or max="));
  EXPECT_THAT(refusal_of(counts + "update[i] h[x[i], 0] += 1"), HasSubstr("give one per axis"));
  EXPECT_THAT(refusal_of(counts + "update[i: 9] h[i] += 1"), HasSubstr("outside 'h'"));
  EXPECT_THAT(refusal_of(counts + "update[i] h[x[i]] += 1 if x[i]"), HasSubstr("must be bool"));
}

TEST(KernelFileErrors, FunctionsCannotGrowWithoutEnd) {
  EXPECT_THAT(refusal_of("fn f(a) = f(a)\noutput y = f(1)"), HasSubstr("no function or operator"));
  const auto nested = [](int depth, const std::string& pattern) {
    std::string text = "input x: f32\nfn g0(a) = a\n";
    for (int i = 1; i <= depth; ++i)
      text += fmt::format(fmt::runtime("fn g{1}(a) = " + pattern + "\n"), i - 1, i);
    return text + fmt::format("output y = g{}(x)", depth);
  };
  EXPECT_THAT(refusal_of(nested(20, "g{0}(a)")), HasSubstr("more than 16 deep"));
  EXPECT_THAT(refusal_of(nested(15, "g{0}(a) + g{0}(a) + g{0}(a)")), HasSubstr("200000 parts"));
}

}  // namespace
}  // namespace tilewright
