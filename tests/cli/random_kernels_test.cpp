// Random kernel files with ranges, recurrences, updates and borders give the interpreter's results
// on every target, under default and random schedules.
#include <cmath>

#include "codegen/llvm/targets.h"
#include "frontends/te/importer.h"
#include "te/interpreter.h"
#include "tests/cli/caller.h"
#include "tests/schedules/random_scheduler.h"

namespace tilewright {
namespace {

/// Each statement makes a tensor [R, C] of i32 from earlier ones. Integers wrap, so any order of a
/// sum gives the same result.
class KernelWriter {
 public:
  explicit KernelWriter(Dice& dice)
      : dice_(dice), rows_(dice.among({2, 5, 17, 24})), columns_(dice.among({3, 16, 19, 70})) {
    text_ = dice.one_in(3) ? "input pixels: u8[R, C]\n"
                           : fmt::format("const R = {}\nconst C = {}\ninput pixels: u8[R, C]\n",
                                         rows_, columns_);
    text_ += "fn clamp(i, n) = min(max(i, 0), n - 1)\nlet t0 = i32(pixels)\n";
    for (int64_t left = 1 + dice.below(3); left > 0; --left) add_statement();
    text_ += fmt::format("output y[i, j] = t{}[i, j] + 1\n", count_ - 1);
  }

  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] Array input() const {
    return random_array(DType::U8, {rows_, columns_}, dice_.below(1000), 256);
  }

 private:
  std::string any_of(const std::vector<std::string>& options) { return dice_.pick(options); }

  std::string near(const std::string& axis, const std::string& size) {
    const int64_t shift = dice_.among({-2, -1, 1, 2});
    return any_of(
        {axis, axis, fmt::format("clamp({} + {}, {})", axis, shift, size),
         fmt::format("({} + {}) % {}", axis, shift, size),
         fmt::format("{0} - 1 - abs({0} - 1 - abs({1} + {2}))", size, axis, shift > 0 ? 1 : -1)});
  }

  std::string read(const std::string& row, const std::string& column) {
    const int64_t tensor = dice_.one_in(3) ? dice_.below(count_) : count_ - 1;
    return fmt::format("t{}[{}, {}]", tensor, row, column);
  }

  std::string value(int depth) {
    if (depth == 0) {
      const std::string row = near("i", "R");
      return read(row, near("j", "C"));
    }
    const std::string a = value(depth - 1);
    const std::string b = value(depth - 1);
    return fmt::format(
        fmt::runtime(any_of({"({} + {})", "({} - 3 * {})", "max({}, {})", "({} ^ {} >> 2)",
                             "({} // 3 + {} % 5)", "(popcount({}) * {})", "i32(u8_sat({} - {}))"})),
        a, b);
  }

  std::string ranged() {
    const std::string range = any_of({"j + 1", "j..C", "max(j - 2, 0)..min(j + 3, C)",
                                      "i64(pixels[i, 0]) % C..i64(pixels[i, j]) % C + 1"});
    const std::string reducer = any_of({"sum", "sum", "max", "min"});
    return fmt::format("{}[k: {}]({} ^ {})", reducer, range, read("i", "k"), value(0));
  }

  std::string own_step(const std::string& name) {
    const bool is_along_rows = step_ % 2 == 0;
    const std::string step = fmt::format("{} {} {}", is_along_rows ? "i" : "j",
                                         step_ < 2 ? "-" : "+", dice_.among({1, 1, 2, 5}));
    const std::string other = is_along_rows ? any_of({"j", "j", "clamp(j + 1, C)"})
                                            : any_of({"i", "i", "clamp(i - 1, R)"});
    return fmt::format("select({0} >= 0 && {0} < {1}, {2}[{3}, {4}], 1)", step,
                       is_along_rows ? "R" : "C", name, is_along_rows ? step : other,
                       is_along_rows ? other : step);
  }

  std::string update(const std::string& name) {
    const std::string row = any_of({"i", "i64(pixels[i, j]) % R", "i64(pixels[i, 0]) % R"});
    const std::string column = any_of({"j", "j // 2", "i64(pixels[i, j]) % C"});
    const std::string assignment = any_of({"+=", "+=", "max=", "*=", "="});
    const std::string condition = any_of({"", " if pixels[i, j] > 99"});
    return fmt::format("update[i: R, j: C] {}[{}, {}] {} {}{}\n", name, row, column, assignment,
                       value(1), condition);
  }

  void add_statement() {
    const std::string name = fmt::format("t{}", count_);
    const auto let = [](const std::string& tensor, const std::vector<std::string>& terms) {
      return fmt::format("let {}[i: R, j: C] = {}\n", tensor, join(terms, " + "));
    };
    step_ = dice_.below(4);
    switch (dice_.below(6)) {
      case 0: text_ += let(name, {value(2)}); break;
      case 1: text_ += let(name, {ranged()}); break;
      case 2: text_ += let(name, {value(1), own_step(name), "3 * " + own_step(name)}); break;
      case 3:
        text_ += "recur {\n" + let(name + "a", {value(0), own_step(name)});
        text_ += let(name, {name + "a[i, j] // 2", own_step(name + "a")}) + "}\n";
        break;
      case 4:
        text_ += let(name, {fmt::format("sum[r: 3, s: 2]({} >> s)",
                                        read("clamp(i + r - 1, R)", "clamp(j + s, C)"))});
        break;
      default: text_ += let(name, {value(0)}); text_ += update(name);
    }
    ++count_;
  }

  Dice& dice_;
  int64_t rows_;
  int64_t columns_;
  int64_t count_ = 1;
  int64_t step_ = 0;
  std::string text_;
};

class RandomKernels : public Caller, public testing::WithParamInterface<std::string> {
 protected:
  void check(const std::string& text, const Array& input, const std::vector<Array>& wanted) {
    SCOPED_TRACE(text);
    write("k.te", text);
    const std::string& target = GetParam();
    ASSERT_THAT(shell("tilewright compile k.te --threads 2 -o net --target " + target), succeeds());
    if (target.starts_with("cuda")) emulator = "LD_LIBRARY_PATH=" TILEWRIGHT_SIMULATOR;
    ASSERT_THAT(target == "aarch64" ? build_for_aarch64()
                                    : build("gcc -fopenmp", target == "c" ? "net.c" : "net.a -ldl"),
                succeeds());
    const std::vector<Array> got = call({input}, wanted);
    ASSERT_EQ(got.size(), 1);
    ASSERT_EQ(got[0].reals(), wanted[0].reals());
  }
};

TEST_P(RandomKernels, MatchTheInterpreter) {
  const Target target = resolve_target(GetParam(), 2);
  if (GetParam().starts_with("x86") && !runs_here(target))
    GTEST_SKIP() << "this processor is too old";
  if (GetParam() == "aarch64" && !has_emulators()) GTEST_SKIP() << "qemu-user is not installed";
  for (int seed = 0; seed < case_count(8) && !HasFailure(); ++seed) {
    Dice dice(mix_hash(seed, GetParam().size() + GetParam().back()));
    const KernelWriter kernel(dice);
    const Program program = te::import_model(te::Source("k.te", kernel.text())).program;
    const Array input = kernel.input();
    const std::vector<Array> wanted = interpret(program, {input});
    check(kernel.text(), input, wanted);
    // Naming each stage first puts the whole of the program into the one kernel.
    const Schedule plain(program);
    const Schedule schedule = random_schedule(program, target, dice);
    std::vector<Step> steps;
    for (const ScheduledStage& stage : plain.stages()) {
      if (stage.stage.is_computed() && !stage.loops.empty())
        steps.emplace_back(steps::Reorder{stage.name, {stage.loops.front().name}});
    }
    append(steps, schedule.steps());
    check(kernel.text() + "schedule y {\n" +
              join(map_each(steps, [](const Step& step) { return to_string(step); }), "\n") +
              "\n}\n",
          input, wanted);
  }
}

INSTANTIATE_TEST_SUITE_P(Targets, RandomKernels,
                         testing::Values("host", "x86-64-v3", "aarch64", "c", "cuda:sm_80"),
                         [](const auto& test) { return NameSupply().fresh(test.param); });

}  // namespace
}  // namespace tilewright
