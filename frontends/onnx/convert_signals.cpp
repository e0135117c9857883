// Fourier transforms, windows and mel filters.
#include "frontends/onnx/converters.h"
#include "ir/error.h"
#include "te/ops/reshape.h"
#include "te/ops/signal.h"

namespace tilewright::onnx {
namespace {

Index size_of(Call& call, size_t position, const std::string& role) {
  return size_from(role, call.value(position));
}

DType result_type(Call& call) { return element_type(call.integer("output_datatype", 1)); }

int64_t fourier_axis(Call& call) {
  if (call.opset() < 20) return call.integer("axis", 1);
  if (!call.has_input(2)) return -2;
  ops::expect_type(call.input(2), DType::I64, "the axis");
  return call.known_scalar(2).integer();
}

Tensor dft(Call& call) {
  ops::FourierOptions options{.is_inverse = call.flag("inverse"),
                              .is_one_sided = call.flag("onesided")};
  if (call.has_input(1)) options.length = size_of(call, 1, "dft_length");
  return ops::fourier_transform(call.input(0), fourier_axis(call), options);
}

Tensor stft(Call& call) {
  Tensor signal = call.input(0);
  if (signal.rank() == 2) signal = ops::unsqueeze(signal, {2});  // As PyTorch exports a real one.
  const std::optional<Tensor> window = call.optional_input(2);
  if (window) ops::expect_rank(*window, 1, "the window");
  ops::expect_rank(signal, 3, "the signal");
  const Index whole = window ? window->shape()[0] : signal.shape()[1];
  const Index length = call.has_input(3) ? size_of(call, 3, "frame_length") : whole;
  return ops::short_time_fourier_transform(signal, size_of(call, 1, "frame_step"), length, window,
                                           call.flag("onesided", true));
}

Converter cosine_window(std::vector<double> coefficients) {
  return [coefficients = std::move(coefficients)](Call& call) {
    return ops::cosine_window(result_type(call), size_of(call, 0, "size"), coefficients,
                              call.flag("periodic", true));
  };
}

Results hamming_window(Call& call) {
  const bool is_old = call.opset() < 29;
  return cosine_window({call.real("alpha", is_old ? 25.0 / 46 : 0.54),
                        -call.real("beta", is_old ? 21.0 / 46 : 0.46)})(call);
}

Tensor mel_weight_matrix(Call& call) {
  const auto edge = [&](size_t position, std::string_view role) {
    ops::expect_float(call.input(position), role);
    return call.scalar(position).value();
  };
  const Index bands = size_of(call, 0, "num_mel_bins");
  const Index length = size_of(call, 1, "dft_length");
  return ops::mel_weights(result_type(call), bands, length, call.value(2),
                          edge(3, "lower_edge_hertz"), edge(4, "upper_edge_hertz"));
}

}  // namespace

Converters signal_converters() {
  return {
      {"BlackmanWindow", cosine_window({0.42, -0.5, 0.08})},
      {"DFT", dft},
      {"HammingWindow", hamming_window},
      {"HannWindow", cosine_window({0.5, -0.5})},
      {"MelWeightMatrix", mel_weight_matrix},
      {"STFT", stft},
  };
}

}  // namespace tilewright::onnx
