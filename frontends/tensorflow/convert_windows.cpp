// Convolutions and pools, and the operators that TensorFlow spells a dilation with.
#include <algorithm>
#include <utility>

#include "frontends/tensorflow/converters.h"
#include "frontends/tensorflow/paddings.h"
#include "ir/error.h"
#include "te/ops/conv.h"
#include "te/ops/conv_transpose.h"
#include "te/ops/dynamic_shapes.h"
#include "te/ops/image_blocks.h"
#include "te/ops/pad.h"
#include "te/ops/pooling.h"
#include "te/ops/reshape.h"
#include "te/ops/strict_slice.h"

namespace tilewright::tensorflow {
namespace {

using Numbers = std::vector<int64_t>;

int rank_of(const Call& call) { return call.op().find("3D") != std::string::npos ? 5 : 4; }

Shape as_shape(const Numbers& numbers) { return {numbers.begin(), numbers.end()}; }

/// The spatial entries of a list with one for each axis.
template <typename Entry>
std::vector<Entry> spatial_entries(const Call& call, const std::vector<Entry>& all) {
  const auto first = all.begin() + (call.has_channels_last() ? 1 : 2);
  return {first, first + (rank_of(call) - 2)};
}

/// The same of a user's list, in which the batch and the channels must have `neutral`.
Numbers spatial_part(const Call& call, const Numbers& all, std::string_view name,
                     int64_t neutral = 1) {
  if (std::ssize(all) != rank_of(call) || all.front() != neutral ||
      (call.has_channels_last() ? all.back() : all[1]) != neutral) {
    refuse("'{}' has {}; give an entry for each of {} axes, with {} for the batch and the channels",
           name, ops::list_text(all), rank_of(call), neutral);
  }
  return spatial_entries(call, all);
}

Numbers spatial_attribute(const Call& call, const std::string& name) {
  return spatial_part(call, call.integers(name), name);
}

Numbers explicit_pads(const Call& call) {
  const Numbers pairs = call.integers("explicit_paddings");
  Numbers before;
  Numbers after;
  for (size_t i = 0; i < pairs.size(); ++i) (i % 2 == 0 ? before : after).push_back(pairs[i]);
  Numbers pads = spatial_part(call, before, "explicit_paddings", 0);
  append(pads, spatial_part(call, after, "explicit_paddings", 0));
  return pads;
}

/// Every list of the result is complete.
ops::Window window_of(const Call& call, const Numbers& strides) {
  const Numbers dilations = call.integers("dilations", Numbers(rank_of(call), 1));
  const std::string padding = call.choice("padding", {"SAME", "VALID", "EXPLICIT"});
  return {.strides = strides,
          .pads = padding == "EXPLICIT" ? explicit_pads(call) : Numbers(2 * strides.size()),
          .dilations = spatial_part(call, dilations, "dilations"),
          .auto_pad = padding == "SAME" ? ops::AutoPad::SameUpper : ops::AutoPad::Explicit};
}

ops::Window window_of(const Call& call) {
  return window_of(call, spatial_attribute(call, "strides"));
}

Tensor image_of(const Call& call, const Tensor& x) {
  ops::expect_rank(x, rank_of(call), "the input");
  return call.to_channels_first(x);
}

/// From [kernel..., in, out] to [out, in, kernel...].
Tensor filter_of(Call& call) {
  Tensor filter = call.input(1);
  const int rank = rank_of(call);
  ops::expect_rank(filter, rank, "the filter");
  if (call.op() == "DepthwiseConv2dNative") {
    const Shape shape = filter.shape();
    filter = ops::reshape(filter, {shape[0], shape[1], 1, shape[2] * shape[3]});
  }
  ops::Axes order = {rank - 1, rank - 2};
  append(order, ops::axis_range(0, rank - 2));
  return ops::transpose(filter, order);
}

int64_t groups_of(Call& call, const Tensor& image) {
  const Index& per_group = call.input(1).shape()[image.rank() - 2];
  const bool is_depthwise = call.op() == "DepthwiseConv2dNative";
  const Index groups = is_depthwise ? per_group : floor_div(image.shape()[1], per_group);
  return groups.is_constant() ? std::max<int64_t>(groups.value(), 1) : 1;
}

/// A conv1d is a Conv2D between ExpandDims and Squeeze. Without the axis that those add, the
/// stages that follow it read it pointwise, and so join its kernel.
Tensor convolve(Call& call, const Tensor& x, ops::Window window) {
  const Tensor image = image_of(call, x);
  const Tensor filter = filter_of(call);
  const int64_t groups = groups_of(call, image);
  const bool is_flat = image.rank() == 4 && image.shape()[2] == 1 && filter.shape()[2] == 1 &&
                       window.pads[0] == 0 && window.pads[2] == 0;
  if (!is_flat || !is(call.producer(0), "ExpandDims")) {
    return call.to_own_format(ops::conv(image, filter, {}, window, groups));
  }
  window = {{window.strides[1]},
            {window.pads[1], window.pads[3]},
            {window.dilations[1]},
            window.auto_pad};
  const Tensor line =
      ops::conv(ops::squeeze(image, {2}), ops::squeeze(filter, {2}), {}, window, groups);
  return call.to_own_format(ops::unsqueeze(line, {2}));
}

Tensor convolution(Call& call) { return convolve(call, call.input(0), window_of(call)); }

Tensor transposed_convolution(Call& call) {
  const Tensor image = image_of(call, call.input(2));
  const Tensor filter = filter_of(call);
  const Shape sizes = ops::sizes_from("size", call.values(0, "input_sizes"));
  const bool is_whole = std::ssize(sizes) == image.rank();
  if (!is_whole && std::ssize(sizes) != image.rank() - 2) {
    refuse("'input_sizes' has {} numbers; give {}", sizes.size(), image.rank());
  }
  const Shape wanted = is_whole ? spatial_entries(call, sizes) : sizes;
  int64_t groups = 1;
  if (is_whole) {
    const Index ratio =
        floor_div(call.has_channels_last() ? sizes.back() : sizes[1], filter.shape()[1]);
    if (ratio.is_constant()) groups = std::max<int64_t>(ratio.value(), 1);
  }
  const ops::Window window = window_of(call);
  if (window.auto_pad != ops::AutoPad::Explicit) {
    return call.to_own_format(
        ops::conv_transpose(image, filter, {}, {.window = window, .output_shape = wanted}, groups));
  }
  // Positions that the forward convolution's last stride skipped get zeros.
  const ops::Window unpadded{.strides = window.strides, .dilations = window.dilations};
  const Tensor whole = ops::conv_transpose(image, filter, {}, {.window = unpadded}, groups);
  std::vector<Index> pads(2 * whole.rank());
  for (size_t i = 0; i < wanted.size(); ++i) {
    pads[i + 2] = -Index(window.pads[i]);
    pads[i + 2 + whole.rank()] = wanted[i] + window.pads[i] - whole.shape()[i + 2];
  }
  return call.to_own_format(ops::pad(whole, pads));
}

Tensor max_pool(Call& call) {
  const Tensor image = image_of(call, call.input(0));
  const auto list = [&](size_t position, const std::string& name) {
    const bool is_input = call.op() == "MaxPoolV2";
    return spatial_part(call, is_input ? call.numbers(position, name) : call.integers(name), name);
  };
  const Shape kernel = as_shape(list(1, "ksize"));
  return call.to_own_format(ops::max_pool(image, kernel, window_of(call, list(2, "strides"))));
}

Tensor average_pool(Call& call) {
  const Tensor image = image_of(call, call.input(0));
  const Shape kernel = as_shape(spatial_attribute(call, "ksize"));
  return call.to_own_format(ops::average_pool(image, kernel, window_of(call)));
}

Tensor patches(Call& call) {
  const Tensor image = image_of(call, call.input(0));
  ops::Window window = window_of(call);
  window.dilations = spatial_attribute(call, "rates");
  const Shape kernel = as_shape(spatial_attribute(call, "ksizes"));
  return call.to_own_format(ops::image_patches(image, kernel, window));
}

/// The operands of a SpaceToBatchND or a BatchToSpaceND.
struct Blocking {
  explicit Blocking(Call& call)
      : x(call.input(0)),
        block(call.numbers(1, "block_shape")),
        margins(read_paddings(call, 2, x.rank(), 1, block.size())) {}

  Tensor x;
  Numbers block;
  /// The pads or crops of all axes, as `ops::pad` takes them.
  std::vector<Index> margins;
};

Tensor space_to_batch(Call& call) {
  const Blocking split(call);
  return ops::space_to_batch(ops::pad(split.x, split.margins), split.block);
}

/// Convolves `split.x` once, with the block for a dilation. `added` is the axis of a conv1d, if
/// any.
std::optional<Tensor> dilate(Call& conv, const Blocking& split, const Blocking& merge,
                             const ops::Axes& added) {
  ops::Window window = window_of(conv);
  const auto all_are = [](const Numbers& list, int64_t value) {
    return std::ranges::count(list, value) == std::ssize(list);
  };
  if (split.block != merge.block || window.auto_pad != ops::AutoPad::Explicit ||
      !all_are(window.strides, 1) || !all_are(window.pads, 0) || contains(added, 0)) {
    return std::nullopt;
  }
  // The crops take back what was padded only to fill the last block.
  const int rank = split.x.rank();
  Numbers rates(rank, 1);
  std::ranges::copy(split.block, rates.begin() + 1);
  std::vector<Index> pads = split.margins;
  for (size_t i = 0; i < pads.size(); ++i) pads[i] = pads[i] - merge.margins[i];
  const int channel = conv.has_channels_last() ? rank - 1 : 1;
  const int64_t conv_channel = conv.has_channels_last() ? rank_of(conv) - 1 : 1;
  if (rates[channel] != 1 || split.margins[channel] != 0 || split.margins[channel + rank] != 0 ||
      pads[channel] != 0 || pads[channel + rank] != 0 || contains(added, conv_channel)) {
    return std::nullopt;
  }
  const auto per_spatial_axis = [&](Numbers list, int64_t neutral) {
    for (const int64_t axis : added) list.insert(list.begin() + axis, neutral);
    return spatial_entries(conv, list);
  };
  rates = per_spatial_axis(rates, 1);
  for (size_t i = 0; i < rates.size(); ++i) {
    window.dilations[i] = checked_mul(window.dilations[i], rates[i]);
  }
  Tensor x = split.x;
  if (is_static(pads) && std::ranges::min(constant_dims(pads)) >= 0) {
    const Numbers known = constant_dims(pads);
    window.pads = per_spatial_axis({known.begin(), known.begin() + rank}, 0);
    append(window.pads, per_spatial_axis({known.begin() + rank, known.end()}, 0));
  } else {
    x = ops::pad(x, pads);
  }
  return ops::squeeze(convolve(conv, ops::unsqueeze(x, added), window), added);
}

/// Matches SpaceToBatchND, [ExpandDims,] a convolution, [Squeeze,] and then `call`. Those nodes
/// are imported already, and lose their reader.
std::optional<Tensor> recover_dilation(Call& call, const Blocking& merge) {
  std::optional<Call> conv = call.producer(0);
  std::optional<Call> squeeze;
  if (is(conv, "Squeeze")) squeeze = std::exchange(conv, conv->producer(0));
  if (!is(conv, "Conv2D") && !is(conv, "Conv3D") && !is(conv, "DepthwiseConv2dNative")) {
    return std::nullopt;
  }
  std::optional<Call> source = conv->producer(0);
  ops::Axes added;
  if (squeeze) {
    if (!is(source, "ExpandDims")) return std::nullopt;
    added = ops::resolve_axes(source->numbers(1, "dim"), rank_of(*conv));
    const ops::Axes removed = squeeze->integers("squeeze_dims", ops::Axes());
    if (ops::resolve_axes(removed, rank_of(*conv)) != added) return std::nullopt;
    source = source->producer(0);
  }
  if (!is(source, "SpaceToBatchND")) return std::nullopt;
  return dilate(*conv, Blocking(*source), merge, added);
}

Tensor batch_to_space(Call& call) {
  const Blocking merge(call);
  if (std::optional<Tensor> dilated = recover_dilation(call, merge)) return *dilated;
  const Tensor whole = ops::batch_to_space(merge.x, merge.block);
  const ops::Point first(merge.margins.begin(), merge.margins.begin() + whole.rank());
  Shape shape = whole.shape();
  for (size_t i = 0; i < merge.margins.size(); ++i) shape[i % shape.size()] += -merge.margins[i];
  return ops::crop(whole, first, shape);
}

}  // namespace

Converters window_converters() {
  return {
      {"AvgPool", average_pool},
      {"AvgPool3D", average_pool},
      {"BatchToSpaceND", batch_to_space},
      {"Conv2D", convolution},
      {"Conv2DBackpropInput", transposed_convolution},
      {"Conv3D", convolution},
      {"Conv3DBackpropInputV2", transposed_convolution},
      {"DepthwiseConv2dNative", convolution},
      {"ExtractImagePatches", patches},
      {"MaxPool", max_pool},
      {"MaxPool3D", max_pool},
      {"MaxPoolV2", max_pool},
      {"SpaceToBatchND", space_to_batch},
  };
}

}  // namespace tilewright::tensorflow
