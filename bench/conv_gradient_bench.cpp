// The gradients of a convolution for its data and for its weights, beside oneDNN's. We take and
// return NCHW tensors, and pack inside the call. oneDNN gets all three in the layouts that it
// prefers.
#include "bench/entries.h"
#include "bench/layer.h"
#include "bench/onednn.h"
#include "driver/tilewright.h"

namespace tilewright {
namespace {

constexpr int64_t kBatch = 8;

struct Operands {
  explicit Operands(const Layer& layer)
      : x(random_array(DType::F32, {kBatch, layer.channels, layer.size, layer.size}, 1)),
        w(random_array(DType::F32, {layer.filters, layer.channels, layer.kernel, layer.kernel}, 2)),
        d_y(random_array(DType::F32,
                         {kBatch, layer.filters, layer.output_size(), layer.output_size()}, 3)) {}

  Array x;
  Array w;
  Array d_y;
};

/// Debian has oneDNN 2, whose interface differs.
template <typename Pass>
Pass::primitive_desc plan_backward(const OneDnn& peer, const Layer& layer, const Operands& arrays) {
  constexpr auto kTraining = dnnl::prop_kind::forward_training;
  constexpr auto kAny = dnnl::algorithm::convolution_auto;
  const auto plan = [&](const auto&... operands) -> Pass::primitive_desc {
    using Forward = dnnl::convolution_forward::primitive_desc;
#if DNNL_VERSION_MAJOR >= 3
    return {peer.engine, kAny, operands..., Forward(peer.engine, kTraining, kAny, operands...)};
#else
    return {{kAny, operands...}, peer.engine, Forward({kTraining, kAny, operands...}, peer.engine)};
#endif
  };
  const dnnl::memory::dims pads(2, layer.pad());
  return plan(OneDnn::describe(arrays.x), OneDnn::describe(arrays.w), OneDnn::describe(arrays.d_y),
              dnnl::memory::dims(2, layer.stride), pads, pads);
}

Runner onednn_data_gradient(const Layer& layer, const Operands& arrays) {
  OneDnn peer;
  const auto plan = plan_backward<dnnl::convolution_backward_data>(peer, layer, arrays);
  return peer.runner(dnnl::convolution_backward_data(plan),
                     {{DNNL_ARG_DIFF_DST, peer.rearranged(arrays.d_y, plan.diff_dst_desc())},
                      {DNNL_ARG_WEIGHTS, peer.rearranged(arrays.w, plan.weights_desc())},
                      {DNNL_ARG_DIFF_SRC, dnnl::memory(plan.diff_src_desc(), peer.engine)}},
                     DNNL_ARG_DIFF_SRC, Array(DType::F32, arrays.x.dims()));
}

Runner onednn_weights_gradient(const Layer& layer, const Operands& arrays) {
  OneDnn peer;
  const auto plan = plan_backward<dnnl::convolution_backward_weights>(peer, layer, arrays);
  return peer.runner(dnnl::convolution_backward_weights(plan),
                     {{DNNL_ARG_DIFF_DST, peer.rearranged(arrays.d_y, plan.diff_dst_desc())},
                      {DNNL_ARG_SRC, peer.rearranged(arrays.x, plan.src_desc())},
                      {DNNL_ARG_DIFF_WEIGHTS, dnnl::memory(plan.diff_weights_desc(), peer.engine)}},
                     DNNL_ARG_DIFF_WEIGHTS, Array(DType::F32, arrays.w.dims()));
}

Runners make_runners(const Layer& layer, bool is_for_data, const Rules& rules) {
  const Operands arrays(layer);
  const Tensor x = placeholder("x", DType::F32, arrays.x.shape());
  const Tensor w = placeholder("w", DType::F32, arrays.w.shape());
  const Tensor d_y = placeholder("d_y", DType::F32, arrays.d_y.shape());
  const Tensor y = ops::conv(x, w, {}, {{layer.stride, layer.stride}, std::vector(4, layer.pad())});
  const Pipeline pipeline({x, w, d_y}, gradients({y}, {d_y}, {is_for_data ? x : w}));
  return {
      kBatch * layer.operations(),
      enter_pipeline(pipeline, {arrays.x, arrays.w, arrays.d_y}, rules),
      {is_for_data ? onednn_data_gradient(layer, arrays) : onednn_weights_gradient(layer, arrays)}};
}

std::vector<Race> all_races() {
  std::vector<Race> races;
  for (const bool is_for_data : {true, false}) {
    for (const Layer& layer : std::vector<Layer>{{64, 64, 56, 3, 1},
                                                 {256, 256, 14, 3, 1},
                                                 {512, 128, 28, 1, 1},
                                                 {128, 128, 56, 3, 2}}) {
      races.push_back(
          {(is_for_data ? "data_" : "weights_") + layer.name(),
           [=](const Rules& rules) { return make_runners(layer, is_for_data, rules); }});
    }
  }
  return races;
}

}  // namespace
}  // namespace tilewright

int main(int argc, char** argv) {
  using namespace tilewright;
  return run_races(argc, argv, onednn_name(), all_races());
}
