#include "frontends/signatures.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>

namespace tilewright {
namespace {

Signature::Input own(const char* name) { return {name, true}; }

using Inputs = std::vector<Signature::Input>;

const std::map<std::string, Signature>& table() {
  static const std::map<std::string, Signature> signatures = {
      {"AffineGrid", {Inputs{"theta", own("size")}}},
      {"Attention",
       {Inputs{"Q", "K", "V", own("attn_mask"), "past_key", "past_value",
               own("nonpad_kv_seqlen")}}},
      {"BatchNormalization", {Inputs{"X", "scale", "B", "input_mean", "input_var"}}},
      {"CastLike", {Inputs{"input", "target_type"}}},
      {"CausalConvWithState", {Inputs{"input", "weight", "bias", "past_state"}}},
      {"CenterCropPad", {Inputs{"input_data", own("shape")}}},
      {"Clip", {Inputs{"input", "min", "max"}}},
      {"Col2Im", {Inputs{"input", own("image_shape"), own("block_shape")}}},
      {"Compress", {Inputs{"input", own("condition")}}},
      {"ConstantOfShape", {Inputs{own("input")}}},
      {"Conv", {Inputs{"X", "W", "B"}}},
      {"ConvInteger", {Inputs{"x", "w", "x_zero_point", "w_zero_point"}}},
      {"ConvTranspose", {Inputs{"X", "W", "B"}}},
      {"CumProd", {Inputs{"x", own("axis")}}},
      {"CumSum", {Inputs{"x", own("axis")}}},
      {"DFT", {Inputs{"input", own("dft_length"), own("axis")}}},
      {"DeformConv", {Inputs{"X", "W", "offset", "B", "mask"}}},
      {"DequantizeLinear", {Inputs{"x", own("x_scale"), "x_zero_point"}}},
      {"Dropout", {Inputs{"data", "ratio", own("training_mode")}}},
      {"Expand", {Inputs{"input", own("shape")}}},
      {"GRU", {Inputs{"X", "W", "R", "B", own("sequence_lens"), "initial_h"}}},
      {"Gather", {Inputs{"data", own("indices")}}},
      {"GatherElements", {Inputs{"data", own("indices")}}},
      {"GatherND", {Inputs{"data", own("indices")}}},
      {"Gemm", {Inputs{"A", "B", "C"}}},
      {"GridSample", {Inputs{"X", "grid"}}},
      {"GroupNormalization", {Inputs{"X", "scale", "bias"}}},
      {"GroupedMatMul", {Inputs{"input", "weights", own("group_indices"), "bias"}}},
      {"InstanceNormalization", {Inputs{"input", "scale", "B"}}},
      {"LSTM", {Inputs{"X", "W", "R", "B", own("sequence_lens"), "initial_h", "initial_c", "P"}}},
      {"LayerNormalization", {Inputs{"X", "Scale", "B"}}},
      {"LinearAttention", {Inputs{"query", "key", "value", "past_state", "decay", "beta"}}},
      {"MatMul", {Inputs{"A", "B"}}},
      {"MatMulInteger", {Inputs{"A", "B", "a_zero_point", "b_zero_point"}}},
      {"MaxUnpool", {Inputs{"X", own("I"), own("output_shape")}}},
      {"MelWeightMatrix",
       {Inputs{own("num_mel_bins"), own("dft_length"), own("sample_rate"), "lower_edge_hertz",
               "upper_edge_hertz"}}},
      {"NegativeLogLikelihoodLoss", {Inputs{"input", own("target"), "weight"}}},
      {"NonMaxSuppression",
       {Inputs{"boxes", "scores", own("max_output_boxes_per_class"), "iou_threshold",
               "score_threshold"}}},
      {"OneHot", {Inputs{"indices", own("depth"), own("values")}}},
      {"PRelu", {Inputs{"X", "slope"}}},
      {"Pad", {Inputs{"data", own("pads"), "constant_value", own("axes")}}},
      {"QLinearConv",
       {Inputs{"x", own("x_scale"), "x_zero_point", "w", own("w_scale"), "w_zero_point",
               own("y_scale"), "y_zero_point", own("B")}}},
      {"QLinearMatMul",
       {Inputs{"a", own("a_scale"), "a_zero_point", "b", own("b_scale"), "b_zero_point",
               own("y_scale"), "y_zero_point"}}},
      {"QuantizeLinear", {Inputs{"x", "y_scale", own("y_zero_point")}}},
      {"RMSNormalization", {Inputs{"X", "scale"}}},
      {"RNN", {Inputs{"X", "W", "R", "B", own("sequence_lens"), "initial_h"}}},
      {"Range", {Inputs{"start", "limit", "delta"}}},
      {"Reshape", {Inputs{"data", own("shape")}}},
      {"Resize", {Inputs{"X", "roi", "scales", own("sizes")}}},
      {"ReverseSequence", {Inputs{"input", own("sequence_lens")}}},
      {"RoiAlign", {Inputs{"X", "rois", own("batch_indices")}}},
      {"RotaryEmbedding", {Inputs{"X", "cos_cache", "sin_cache", own("position_ids")}}},
      {"STFT", {Inputs{"signal", own("frame_step"), "window", own("frame_length")}}},
      {"Scatter", {Inputs{"data", own("indices"), "updates"}}},
      {"ScatterElements", {Inputs{"data", own("indices"), "updates"}}},
      {"ScatterND", {Inputs{"data", own("indices"), "updates"}}},
      {"Slice", {Inputs{"data", own("starts"), own("ends"), own("axes"), own("steps")}}},
      {"SoftmaxCrossEntropyLoss", {Inputs{"scores", own("labels"), "weights"}}},
      {"Split", {Inputs{"input", own("split")}}},
      {"Squeeze", {Inputs{"data", own("axes")}}},
      {"StridedSlice", {Inputs{"data", own("begin"), own("end"), own("strides")}}},
      {"TensorScatter", {Inputs{"past_cache", "update", own("write_indices")}}},
      {"Tile", {Inputs{"input", own("repeats")}}},
      {"TopK", {Inputs{"X", own("K")}}},
      {"Trilu", {Inputs{"input", own("k")}}},
      {"Unpack", {Inputs{"X", own("count")}}},
      {"Unsqueeze", {Inputs{"data", own("axes")}}},
      {"Upsample", {Inputs{"X", "scales"}}},
      {"Where", {Inputs{"condition", "X", "Y"}}},
      {"com.microsoft.GatherBlockQuantized", {Inputs{"data", "indices", "scales", "zero_points"}}},
      {"com.microsoft.MatMulNBits", {Inputs{"A", "B", "scales", "zero_points", "g_idx", "bias"}}},
  };
  return signatures;
}

}  // namespace

std::optional<size_t> Signature::position_of(std::string_view name) const {
  const auto lower = [](unsigned char letter) { return std::tolower(letter); };
  const auto found = std::ranges::find_if(inputs, [&](const Input& input) {
    return std::ranges::equal(input.name, name, {}, lower, lower);
  });
  return found != inputs.end() ? std::optional<size_t>(found - inputs.begin()) : std::nullopt;
}

std::string Signature::describe(size_t position) const {
  return position < inputs.size() ? fmt::format("'{}'", inputs[position].name)
                                  : fmt::format("input {}", position);
}

const Signature& signature_of(const std::string& type) {
  static const Signature reduction{Inputs{"data", own("axes")}};
  static const Signature unnamed;
  if (type.starts_with("Reduce")) return reduction;
  const auto found = table().find(type);
  return found != table().end() ? found->second : unnamed;
}

}  // namespace tilewright
