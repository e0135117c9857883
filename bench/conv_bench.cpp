// Each distinct convolution of ResNet-50, with its bias and ReLU, beside oneDNN. Both sides get
// their data in the layouts that they prefer, and their weights rearranged once.
#include "bench/entries.h"
#include "bench/onednn.h"
#include "te/ops/ops.h"

namespace tilewright {
namespace {

struct Layer {
  int64_t channels;
  int64_t filters;
  int64_t size;
  int64_t kernel;
  int64_t stride;

  [[nodiscard]] int64_t pad() const { return kernel / 2; }
  [[nodiscard]] int64_t output_size() const { return size / stride; }
};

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
  using dnnl::memory;
  using Tag = memory::format_tag;
  const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  dnnl::stream stream(engine);
  const Array w = constant_named(program, "w");
  const Array b = constant_named(program, "b");
  Array y(DType::F32, constant_dims(program.outputs.front().shape()));
  const auto describe = [](const Array& array, Tag tag) {
    return memory::desc(array.dims(), memory::data_type::f32, tag);
  };
  const auto view = [=](Array array) {
    return memory(describe(array, array.dims().size() == 1 ? Tag::a : Tag::abcd), engine,
                  array.data());
  };
  const auto rearranged = [&](const Array& array, const memory::desc& wanted) {
    memory from = view(array);
    memory to(wanted, engine);
    dnnl::reorder(from, to).execute(stream, from, to);
    return to;
  };

  const memory::dims pads(2, layer.pad());
  const auto plan =
      plan_with_relu(engine, describe(x, Tag::any), describe(w, Tag::any), describe(b, Tag::any),
                     describe(y, Tag::any), memory::dims(2, layer.stride), pads, pads);
  const std::unordered_map<int, memory> arguments{
      {DNNL_ARG_SRC, rearranged(x, plan.src_desc())},
      {DNNL_ARG_WEIGHTS, rearranged(w, plan.weights_desc())},
      {DNNL_ARG_BIAS, rearranged(b, plan.bias_desc())},
      {DNNL_ARG_DST, memory(plan.dst_desc(), engine)}};
  const dnnl::convolution_forward convolution(plan);
  return {"convolution",
          [=]() mutable {
            convolution.execute(stream, arguments);
            stream.wait();
          },
          [=]() mutable {
            memory from = arguments.at(DNNL_ARG_DST);
            memory to = view(y);
            dnnl::reorder(from, to).execute(stream, from, to);
            stream.wait();
            return y;
          }};
}

Race race_of(const Layer& layer) {
  const auto [channels, filters, size, kernel, stride] = layer;
  const int64_t pixels = layer.output_size() * layer.output_size();
  const double operations =
      2.0 * static_cast<double>(pixels * filters * channels * kernel * kernel);
  return {fmt::format("{0}x{0}_{1}to{2}_at{3}{4}", kernel, channels, filters, size,
                      stride > 1 ? "_stride2" : ""),
          [=](const Rules& rules) {
            const auto [program, inputs, ours] =
                enter_kernel(our_kernel(layer, rules.target), rules);
            return Lineup{operations, ours, {onednn_runner(layer, program, inputs.front())}};
          }};
}

}  // namespace
}  // namespace tilewright

int main(int argc, char** argv) {
  using namespace tilewright;
  return run_races(argc, argv, onednn_name(), map_each(resnet50_layers(), race_of));
}
