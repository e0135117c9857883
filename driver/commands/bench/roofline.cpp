#include "driver/commands/bench/roofline.h"

#include <cstring>

#include "codegen/library/loaded_model.h"
#include "driver/commands/stopwatch.h"
#include "driver/compile/build_model.h"
#include "driver/compile/defined_model.h"
#include "frontends/te/parser.h"
#include "ir/extents.h"
#include "te/contraction.h"

namespace tilewright {
namespace {

constexpr double kProbeSeconds = 0.08;
constexpr int64_t kMebibyte = 1 << 20;
/// Each probe keeps this many rows of two vectors of sums: enough to fill the pipes, and few
/// enough for 16 registers.
constexpr int64_t kRows = 6;

constexpr const char* kSchedule = R"(
    schedule y {{
      parallel(y.t)
      vectorize(y.j)
      compute_at(y_sum, y.t)
      split(y_sum.j, {}) -> vector, lane
      {}
      unroll(y_sum.vector)
      vectorize(y_sum.lane)
    }})";
constexpr const char* kInVectors = R"(
      reorder(y_sum, r, k, i, vector, lane)
      unroll(y_sum.i))";
constexpr const char* kInTiles = R"(
      split(y_sum.i, {}) -> group, row
      reorder(y_sum, r, group, vector, k, row, lane)
      tensorize(y_sum.k)
      unroll(y_sum.group)
      unroll(y_sum.row))";

/// y[t, i, j] = sum[r, k](...). On a CPU, `t` is the thread and i and j are a register tile.
struct Probe {
  Var t, i, j, r, k;

  /// The instruction that runs along `k`, if any.
  const TileInstruction* tiles;

  Probe(const Target& target, int64_t repeats, int64_t depth,
        const TileInstruction* instruction = nullptr)
      : t("t", tasks(target)),
        i("i", instruction == nullptr
                   ? kRows
                   : instruction->shape.rows * (instruction->shape.is_configured ? 2 : 4)),
        j("j", width(target)),
        r("r", repeats),
        k("k", depth),
        tiles(instruction) {}

  static int64_t tasks(const Target& target) { return target.is_gpu() ? 512 : target.threads; }
  static int64_t width(const Target& target) {
    return target.is_gpu() ? 128 : 2 * target.lanes(DType::F32);
  }

  /// Evaluations of `term` a second, in the fastest run.
  [[nodiscard]] double rate(const Target& target, const std::vector<Tensor>& inputs,
                            const Expr& term) const {
    // With something to do after the sum, that is a stage of its own, which stays in registers.
    const Tensor y = compute("y", {t, i, j}, -sum({r, k}, term));
    const auto model = std::make_shared<DefinedModel>(define_model(inputs, {y}));
    if (!target.is_gpu()) {
      model->schedules = te::parse_schedules(
          fmt::format(kSchedule, target.lanes(DType::F32),
                      tiles != nullptr ? fmt::format(kInTiles, tiles->shape.rows) : kInVectors));
    }
    const ModelOptions options{.definition = model};
    LoadedModel loaded(build_model(plan_model(options, target), target, options).model);
    const std::vector<Array> arrays = map_each(inputs, [](const Tensor& input) {
      Array array(input.type(), constant_dims(input.shape()));
      std::memset(array.data(), 0x3c, array.bytes());  // Pages never written would all be one.
      return array;
    });
    double fastest = loaded.time_run(arrays);
    for (const Stopwatch watch; watch.seconds() < kProbeSeconds;) {
      fastest = std::min(fastest, loaded.time_run(arrays));
    }
    return point_count({t, i, j, r, k}) / fastest;
  }
};

/// The factors are the same at every step, so they can stay in registers too.
double measure_arithmetic(const Target& target, int64_t steps) {
  const Probe probe(target, 1, steps);
  const Tensor a = placeholder("a", DType::F32, extents_of({probe.t, probe.i}));
  const Tensor b = placeholder("b", DType::F32, extents_of({probe.j}));
  return 2 * probe.rate(target, {a, b}, a(probe.t, probe.i) * b(probe.j));
}

/// The better of the target's vectors and tiles. A tile comes from the nearest cache at each step.
double measure_dots(const Target& target, Op dot) {
  double best = 0;
  for (const TileInstruction* tiles :
       std::set<const TileInstruction*>{nullptr, target.tile_for(dot)}) {
    const Probe probe(target, 1 << 13, tiles != nullptr ? tiles->shape.depth : 8, tiles);
    const Tensor a = placeholder("a", DType::U32, extents_of({probe.i, probe.k}));
    const Tensor b = placeholder("b", DType::U32, extents_of({probe.k, probe.j}));
    best = std::max(
        best, probe.rate(target, {a, b}, operate(dot, {a(probe.i, probe.k), b(probe.k, probe.j)})));
  }
  return 8 * best / byte_size(element_types(dot)[0]);
}

/// Reads `bytes` over and over, until about `total` have been read.
double measure_bandwidth(const Target& target, int64_t bytes, int64_t total) {
  const int64_t step = Probe::tasks(target) * kRows * Probe::width(target) * byte_size(DType::F32);
  // An odd depth keeps the rows out of each other's cache sets.
  const int64_t depth = (bytes / step) | 1;
  const Probe probe(target, std::max<int64_t>(total / (depth * step), 1), depth);
  const auto& [t, i, j, r, k, tiles] = probe;
  const Tensor x = placeholder("x", DType::F32, extents_of({t, i, k, j}));
  return byte_size(DType::F32) * probe.rate(target, {x}, x(t, i, k, j));
}

Roofline measure_gpu(const Target& target) {
  // A simulator's figures mean nothing, and it would take minutes over the real sizes.
  const int64_t scale = target.name.ends_with("simulator") ? 1 : 256;
  const int64_t bytes = scale * kMebibyte;
  return {measure_arithmetic(target, 16 * scale),
          {{"memory", 0, measure_bandwidth(target, bytes, 0)}}};
}

}  // namespace

const Roofline::Level& Roofline::level_for(double bytes) const {
  return *std::find_if(levels.begin(), levels.end() - 1,
                       [&](const Level& level) { return bytes <= level.bytes; });
}

double Roofline::peak_for(const Program& kernel) const {
  double peak = operations_per_second;
  for (const Op dot : dots_in(kernel)) peak = std::max(peak, dot_operations_per_second.at(dot));
  return peak;
}

double Roofline::least_seconds(double operations, double peak, double bytes) const {
  return std::max(operations / peak, bytes / level_for(bytes).bytes_per_second);
}

double measure_peak(const Target& target) { return measure_arithmetic(target, 1 << 16); }

Roofline measure_roofline(const Target& target, const Machine& machine, const std::set<Op>& dots) {
  if (target.is_gpu()) return measure_gpu(target);
  const int64_t cores = std::min(target.threads, machine.cores);
  Roofline roofline{measure_peak(target)};
  for (const Op dot : dots) roofline.dot_operations_per_second[dot] = measure_dots(target, dot);
  const auto add = [&](const char* name, int64_t capacity, int64_t probed) {
    roofline.levels.push_back({name, static_cast<double>(capacity),
                               measure_bandwidth(target, probed, cores * 32 * kMebibyte)});
  };
  const int64_t l2 = cores * machine.l2_bytes;
  add("L1", cores * machine.l1_bytes, cores * machine.l1_bytes / 2);
  add("L2", l2, l2 / 2);
  if (machine.l3_bytes > 2 * l2) add("L3", machine.l3_bytes, 2 * l2);
  add("memory", machine.memory_bytes,
      std::clamp(4 * std::max(machine.l3_bytes, l2), 64 * kMebibyte, 512 * kMebibyte));
  return roofline;
}

std::set<Op> dots_in(const Program& kernel) {
  std::set<Op> dots;
  for (const Stage& stage : kernel.stages) {
    if (const std::optional<Op> dot = analyze_contraction(stage).dot) dots.insert(*dot);
  }
  return dots;
}

double least_traffic(const Program& kernel) {
  // A lookup or a stride reads less than its whole operand.
  std::unordered_map<Buffer, double> elements_read;
  for (const Stage& stage : kernel.stages) {
    for (const Load& read : stage.reads()) {
      std::vector<Var> axes = stage.axes();
      append(axes, stage.reduced_axes());
      std::erase_if(axes, [&](const Var& axis) {
        return std::ranges::none_of(
            read.indices, [&](const Index& index) { return contains(vars_in(index), axis); });
      });
      elements_read[read.buffer] += point_count(axes);
    }
  }
  double bytes = 0;
  for (const Stage& stage : kernel.stages) {
    const Buffer& tensor = stage.tensor;
    const auto whole = static_cast<double>(estimate(tensor.bytes()));
    if (kernel.is_output(tensor)) bytes += whole;
    if (!stage.is_computed()) {
      bytes += std::min(whole, elements_read[tensor] * byte_size(tensor.type()));
    }
  }
  return bytes;
}

}  // namespace tilewright
