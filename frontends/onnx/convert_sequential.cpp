// Operators that work through an axis in order: running totals, TopK and recurrent layers.
#include "frontends/onnx/converters.h"
#include "ir/error.h"
#include "te/ops/broadcast.h"
#include "te/ops/ops.h"

namespace tilewright::onnx {
namespace {

Converter running(Tensor (*op)(const Tensor&, int64_t, const ops::RunningOptions&)) {
  return [op](Call& call) {
    const Tensor x = call.input(0);
    const std::vector<int64_t> axis = call.numbers(1);
    if (axis.size() != 1) refuse("'axis' holds {} numbers; give one", axis.size());
    return op(x, axis.front(), {call.flag("exclusive"), call.flag("reverse")});
  };
}

Tensor log_cum_sum_exp(Call& call) {
  return ops::cumulative_log_sum_exp(call.input(0), call.integer("axis", 0));
}

Results top_k(Call& call) {
  const Tensor x = call.input(0);
  const int axis = ops::resolve_axis(call.integer("axis", -1), x.rank());
  const Index k = call.opset() < 10 ? call.integer("k")
                                    : size_from("k", call.value(1),
                                                std::min<int64_t>(estimate(x.shape()[axis]), 16));
  call.ignore("sorted");  // They always are.
  const Order order = call.flag("largest", true) ? Order::Descending : Order::Ascending;
  const auto [values, positions] = ops::top_k(x, k, axis, order);
  return std::vector{values, positions};
}

/// The values of activation_alpha or activation_beta, handed to the activations that take one.
class Parameters {
 public:
  Parameters(Call& call, const std::string& name)
      : values_(call.has_attribute(name) ? call.reals(name) : std::vector<double>()) {}

  double next(double fallback) { return used_ < values_.size() ? values_[used_++] : fallback; }

 private:
  std::vector<double> values_;
  size_t used_ = 0;
};

ops::Activation activation(const std::string& given, Parameters& alphas, Parameters& betas) {
  std::string name = given;
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
  using Plain = Tensor (*)(const Tensor&);
  static const std::map<std::string, Plain> plain = {{"relu", ops::relu},
                                                     {"sigmoid", ops::sigmoid},
                                                     {"softplus", ops::softplus},
                                                     {"softsign", ops::softsign},
                                                     {"tanh", ops::tanh}};
  if (plain.contains(name)) return plain.at(name);
  const auto with_alpha = [&](Tensor (*op)(const Tensor&, double), double fallback) {
    return [op, alpha = alphas.next(fallback)](const Tensor& x) { return op(x, alpha); };
  };
  if (name == "elu") return with_alpha(ops::elu, 1);
  if (name == "leakyrelu") return with_alpha(ops::leaky_relu, 0.01);
  if (name == "thresholdedrelu") return with_alpha(ops::thresholded_relu, 1);
  if (name == "hardsigmoid") {
    return [alpha = alphas.next(0.2), beta = betas.next(0.5)](const Tensor& x) {
      return ops::hard_sigmoid(x, alpha, beta);
    };
  }
  if (name != "affine" && name != "scaledtanh") {
    refuse(
        "the activation {} is unknown; use Relu, Tanh, Sigmoid, Affine, LeakyRelu, "
        "ThresholdedRelu, ScaledTanh, HardSigmoid, Elu, Softsign or Softplus",
        quote(given));
  }
  const bool is_affine = name == "affine";
  return [=, alpha = alphas.next(1), beta = betas.next(is_affine ? 0 : 1)](const Tensor& x) {
    return ops::map_floats(name, x, [&](const Expr& value) {
      return is_affine ? alpha * value + beta : alpha * tanh(beta * value);
    });
  };
}

ops::RecurrentOptions recurrent_options(Call& call) {
  const std::string direction = call.choice("direction", {"forward", "reverse", "bidirectional"});
  ops::RecurrentOptions options;
  if (direction == "reverse") options.direction = ops::Direction::Reverse;
  if (direction == "bidirectional") options.direction = ops::Direction::Both;
  if (call.has_attribute("clip")) options.clip = call.real("clip");
  Parameters alphas(call, "activation_alpha");
  Parameters betas(call, "activation_beta");
  for (const std::string& name : call.texts("activations")) {
    options.activations.push_back(activation(name, alphas, betas));
  }
  return options;
}

/// Quantised weights are [directions, inputs, gates * units]. They have a scale and a zero point
/// for each direction, or for each unit of each.
Tensor real_weights(Call& call, size_t position, size_t scale_position) {
  ops::expect_rank(call.input(position), 3, "the weights");
  const Tensor levels = ops::transpose(call.input(position), {0, 2, 1});
  const auto per_unit = [&](const Tensor& parameter) {
    return ops::expand(ops::reshape(parameter, {levels.shape()[0], -1, 1}),
                       {1, levels.shape()[1], 1});
  };
  const int64_t whole_row = std::max<int64_t>(estimate(levels.shape()[2]), 1);
  return ops::dequantize(levels,
                         {per_unit(call.input(scale_position)),
                          per_unit(call.input(scale_position + 1)), 2, whole_row},
                         DType::F32);
}

using Layer = std::vector<Tensor> (*)(const ops::RecurrentOperands&, const ops::RecurrentOptions&);

Results recurrent(Call& call, Layer layer, const ops::RecurrentOptions& options) {
  const bool is_batch_first = call.flag("layout");
  const auto batch_second = [&](size_t position, std::string_view role) -> std::optional<Tensor> {
    std::optional<Tensor> tensor = call.optional_input(position);
    if (!tensor || !is_batch_first) return tensor;
    ops::expect_rank(*tensor, 3, role);
    return ops::transpose(*tensor, {1, 0, 2});
  };
  ops::RecurrentOperands operands{call.input(0), call.input(1), call.input(2),
                                  call.optional_input(3), call.optional_input(4)};
  operands.x = *batch_second(0, "the input");
  if (options.quantizes_data) {
    operands.input_weights = real_weights(call, 1, 8);
    operands.hidden_weights = real_weights(call, 2, 10);
  }
  operands.hidden = batch_second(5, "the initial hidden state");
  if (layer == ops::lstm) {
    operands.cell = batch_second(6, "the initial cell state");
    operands.peepholes = call.optional_input(7);
  }
  std::vector<Tensor> results = layer(operands, options);
  const Index units = results.front().shape().back();
  if (call.has_attribute("hidden_size") &&
      ops::certainly_differ(call.integer("hidden_size"), units)) {
    refuse("hidden_size is {}, but the recurrence weights are {}; correct one of them",
           call.integer("hidden_size"), ops::type_of(operands.hidden_weights));
  }
  for (Tensor& result : results) {
    if (!is_batch_first) break;
    result =
        ops::transpose(result, result.rank() == 4 ? ops::Axes{2, 0, 1, 3} : ops::Axes{1, 0, 2});
  }
  return results;
}

Results rnn(Call& call) {
  ops::RecurrentOptions options = recurrent_options(call);
  // The attribute's default lists two, whatever the direction, and some exporters write it out.
  if (options.direction != ops::Direction::Both && options.activations.size() == 2) {
    options.activations.pop_back();
  }
  return recurrent(call, ops::rnn, options);
}

Results gru(Call& call) {
  ops::RecurrentOptions options = recurrent_options(call);
  options.resets_after_product = call.flag("linear_before_reset");
  return recurrent(call, ops::gru, options);
}

Results lstm(Call& call) {
  ops::RecurrentOptions options = recurrent_options(call);
  options.couples_gates = call.flag("input_forget");
  return recurrent(call, ops::lstm, options);
}

}  // namespace

Results quantized_lstm(Call& call) {
  ops::RecurrentOptions options = recurrent_options(call);
  options.couples_gates = call.flag("input_forget");
  options.quantizes_data = true;
  return recurrent(call, ops::lstm, options);
}

Converters sequential_converters() {
  return {
      {"CumProd", running(ops::cumulative_product)},
      {"CumSum", running(ops::cumulative_sum)},
      {"GRU", gru},
      {"LSTM", lstm},
      {"LogCumSumExp", log_cum_sum_exp},
      {"RNN", rnn},
      {"TopK", top_k},
  };
}

}  // namespace tilewright::onnx
