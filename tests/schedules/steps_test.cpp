// The text form of steps, the nests that they give, and their refusals.
#include <gmock/gmock.h>

#include "ir/error.h"
#include "ir/printer.h"
#include "schedules/lower.h"
#include "te/tensor.h"

namespace tilewright {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

/// out[i, j] = sum[k](twice[i + k, j] * w[k]) + twice[i, j]
Program stencil(const Index& width = 32) {
  const Tensor x = placeholder("x", DType::F32, {18, width});
  const Tensor w = constant_tensor("w", random_array(DType::F32, {3}, 1));
  const Tensor twice =
      compute("twice", x.shape(), [&](const Index& i, const Index& j) { return x(i, j) * 2; });
  const Var k("k", 3);
  const Tensor dot = compute("dot", {16, width}, [&](const Index& i, const Index& j) {
    return sum({k}, twice(i + k, j) * w(k));
  });
  return collect({compute("out", dot.shape(), [&](const Index& i, const Index& j) {
    return dot(i, j) + twice(i, j);
  })});
}

std::string nest_of(const std::vector<std::string>& lines, const Program& program = stencil()) {
  Schedule schedule(program);
  schedule.apply(map_each(lines, parse_step));
  return to_string(lower(schedule, "kernel").function);
}

std::string refusal_of(const std::vector<std::string>& lines, const Program& program = stencil()) {
  try {
    nest_of(lines, program);
  } catch (const ScheduleError& error) {
    return error.what();
  }
  return "accepted";
}

TEST(StepText, ReadsBackWhatItWrites) {
  for (const char* text :
       {"split(conv.w, 8) -> wo, wi", "fuse(conv, h, w) -> p", "reorder(conv, a, b, c)",
        "vectorize(conv.c)", "unroll(conv.w)", "parallel(conv.p)", "compute_at(pad, conv.h)",
        "store_at(pad, conv.p)", "store_at(pad, root)", "rfactor(sum.k, 64) -> part", "inline(pad)",
        "cache_read(x, conv) -> copy", "cache_write(conv) -> local", "layout(w, 0/64, 1, 0%64)",
        "prefetch(w, conv.p)"}) {
    EXPECT_EQ(to_string(parse_step(text)), text);
  }
  EXPECT_EQ(to_string(parse_step(" split ( a . b,2 )->c,d\r")), "split(a.b, 2) -> c, d");
}

TEST(StepText, SaysWhatIsWrong) {
  const auto says = [](const char* text, const char* message) {
    EXPECT_THAT([&] { parse_step(text); }, ThrowsMessage<UserError>(HasSubstr(message))) << text;
  };
  says("vectorise(a.b)", "did you mean 'vectorize'");
  says("split(a.b, 2)", "expected '->'");
  says("split(a.b, 99999999999) -> c, d", "a number below 2^31");
  says("unroll(a.b) x", "expected the end of the step");
  says("", "expected a name");
}

TEST(ComputeAt, ComputesJustTheRegionThatIsRead) {
  const std::string nest = nest_of(
      {"split(out.i, 4) -> io, ii", "compute_at(dot, out.io)", "compute_at(twice, out.io)"});
  EXPECT_THAT(nest, HasSubstr("allocate twice: f32[6, 32]"));
  EXPECT_THAT(nest, HasSubstr("allocate dot: f32[4, 32]"));
  EXPECT_THAT(nest, testing::Not(HasSubstr("if ")));
}

TEST(ComputeAt, LeavesOutTheGapsOfAnInterleavedRegion) {
  const std::string nest =
      nest_of({"split(out.j, 16) -> half, j2", "split(out.j2, 4) -> thread, lane",
               "reorder(out, thread, half)", "compute_at(dot, out.thread)"});
  EXPECT_THAT(nest, HasSubstr("allocate dot: f32[1, 8]"));
}

TEST(ComputeAt, FollowsAFusedTileAcrossRows) {
  const std::string nest = nest_of({"fuse(out, i, j) -> p", "split(out.p, 6) -> po, pi",
                                    "fuse(dot, i, j) -> p", "compute_at(dot, out.po)"});
  EXPECT_THAT(nest, HasSubstr("allocate dot: f32[1, 6]"));
}

TEST(StoreAt, KeepsOnlyAWindowAndComputesOnlyWhatIsNew) {
  const std::string nest =
      nest_of({"compute_at(dot, out.i)", "compute_at(twice, out.i)", "store_at(twice, root)"});
  EXPECT_THAT(nest, HasSubstr("allocate twice: f32[3, 32]\n  for i in 16"));
  EXPECT_THAT(nest, HasSubstr("% 3"));
  EXPECT_THAT(nest, HasSubstr("min(i, 1)"));
}

TEST(RFactor, GivesAReductionAnAxisThatCanRunInParallel) {
  const std::string nest = nest_of({"rfactor(dot.k, 2) -> part", "parallel(part.k_part)"});
  EXPECT_THAT(nest, HasSubstr("allocate part: f32[2, 16, 32]"));
  EXPECT_THAT(nest, HasSubstr("parallel for k_part in 2"));
}

TEST(Prefetch, DealsTheNextBlockOutOverTheInnerLoop) {
  EXPECT_THAT(
      nest_of({"split(twice.j, 16) -> jo, ji", "vectorize(twice.ji)", "prefetch(x, twice.i)"}),
      HasSubstr("prefetch x[i + 1, jo * 16]"));
}

TEST(Refusals, NameTheStepTheReasonAndAnAlternative) {
  EXPECT_EQ(
      refusal_of({"inline(twice)", "vectorize(out.j)"}, stencil(Var::size("W"))),
      "step 2, vectorize(out.j): extent W is not constant; split j and vectorize the inner loop");
  const std::vector<std::pair<std::vector<std::string>, std::string>> cases = {
      {{"unroll(outt.i)"}, "did you mean 'out'"},
      {{"unroll(out.k)"}, "its loops are i, j"},
      {{"unroll(x.i)"}, "given, not computed"},
      {{"split(out.i, 0) -> a, b"}, "between 1 and"},
      {{"split(out.i, 2) -> a, j"}, "cannot name a new loop"},
      {{"unroll(out.i)", "split(out.i, 2) -> a, b"}, "unroll(out.i) already uses i"},
      {{"fuse(dot, i, k) -> a"}, "reorder first"},
      {{"fuse(dot, j, k) -> a"}, "only one of j and k is a reduction loop"},
      {{"reorder(out, i, i)"}, "listed twice"},
      {{"parallel(dot.k)"}, "update the same elements"},
      {{"parallel(out.i)", "parallel(out.j)"}, "inside another parallel loop"},
      {{"vectorize(out.i)"}, "reorder so that i is innermost"},
      {{"vectorize(out.j)", "unroll(out.j)"}, "conflicts with vectorize(out.j)"},
      {{"split(out.i, 4000) -> a, b", "unroll(out.b)"}, "more than 2048 copies"},
      {{"inline(dot)"}, "is a reduction"},
      {{"inline(out)"}, "is an output"},
      {{"unroll(twice.j)", "inline(twice)"}, "inline must come before them"},
      {{"compute_at(twice, out.i)"}, "dot reads twice outside that loop"},
      {{"compute_at(dot, twice.i)"}, "twice does not read dot"},
      {{"compute_at(dot, out.j)", "vectorize(out.j)"}, "the loop is vectorized"},
      {{"store_at(twice, root)"}, "add compute_at(twice, ...)"},
      {{"compute_at(dot, out.i)", "store_at(dot, root)"}, "does not overlap"},
      {{"compute_at(dot, out.j)", "store_at(dot, root)"}, "write store_at(dot, out.i)"},
      {{"compute_at(dot, out.i)", "store_at(dot, root)", "parallel(out.i)"}, "run in parallel"},
      {{"rfactor(dot.i, 2) -> part"}, "no reduction loop"},
      {{"unroll(dot.k)", "rfactor(dot.k, 2) -> part"}, "rfactor must come before them"},
      {{"cache_read(w, out) -> copy"}, "out does not read w; it reads dot, twice"},
      {{"layout(x, 1, 0)"}, "make a copy with cache_read"},
      {{"layout(dot, 0)"}, "has rank 2"},
      {{"layout(dot, 0, 1/4)"}, "must list axis 1"},
      {{"prefetch(w, out.i)"}, "nothing in that loop reads w"},
  };
  for (const auto& [lines, message] : cases) EXPECT_THAT(refusal_of(lines), HasSubstr(message));
}

TEST(Refusals, KeepTheStepsOfAScanInTurn) {
  const Tensor x = placeholder("x", DType::F32, {5, 3, 8});
  const Var r("r", 8);
  const Tensor state = scan("state", make_axes(x.shape()), 0, 0.0F, [&](const Tensor& previous) {
    return compute("mixed", x.shape(), [&](const Index& t, const Index& row, const Index& unit) {
      return sum({r}, previous(t, row, r) + x(t, row, unit));
    });
  });
  const std::vector<std::pair<std::vector<std::string>, std::string>> cases = {
      {{"reorder(state, j, i)", "parallel(state.j)"}, "accepted"},
      {{"parallel(state.i)"}, "each step along i needs the one before it"},
      {{"split(state.i, 2) -> a, b", "unroll(state.b)"}, "accepted"},
      {{"split(state.i, 2) -> a, b", "vectorize(state.b)"},
       "each step along b needs the one before it"},
      {{"split(state.i, 2) -> a, b", "reorder(state, b, a)"}, "keep the order a, b"},
      {{"fuse(state, i, j) -> a"}, "each step along i needs the one before it"},
      {{"reorder(state, k, i)"}, "mixes the elements along k, so keep that loop inside i"},
      {{"reorder(state, j, i)", "compute_at(mixed, state.j)"}, "at state.i or further in"},
      {{"cache_write(state) -> local"}, "is a scan"},
  };
  for (const auto& [lines, message] : cases) {
    EXPECT_THAT(refusal_of(lines, collect({state})), HasSubstr(message));
  }
}

TEST(Refusals, LeaveTheScheduleAsItWas) {
  Schedule schedule(stencil());
  const std::string before = to_string(lower(schedule, "kernel").function);
  EXPECT_THROW(schedule.apply(parse_step("split(out.i, 2) -> a, a")), ScheduleError);
  EXPECT_TRUE(schedule.steps().empty());
  EXPECT_EQ(to_string(lower(schedule, "kernel").function), before);
}

}  // namespace
}  // namespace tilewright
