#include "tests/schedules/samples.h"

#include <sys/mman.h>

#include <cmath>
#include <cstring>
#include <functional>
#include <list>
#include <map>

#include "codegen/compiled_kernel.h"
#include "codegen/llvm/jit.h"
#include "codegen/llvm/targets.h"
#include "codegen/team.h"
#include "ir/error.h"
#include "ir/printer.h"
#include "schedules/lower.h"
#include "te/equations.h"
#include "te/interpreter.h"
#include "te/ops/ops.h"

namespace tilewright {
namespace {

/// Declares inputs along with their data.
class Maker {
 public:
  explicit Maker(Dice& source) : dice(source) {}

  int64_t small() { return dice.among({1, 2, 3, 5, 7}); }
  int64_t wide() { return dice.among({1, 3, 7, 8, 9, 15, 16, 17, 31, 33, 48}); }

  Index maybe_symbolic(int64_t size) {
    if (!dice.one_in(4)) return size;
    const Var symbol = Var::size("size", dice.among({1, 5, 40}));
    sizes_.emplace(symbol, dice.one_in(5) ? 0 : size);
    return symbol;
  }

  Tensor input(const Shape& shape, DType type = DType::F32, int64_t limit = 2) {
    inputs_.push_back(placeholder("x" + std::to_string(inputs_.size()), type, shape));
    data_.push_back(random_array(type, evaluate_shape(shape, sizes_), dice.below(1000), limit));
    return inputs_.back();
  }

  Tensor weights(const std::vector<int64_t>& dims) {
    return constant_tensor("weights", random_array(DType::F32, dims, dice.below(1000)));
  }

  Sample finish(const Tensor& output) {
    Program program = collect({output}, inputs_);
    const int64_t block = dice.among({4, 8, 16});
    for (Stage& stage : program.stages) {
      if (stage.tensor.rank() == 4 && stage.as<Constant>() == nullptr && !dice.one_in(4)) {
        stage.layout = Layout::blocked(4, 1, block);
      }
    }
    return {program, data_};
  }

  Dice& dice;

 private:
  std::vector<Tensor> inputs_;
  std::vector<Array> data_;
  SizeValues sizes_;
};

ops::Window some_window(Maker& make) {
  Dice& dice = make.dice;
  return {.strides = {dice.among({1, 1, 2}), dice.among({1, 1, 2})},
          .pads = {1, dice.among({1, 2}), 1, 1}};
}

Tensor convolution(Maker& make) {
  const int64_t groups = make.dice.among({1, 1, 2});
  const int64_t channels = make.dice.among({1, 3, 8, 17});
  const int64_t filters = make.wide() * groups;
  const Tensor x =
      make.input({make.dice.among({1, 2}), channels * groups, make.small(), make.small() + 2});
  const Tensor w = make.weights({filters, channels, 3, make.dice.among({1, 3})});
  return ops::relu(ops::conv(x, w, make.weights({filters}), some_window(make), groups));
}

Tensor pointwise_convolution(Maker& make) {
  const int64_t channels = make.wide();
  const int64_t filters = make.wide();
  const Shape pixels{make.maybe_symbolic(make.small()), make.maybe_symbolic(make.small())};
  const Tensor x = make.input({1, channels, pixels[0], pixels[1]});
  const Tensor gated = ops::mul(x, make.input({1, channels, 1, 1}));
  const Tensor y = ops::conv(gated, make.weights({filters, channels, 1, 1}));
  return ops::add(y, make.input(y.shape()));
}

Tensor depthwise_and_pool(Maker& make) {
  const int64_t channels = make.wide();
  const Tensor x = make.input({make.maybe_symbolic(1), channels, make.small(), make.wide()});
  const Tensor y = ops::conv(x, make.weights({channels, 1, 3, 3}), {}, some_window(make), channels);
  return ops::max_pool(y, {3, 3}, some_window(make));
}

Tensor matrix_product(Maker& make) {
  const Index inner = make.maybe_symbolic(make.wide());
  const Tensor a = make.input({make.maybe_symbolic(make.wide()), inner});
  const Index columns = make.maybe_symbolic(make.wide());
  if (make.dice.one_in(2)) return ops::matmul(a, make.input({inner, columns}));
  return ops::matmul(a, ops::transpose(make.input({columns, inner}), {1, 0}));
}

Tensor softmax(Maker& make) {
  const Tensor x = make.input({make.small(), make.maybe_symbolic(make.wide()), 1, make.wide()});
  return ops::softmax(x, {make.dice.among({1, 3})});
}

/// Small integers, so that there are ties.
Tensor nearest(Maker& make) {
  const int64_t depth = make.small();
  const Tensor p = make.input({make.maybe_symbolic(make.wide()), depth}, DType::I32, 4);
  const Tensor q = make.input({make.wide(), depth}, DType::I32, 4);
  const Var j("j", q.shape()[0]);
  const Var k("k", depth);
  const Tensor distance =
      compute("distance", {p.shape()[0], q.shape()[0]},
              [&](const Index& a, const Index& b) { return sum({k}, abs(p(a, k) - q(b, k))); });
  return compute("nearest", {p.shape()[0]},
                 [&](const Index& i) { return argmin({j}, distance(i, j)); });
}

Tensor blur(Maker& make) {
  const Tensor image = make.input({make.wide() + 1, make.wide() + 2});
  const Tensor x = ops::pad(image, {1, 1, 1, 1},
                            make.dice.one_in(2) ? ops::PadMode::Edge : ops::PadMode::Reflect);
  const Tensor rows = compute(
      "rows", {x.shape()[0], image.shape()[1]},
      [&](const Index& i, const Index& j) { return x(i, j) + x(i, j + 1) * 2 + x(i, j + 2); });
  return compute("blurred", image.shape(), [&](const Index& i, const Index& j) {
    return rows(i, j) + rows(i + 1, j) * 2 + rows(i + 2, j);
  });
}

Tensor lookup(Maker& make) {
  const int64_t rows = make.wide();
  const Tensor table = ops::exp(make.input({rows, rows}));
  const Tensor ids = make.input({make.maybe_symbolic(make.wide())}, DType::I32, rows);
  return ops::reduce_max(ops::take(table, ids, make.dice.below(2)), {make.dice.below(2)}, false);
}

Tensor shuffle(Maker& make) {
  const int64_t height = make.small();
  const int64_t width = make.wide();
  const Tensor a = make.input({1, 2 * make.wide(), height, width});
  const Tensor both =
      ops::concat({a, ops::neg(make.input({1, 2 * make.small(), height, width}))}, 1);
  const Tensor pairs = ops::reshape(both, {2, floor_div(both.shape()[1], 2), height * width});
  return ops::reshape(ops::transpose(pairs, {1, 0, 2}), both.shape());
}

Tensor strides(Maker& make) {
  const int64_t count = make.wide();
  const int64_t step = make.dice.among({1, 2, 3, 20});
  const Tensor x =
      ops::abs(make.input({count * step}, make.dice.one_in(2) ? DType::I8 : DType::F64, 100));
  const Tensor flags = make.input({count}, DType::Bool);
  return compute("picked", {count}, [&](const Index& i) {
    return select(flags(floor_div(i, 2)), x((count - 1 - i) * step), x(floor_mod(i * 3, count)));
  });
}

Tensor transposition(Maker& make) {
  const Tensor x = make.input({2, make.wide(), make.small(), make.maybe_symbolic(make.wide())});
  const Tensor turned = ops::transpose(x, {0, 3, 2, 1});
  return ops::add(turned, make.input(turned.shape()));
}

/// Some rows are hit twice, and some updates are switched off.
Tensor scatter_rows(Maker& make) {
  const int64_t rows = make.small();
  const Tensor start = ops::neg(make.input({make.small(), rows, make.maybe_symbolic(make.wide())}));
  const Tensor ids = make.input({make.maybe_symbolic(make.wide()), 2}, DType::I64, rows + 1);
  const Tensor updates = ops::exp(make.input({ids.shape()[0], start.shape()[2]}));
  const std::vector<Var> axes = make_axes(start.shape());
  const Var n("n", ids.shape()[0]);
  const Var side("side", 2);
  const auto combine = make.dice.pick<std::optional<Op>>({Op::Add, Op::Max, std::nullopt});
  return scatter("rows", {axes,
                          {n, side},
                          start(as_indices(axes)),
                          ids(n, side) < rows,
                          updates(n, axes[2]),
                          {axes[0], to_index(ids(n, side)), axes[2]},
                          combine});
}

Tensor running_total(Maker& make) {
  const Tensor x = make.input({make.small(), make.maybe_symbolic(make.wide()), make.small(),
                               make.maybe_symbolic(make.wide())});
  return ops::cumulative_sum(ops::exp(x), make.dice.below(4),
                             {make.dice.one_in(3), make.dice.one_in(3)});
}

Tensor recurrent_layer(Maker& make) {
  const int64_t units = make.wide();
  const auto [gates, layer] = make.dice.pick(
      std::vector{std::pair(1, &ops::rnn), std::pair(3, &ops::gru), std::pair(4, &ops::lstm)});
  const Tensor x =
      make.input({make.maybe_symbolic(make.small()), make.maybe_symbolic(make.small()), 3});
  const Tensor mixing = ops::mul(make.input({1, gates * units, units}),
                                 constant_tensor("scale", Array::of_reals(DType::F32, {}, {0.2})));
  return layer({x, make.weights({1, gates * units, 3}), mixing}, {}).front();
}

/// Reads both results of one reduction.
Tensor value_and_place(Maker& make) {
  const Tensor x = make.input({make.maybe_symbolic(make.wide()), make.wide()});
  const Var i("i", x.shape()[0]);
  const Var k("k", x.shape()[1]);
  const std::vector<Expr> best = reduce_tuple(argmax_reducer(DType::F32), {k}, {x(i, k), Index(k)});
  return compute("y", {i}, best[0] + cast(DType::F32, best[1]));
}

/// Reads one state whole, or only at its end, and the other not at all.
Tensor two_states(Maker& make) {
  const Tensor x = make.input({1 + make.small(), make.maybe_symbolic(make.wide())});
  const std::vector<Var> axes = make_axes(x.shape());
  const auto next = [&](const std::vector<Tensor>& before) {
    return std::vector{ops::tanh(ops::add(before[1], x)), ops::sub(before[0], before[1])};
  };
  const Tensor state = scan({{"a", 0.0F}, {"b", 1.0F}}, axes, 0, next)[make.dice.below(2)];
  if (make.dice.one_in(2)) return ops::neg(state);
  return compute("y", {axes[1]}, state(x.shape()[0] - 1, axes[1]));
}

/// The keys have many ties.
Tensor ranking(Maker& make) {
  const Tensor x =
      make.input({make.maybe_symbolic(make.small()), make.wide(), make.wide()}, DType::I32, 9);
  const int64_t axis = 1 + make.dice.below(2);
  const Order order = make.dice.one_in(2) ? Order::Ascending : Order::Descending;
  return ops::top_k(ops::neg(x), 1 + make.dice.below(x.shape()[axis].value()), axis, order)
      .positions;
}

Tensor total(Maker& make) {
  const Tensor x = make.input({make.maybe_symbolic(make.wide()), make.maybe_symbolic(make.wide())});
  return ops::reduce_sum_square(x, {0, 1}, false);
}

/// A product whose range follows its rows, its columns or data.
Tensor ranged_product(Maker& make) {
  const Var i("i", make.maybe_symbolic(make.wide()));
  const Var j("j", make.wide());
  const Var k("k", make.maybe_symbolic(make.dice.among({17, 24, 41})));
  const Tensor a = make.input({i.extent(), k.extent()});
  const Tensor b = make.input({k.extent(), j.extent()});
  const Expr end = cast(DType::I64, make.input({i.extent()}, DType::I32, 40)(i));
  const Expr count = cast(DType::I64, make.input({1}, DType::I32, 40)(0));
  const Index at = k;
  const Expr counts = make.dice.pick(
      std::vector<Expr>{at <= i, at > j, at >= i && at < Index(j) + 9, Expr(at) < end,
                        Expr(at) < count, at * 2 <= Index(i) + j && Expr(at) >= end});
  const Expr term = select(counts, ops::neg(a)(i, k) * b(k, j), 0);
  return compute("y", {i, j}, reduce_tuple(sum_reducer(DType::F32), {k}, {term})[0]);
}

Tensor filter(Maker& make) {
  const Tensor x = make.input({make.maybe_symbolic(make.wide()), make.maybe_symbolic(make.wide())});
  const Tensor y = placeholder("y", DType::F32, x.shape());
  const int64_t step = make.dice.below(2);
  const int64_t sign = make.dice.among({-1, 1});
  const int64_t distance = make.dice.among({2, 3, 6});
  const Tensor next = compute("next", x.shape(), [&](const std::vector<Index>& at) {
    const auto earlier = [&](int64_t steps) {
      std::vector<Index> other = at;
      other[step] += sign * steps;
      return select(in_range(other[step], x.shape()[step]), y(other), 0);
    };
    return x(at) + earlier(1) * 0.5 - earlier(distance) * 0.25;
  });
  return solve_recurrence({{y, next}}).front();
}

Tensor boiled_down_states(Maker& make) {
  const Tensor x = make.input({make.maybe_symbolic(make.small()), make.wide()});
  const Tensor decay = make.input({x.shape()[1], make.dice.among({2, 5, 16})});
  const Tensor h = placeholder("h", DType::F32, {x.shape()[0], x.shape()[1], decay.shape()[1]});
  const int64_t distance = make.dice.among({1, 2});
  const Tensor next =
      compute("next", h.shape(), [&](const Index& t, const Index& d, const Index& n) {
        return x(t, d) + decay(d, n) * select(t >= distance, h(t - distance, d, n), 0);
      });
  const Tensor states = solve_recurrence({{h, next}}).front();
  const Var n("n", decay.shape()[1]);
  return compute("y", x.shape(),
                 [&](const Index& t, const Index& d) { return sum({n}, states(t, d, n)); });
}

Tensor histogram(Maker& make) {
  const Tensor start = make.input({make.small(), make.wide()});
  const Tensor bins =
      make.input({make.maybe_symbolic(make.wide())}, DType::I32, start.shape()[0].value());
  const Tensor weights = make.input({bins.shape()[0], start.shape()[1]});
  const Var i("i", bins.shape()[0]);
  const Var j("j", start.shape()[1]);
  const Op combine = make.dice.pick(std::vector{Op::Add, Op::Max, Op::Mul});
  const Expr condition = make.dice.one_in(2) ? weights(i, j) > -0.5 : Expr(true);
  return ops::update("counts", start,
                     {{i, j},
                      {to_index(bins(i)), make.dice.one_in(2) ? Index(j) : floor_div(j, 2)},
                      weights(i, j) * 0.5,
                      combine,
                      condition});
}

Tensor sparse_rows(Maker& make) {
  const int64_t count = make.wide();
  const Tensor table = make.input({make.wide(), make.dice.among({1, 17})});
  const Tensor ends = make.input({make.small() + 1}, DType::I32, count + 1);
  const Tensor columns = make.input({count}, DType::U8, table.shape()[0].value());
  return compute("rows", {ends.shape()[0] - 1, table.shape()[1]},
                 [&](const Index& r, const Index& d) {
                   const Var k("k", to_index(ends(r + 1)) - to_index(ends(r)));
                   return sum({k}, table(columns(to_index(ends(r)) + k), d));
                 });
}

Tensor bordered_stencil(Maker& make) {
  const Tensor x = make.input({make.maybe_symbolic(make.dice.among({2, 5, 19})),
                               make.maybe_symbolic(make.dice.among({2, 17, 70, 131}))});
  const int64_t kind = make.dice.below(3);
  const auto inside = [&](const Index& i, const Index& size) {
    if (kind == 0) return min(max(i, 0), size - 1);
    return kind == 1 ? floor_mod(i, size) : min(max(i, -i), (2 * size) - 2 - i);
  };
  Tensor image = x;
  for (const char* name : {"first", "second"}) {
    image = compute(name, x.shape(), [&](const Index& i, const Index& j) {
      return image(inside(i - 1, x.shape()[0]), j) - image(i, inside(j + 1, x.shape()[1])) +
             image(inside(i + 1, x.shape()[0]), inside(j - 1, x.shape()[1]));
    });
  }
  return image;
}

Tensor interleaved_pixels(Maker& make) {
  const Tensor x = make.input({make.small(), make.maybe_symbolic(make.dice.among({16, 65, 130})),
                               make.dice.among({2, 3, 4})},
                              DType::U8, 256);
  const bool mixes = make.dice.one_in(2);
  return compute("mixed", x.shape(), [&](const Index& i, const Index& j, const Index& c) {
    const auto at = [&](const Index& column, const Index& channel) {
      return cast(DType::I32, x(i, column, channel));
    };
    const Expr value = mixes ? choose(c < 1, at(j, 1) * 2, at(j, 0) - at(j, c))
                             : at(max(j - 1, 0), c) * 3 - at(j, c);
    return saturating_cast(DType::U8, value);
  });
}

/// Long enough for the heap and for the radix sort, with many ties.
Tensor long_ranking(Maker& make) {
  const int64_t length = make.dice.among({97, 300, 1025});
  const DType type = make.dice.pick(
      std::vector{DType::F32, DType::F64, DType::F16, DType::I8, DType::U16, DType::I64});
  const Tensor x = make.input({make.dice.among({1, 3}), length}, type, make.dice.among({2, 200}));
  return ops::top_k(x, make.dice.among({1, 2, 6, 70, length}), -1,
                    make.dice.one_in(2) ? Order::Ascending : Order::Descending)
      .positions;
}

Tensor spectrum(Maker& make) {
  return ops::fourier_transform(
      make.input({make.dice.among({1, 3}), make.dice.among({36, 40}), make.dice.among({1, 2})}), 1);
}

const std::map<std::string, Tensor (*)(Maker&)>& makers() {
  static const std::map<std::string, Tensor (*)(Maker&)> all = {
      {"convolution", convolution},
      {"pointwise_convolution", pointwise_convolution},
      {"depthwise_and_pool", depthwise_and_pool},
      {"matrix_product", matrix_product},
      {"softmax", softmax},
      {"nearest", nearest},
      {"blur", blur},
      {"lookup", lookup},
      {"shuffle", shuffle},
      {"strides", strides},
      {"transposition", transposition},
      {"scatter_rows", scatter_rows},
      {"running_total", running_total},
      {"recurrent_layer", recurrent_layer},
      {"ranged_product", ranged_product},
      {"ranking", ranking},
      {"total", total},
      {"value_and_place", value_and_place},
      {"two_states", two_states},
      {"filter", filter},
      {"boiled_down_states", boiled_down_states},
      {"histogram", histogram},
      {"sparse_rows", sparse_rows},
      {"bordered_stencil", bordered_stencil},
      {"interleaved_pixels", interleaved_pixels},
      {"long_ranking", long_ranking},
      {"spectrum", spectrum}};
  return all;
}

/// Memory full of NaNs, with a protected page right at one of its ends.
class FencedMemory {
 public:
  FencedMemory(int64_t bytes, bool is_at_end) : length_(round_up(bytes, kPage) + (2 * kPage)) {
    block_ =
        static_cast<char*>(mmap(nullptr, length_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    mprotect(block_ + kPage, length_ - (2 * kPage), PROT_READ | PROT_WRITE);
    std::memset(block_ + kPage, 0xff, length_ - (2 * kPage));
    data = is_at_end ? block_ + length_ - kPage - bytes : block_ + kPage;
  }
  FencedMemory(const FencedMemory&) = delete;
  FencedMemory& operator=(const FencedMemory&) = delete;
  ~FencedMemory() { munmap(block_, length_); }

  char* data;

 private:
  static constexpr int64_t kPage = 4096;
  char* block_;
  int64_t length_;
};

Array run_fenced(const Sample& sample, const Schedule& schedule, const Target& target, Dice& dice) {
  std::vector<Buffer> declared;
  for (const Stage& stage : sample.program.stages) {
    if (stage.as<Input>() != nullptr) declared.push_back(stage.tensor);
  }
  const SizeValues sizes = bind_sizes(declared, sample.inputs);
  const auto number = [&](const Index& size) { return evaluate_shape({size}, sizes)[0]; };
  const Lowered lowered = lower(schedule, "kernel");
  const KernelObject object = compile_kernel(lowered.function, target);

  std::list<FencedMemory> memory;
  const auto allocate = [&](int64_t bytes) {
    return memory.emplace_back(bytes, dice.one_in(2)).data;
  };
  std::vector<void*> buffers;
  for (const Stage& stage : lowered.inputs) {
    const auto position = std::ranges::find(declared, stage.tensor) - declared.begin();
    const auto* constant = stage.as<Constant>();
    const Array packed =
        pack(constant != nullptr ? constant->data : sample.inputs[position], stage.layout);
    buffers.push_back(std::memcpy(allocate(packed.bytes()), packed.data(), packed.bytes()));
  }
  const Buffer& output = lowered.function.outputs.front();
  Array result(output.type(), evaluate_shape(output.shape(), sizes));
  buffers.push_back(allocate(result.bytes()));

  Team team(target.threads, 0);
  team.run([&](tw_team& running) {
    running.thread_scratch_stride = number(object.thread_scratch_bytes);
    running.thread_scratch = allocate(running.thread_scratch_stride * target.threads);
    JitKernel(object).function()(buffers.data(),
                                 evaluate_shape(as_indices(object.sizes), sizes).data(),
                                 allocate(number(object.shared_scratch_bytes)), &running);
    EXPECT_EQ(running.failed_check, 0);
  });
  std::memcpy(result.data(), buffers.back(), result.bytes());
  const Stage& last = sample.program.stage(sample.program.outputs.front());
  return unpack(result, last.layout, evaluate_shape(last.tensor.shape(), sizes));
}

}  // namespace

std::vector<std::string> sample_names() {
  return map_each(makers(), [](const auto& entry) { return entry.first; });
}

Sample make_sample(const std::string& name, Dice& dice) {
  Maker make(dice);
  return make.finish(makers().at(name)(make));
}

Target pick_target(Dice& dice) {
  Target target = resolve_target("host", static_cast<int>(dice.among({1, 2, 3})));
  if (dice.one_in(2)) return target;
  if (target.core.vector_bytes == 64) return resolve_target("x86-64-v3", target.threads);
  target.core.vector_bytes /= 2;
  return target;
}

testing::AssertionResult matches_interpreter(const Sample& sample, const Schedule& schedule,
                                             const Target& target, Dice& dice) {
  const auto failure = [&](const std::string& reason) {
    const auto steps = map_each(schedule.steps(), [](const Step& step) { return to_string(step); });
    return testing::AssertionFailure() << reason << "\n"
                                       << to_string(sample.program) << join(steps, "\n") << "\n"
                                       << to_string(lower(schedule, "kernel").function);
  };
  std::vector<double> got;
  try {
    // A simulated GPU fences and poisons by itself.
    got = (target.is_gpu() ? compile_and_run(schedule, target, sample.inputs).front()
                           : run_fenced(sample, schedule, target, dice))
              .reals();
  } catch (const UserError& error) {
    return failure(error.what());
  }
  const std::vector<double> wanted = interpret(sample.program, sample.inputs).front().reals();
  for (size_t i = 0; i < wanted.size(); ++i) {
    if (got[i] != wanted[i] && !(std::abs(got[i] - wanted[i]) <= 2e-5 * (1 + std::abs(wanted[i]))))
      return failure(fmt::format("element {} is {}, not {}", i, got[i], wanted[i]));
  }
  return testing::AssertionSuccess();
}

int case_count(int usual) {
  const char* effort = std::getenv("TILEWRIGHT_TEST_EFFORT");
  return effort != nullptr ? usual * std::stoi(effort) : usual;
}

}  // namespace tilewright
