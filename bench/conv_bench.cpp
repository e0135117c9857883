// Each distinct convolution of ResNet-50, with its bias and ReLU, beside oneDNN. Both sides get
// their data in the layouts that they prefer, and their weights rearranged once.
#include "bench/entries.h"
#include "bench/layer.h"
#include "bench/onednn.h"
#include "codegen/compiled_kernel.h"
#include "graph/apply_winograd.h"
#include "graph/fold_constants.h"
#include "graph/name_stages.h"
#include "schedules/cpu/space.h"
#include "te/ops/ops.h"

namespace tilewright {
namespace {

std::vector<Layer> resnet50_layers() {
  std::vector<Layer> layers{{3, 64, 224, 7, 2}, {64, 64, 56, 1, 1}};
  for (int64_t width = 64, size = 56; width <= 512; width *= 2, size /= 2) {
    if (width > 64) {  // The first block of a stage halves the image.
      append(layers, std::vector<Layer>{{2 * width, width, 2 * size, 1, 1},
                                        {width, width, 2 * size, 3, 2},
                                        {2 * width, 4 * width, 2 * size, 1, 2}});
    }
    append(layers, std::vector<Layer>{{4 * width, width, size, 1, 1},
                                      {width, width, size, 3, 1},
                                      {width, 4 * width, size, 1, 1}});
  }
  return layers;
}

Program our_kernel(const Layer& layer, const Target& target) {
  const auto [channels, filters, size, kernel, stride] = layer;
  const Tensor x = placeholder("x", DType::F32, {1, channels, size, size});
  const Tensor w =
      constant_tensor("w", random_array(DType::F32, {filters, channels, kernel, kernel}, 1));
  const Tensor b = constant_tensor("b", random_array(DType::F32, {filters}, 2));
  const ops::Window window{{stride, stride}, std::vector(4, layer.pad())};
  Program program = collect({ops::relu(ops::conv(x, w, b, window))});
  const int lanes = target.lanes(DType::F32);
  for (Stage& stage : program.stages) {
    const bool is_image = stage.tensor.rank() == 4 && stage.as<Constant>() == nullptr;
    if (is_image && stage.tensor.shape()[1].value() >= lanes)
      stage.layout = Layout::blocked(4, 1, lanes);
  }
  return program;
}

/// By the algorithm that an untuned model would use.
Program planned(const Program& layer, const Target& target) {
  Graph graph{layer};
  const auto evaluate = [&](const Program& weights) {
    return compile_and_run(default_schedule(weights, target), target, {});
  };
  apply_winograd(graph, {.target = target, .evaluate_large = evaluate});
  name_stages(graph);
  return graph.program;
}

Array constant_named(const Program& program, const std::string& name) {
  return std::ranges::find(program.stages, name, &Stage::name)->as<Constant>()->data;
}

/// Debian has oneDNN 2, whose interface differs.
dnnl::convolution_forward::primitive_desc plan_with_relu(const dnnl::engine& engine,
                                                         const auto&... operands) {
  constexpr auto kInference = dnnl::prop_kind::forward_inference;
  constexpr auto kAnyAlgorithm = dnnl::algorithm::convolution_auto;
  dnnl::post_ops relu;
  dnnl::primitive_attr attributes;
#if DNNL_VERSION_MAJOR >= 3
  relu.append_eltwise(dnnl::algorithm::eltwise_relu, 0, 0);
  attributes.set_post_ops(relu);
  return {engine, kInference, kAnyAlgorithm, operands..., attributes};
#else
  relu.append_eltwise(1, dnnl::algorithm::eltwise_relu, 0, 0);
  attributes.set_post_ops(relu);
  return {{kInference, kAnyAlgorithm, operands...}, attributes, engine};
#endif
}

Runner onednn_runner(const Layer& layer, const Program& program, const Array& x) {
  OneDnn peer;
  const Array w = constant_named(program, "w");
  const Array b = constant_named(program, "b");
  const Array y(DType::F32, constant_dims(program.outputs.front().shape()));
  const dnnl::memory::dims pads(2, layer.pad());
  const auto plan =
      plan_with_relu(peer.engine, OneDnn::describe(x), OneDnn::describe(w), OneDnn::describe(b),
                     OneDnn::describe(y), dnnl::memory::dims(2, layer.stride), pads, pads);
  return peer.runner(dnnl::convolution_forward(plan),
                     {{DNNL_ARG_SRC, peer.rearranged(x, plan.src_desc())},
                      {DNNL_ARG_WEIGHTS, peer.rearranged(w, plan.weights_desc())},
                      {DNNL_ARG_BIAS, peer.rearranged(b, plan.bias_desc())},
                      {DNNL_ARG_DST, dnnl::memory(plan.dst_desc(), peer.engine)}},
                     DNNL_ARG_DST, y);
}

Race race_of(const Layer& layer) {
  return {layer.name(), [=](const Rules& rules) {
            const Program direct = our_kernel(layer, rules.target);
            const Entry ours = enter_kernel(planned(direct, rules.target), rules);
            return Runners{layer.operations(),
                           ours.runner,
                           {onednn_runner(layer, direct, ours.inputs.front())}};
          }};
}

}  // namespace
}  // namespace tilewright

int main(int argc, char** argv) {
  using namespace tilewright;
  return run_races(argc, argv, onednn_name(), map_each(resnet50_layers(), race_of));
}
