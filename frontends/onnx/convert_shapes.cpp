// Operators that move elements without changing them.
#include <algorithm>

#include "frontends/onnx/converters.h"
#include "ir/error.h"
#include "te/ops/ops.h"

namespace tilewright::onnx {
namespace {

std::vector<Expr> as_values(const std::vector<int64_t>& numbers) {
  return map_each(numbers, [](int64_t number) { return Expr(Index(number)); });
}

/// A list that is an attribute before opset `since`, and an input from then on.
std::vector<Expr> moved_values(Call& call, const std::string& name, size_t position,
                               int64_t since) {
  return call.opset() >= since ? call.values(position) : as_values(call.integers(name));
}

Tensor reshape(Call& call) {
  const Tensor x = call.input(0);
  const std::vector<Expr> shape = call.values(1);
  return ops::dynamic_reshape(x, shape, /*zero_copies=*/!call.flag("allowzero"));
}

Tensor squeeze(Call& call) {
  const Tensor x = call.input(0);
  if (const auto axes = call.moved_list("axes", 1, 13)) return ops::squeeze(x, *axes);
  return call.builder().loose_axes.squeeze_all(x);
}

Tensor unsqueeze(Call& call) {
  return ops::unsqueeze(call.input(0), call.opset() < 13 ? call.integers("axes") : call.numbers(1));
}

Tensor transpose(Call& call) {
  const Tensor x = call.input(0);
  ops::Axes reversed = ops::axis_range(0, x.rank());
  std::ranges::reverse(reversed);
  return ops::transpose(x, call.integers("perm", reversed));
}

Tensor slice(Call& call) {
  const std::vector<Expr> starts = moved_values(call, "starts", 1, 10);
  const std::vector<Expr> ends = moved_values(call, "ends", 2, 10);
  const size_t count = starts.size();
  const bool has_axes = call.opset() < 10 ? call.has_attribute("axes") : call.has_input(3);
  const std::vector<Expr> axes = has_axes ? moved_values(call, "axes", 3, 10)
                                          : as_values(ops::axis_range(0, static_cast<int>(count)));
  const bool has_steps = call.opset() >= 10 && call.has_input(4);
  const std::vector<Expr> steps = has_steps ? call.values(4) : std::vector<Expr>(count, 1);
  if (ends.size() != count || axes.size() != count || steps.size() != count) {
    refuse("there are {} starts, {} ends, {} axes and {} steps; give as many of each", count,
           ends.size(), axes.size(), steps.size());
  }
  std::vector<ops::DynamicRange> ranges;
  ranges.reserve(count);
  for (size_t i = 0; i < count; ++i) ranges.push_back({axes[i], starts[i], ends[i], steps[i]});
  return ops::dynamic_slice(call.input(0), ranges);
}

Results split(Call& call) {
  const Tensor x = call.input(0);
  const int64_t axis = call.integer("axis", 0);
  const bool has_sizes = call.opset() < 13 ? call.has_attribute("split") : call.has_input(1);
  const auto sizes = has_sizes ? moved_values(call, "split", 1, 13) : std::vector<Expr>();
  const int64_t count =
      has_sizes ? std::ssize(sizes) : call.integer("num_outputs", call.output_count());
  if (count != call.output_count()) {
    refuse("{} parts are asked for, but the node has {} outputs; give one output per part", count,
           call.output_count());
  }
  if (!has_sizes) return ops::split_evenly(x, count, axis);
  const int64_t estimated =
      floor_div(estimate(x.shape()[ops::resolve_axis(axis, x.rank())]), count);
  return ops::split(x, ops::sizes_from("part", sizes, estimated), axis);
}

/// The pads of all axes, of which the node may list only some.
std::vector<Index> pads_of(Call& call, int rank) {
  std::vector<Index> listed = ops::offsets_from("pad", moved_values(call, "pads", 1, 11));
  if (!call.has_input(3)) return listed;
  const ops::Axes axes = ops::resolve_axes(call.numbers(3), rank);
  if (listed.size() != 2 * axes.size()) {
    refuse("there are {} pads for {} axes; give two for each", listed.size(), axes.size());
  }
  std::vector<Index> pads(2 * rank);
  for (size_t i = 0; i < axes.size(); ++i) {
    pads[axes[i]] = listed[i];
    pads[axes[i] + rank] = listed[i + axes.size()];
  }
  return pads;
}

Tensor pad(Call& call) {
  const Tensor x = call.input(0);
  const std::string name = call.choice("mode", {"constant", "edge", "reflect", "wrap"});
  ops::PadMode mode = ops::PadMode::Constant;
  if (name == "edge") mode = ops::PadMode::Edge;
  if (name == "reflect") mode = ops::PadMode::Reflect;
  if (name == "wrap") mode = ops::PadMode::Wrap;
  const std::optional<Expr> fill =
      call.opset() < 11 ? constant(x.type(), call.real("value", 0)) : call.scalar(2);
  return ops::pad(x, pads_of(call, x.rank()), mode, fill);
}

Tensor gather(Call& call) {
  const int64_t axis = call.integer("axis", 0);
  if (const auto index = call.known_index(1)) return ops::take(call.input(0), *index, axis);
  return ops::take(call.input(0), call.input(1), axis);
}

Tensor gather_elements(Call& call) {
  return ops::take_elements(call.input(0), call.input(1), call.integer("axis", 0));
}

Tensor gather_nd(Call& call) {
  return ops::take_points(call.input(0), call.input(1), call.integer("batch_dims", 0));
}

Converter on_blocks(Tensor (*op)(const Tensor&, int64_t, ops::BlockOrder)) {
  return [op](Call& call) {
    return op(call.input(0), call.integer("blocksize"),
              chosen<ops::BlockOrder>(
                  call, "mode",
                  {{"DCR", ops::BlockOrder::BlockMajor}, {"CRD", ops::BlockOrder::ChannelMajor}}));
  };
}

Tensor trilu(Call& call) {
  const Expr diagonal = call.has_input(1) ? call.value(1) : 0;
  return ops::triangle(call.input(0), call.flag("upper", true),
                       ops::offsets_from("k", {diagonal}).front());
}

Tensor expand(Call& call) { return ops::dynamic_expand(call.input(0), call.values(1)); }

Tensor tile(Call& call) {
  return ops::tile(call.input(0), ops::sizes_from("repeats", call.values(1), 2));
}

}  // namespace

Converters shape_converters() {
  return {
      {"Concat", [](Call& call) { return ops::concat(call.all_inputs(), call.integer("axis")); }},
      {"DepthToSpace", on_blocks(ops::depth_to_space)},
      {"Expand", expand},
      {"Flatten", [](Call& call) { return ops::flatten(call.input(0), call.integer("axis", 1)); }},
      {"Gather", gather},
      {"GatherElements", gather_elements},
      {"GatherND", gather_nd},
      {"Pad", pad},
      {"Reshape", reshape},
      {"Slice", slice},
      {"SpaceToDepth", on_blocks(ops::space_to_depth)},
      {"Split", split},
      {"Squeeze", squeeze},
      {"Tile", tile},
      {"Transpose", transpose},
      {"Trilu", trilu},
      {"Unsqueeze", unsqueeze},
  };
}

}  // namespace tilewright::onnx
