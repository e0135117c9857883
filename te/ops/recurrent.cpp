#include "te/ops/recurrent.h"

#include "ir/error.h"
#include "te/ops/activation.h"
#include "te/ops/broadcast.h"
#include "te/ops/elementwise.h"
#include "te/ops/math.h"
#include "te/ops/quantize.h"
#include "te/ops/reshape.h"
#include "te/ops/slice.h"

namespace tilewright::ops {
namespace {

/// x[t, b, :] times the transpose of `weights`, plus `bias`.
Tensor project(const Tensor& x, const Tensor& weights, const std::optional<Tensor>& bias) {
  const Var k("k", weights.shape()[1]);
  const Shape shape{x.shape()[0], x.shape()[1], weights.shape()[0]};
  return compute("projection", shape, [&](const Index& t, const Index& b, const Index& unit) {
    const Expr product = sum({k}, x(t, b, k) * weights(unit, k));
    return bias ? product + (*bias)(unit) : product;
  });
}

Tensor through_levels(const Tensor& x, bool is_per_step) {
  const auto [levels, scale, zero_point] = quantize_to_fit(x, is_per_step);
  return dequantize(levels, {scale, zero_point, 0}, x.type());
}

Tensor complement(const Tensor& gate) {
  return map_elements("complement", gate, [](const Expr& value) { return 1 - value; });
}

/// What a cell needs in one direction. Its tensors have the steps on their first axis.
struct Step {
  /// The input's share of each gate, with its bias.
  std::vector<Tensor> inputs;
  Tensor weights;
  std::optional<Tensor> bias;
  std::optional<Tensor> peepholes;
  std::vector<Activation> activations;
  const RecurrentOptions& options;

  /// The hidden state's share of `count` gates from `first` on.
  [[nodiscard]] std::vector<Tensor> shares(const Tensor& hidden, int first, int count) const {
    const Index& units = weights.shape()[1];
    const std::vector<SliceRange> rows{{0, units * first, units * (first + count)}};
    const std::optional<Tensor> offsets = bias ? std::optional(slice(*bias, rows)) : std::nullopt;
    const Tensor data = options.quantizes_data ? through_levels(hidden, true) : hidden;
    return split(project(data, slice(weights, rows), offsets), Shape(count, units), 2);
  }

  [[nodiscard]] Tensor gate(int activation, int number, const Tensor& share) const {
    const Tensor total = add(inputs[number], share);
    return activations[activation](options.clip ? clip(total, -*options.clip, *options.clip)
                                                : total);
  }
};

using State = std::vector<Tensor>;

struct Cell {
  int gates;
  /// The hidden state, and perhaps a cell state.
  int parts;
  std::vector<Activation> usual_activations;
  State (*advance)(const Step& step, const State& state);
};

State advance_rnn(const Step& step, const State& state) {
  return {step.gate(0, 0, step.shares(state[0], 0, 1)[0])};
}

State advance_gru(const Step& step, const State& state) {
  const bool is_one_product = step.options.resets_after_product;
  const std::vector<Tensor> shares = step.shares(state[0], 0, is_one_product ? 3 : 2);
  const Tensor update = step.gate(0, 0, shares[0]);
  const Tensor reset = step.gate(0, 1, shares[1]);
  const Tensor fresh = step.gate(
      1, 2, is_one_product ? mul(reset, shares[2]) : step.shares(mul(reset, state[0]), 2, 1)[0]);
  return {add(mul(complement(update), fresh), mul(update, state[0]))};
}

State advance_lstm(const Step& step, const State& state) {
  enum Gate : uint8_t { Input, Output, Forget, Fresh };
  const std::vector<Tensor> shares = step.shares(state[0], 0, 4);
  const auto gate = [&](Gate number, const Tensor& cell) {
    if (!step.peepholes) return step.gate(0, number, shares[number]);
    const Tensor peephole = split(*step.peepholes, Shape(3, cell.shape()[2]))[number];
    return step.gate(0, number, add(shares[number], mul(peephole, cell)));
  };
  const Tensor input = gate(Input, state[1]);
  const Tensor forget = step.options.couples_gates ? complement(input) : gate(Forget, state[1]);
  const Tensor cell = add(mul(forget, state[1]), mul(input, step.gate(1, Fresh, shares[Fresh])));
  return {mul(gate(Output, cell), step.activations[2](cell)), cell};
}

class Layer {
 public:
  Layer(Cell cell, const RecurrentOperands& given, const RecurrentOptions& options)
      : cell_(std::move(cell)),
        options_(options),
        type_(given.x.type()),
        directions_(options.direction == Direction::Both ? 2 : 1),
        operands_(checked(given)),
        steps_(operands_.x.shape()[0]),
        units_(operands_.hidden_weights.shape()[2]) {}

  [[nodiscard]] std::vector<Tensor> results() const {
    std::vector<std::vector<Tensor>> pieces(1 + cell_.parts);
    for (int direction = 0; direction < directions_; ++direction) {
      const Tensor states = run(direction);
      pieces[0].push_back(every_hidden_state(states));
      for (int part = 0; part < cell_.parts; ++part) {
        pieces[1 + part].push_back(last_state(states, direction, part));
      }
    }
    return map_each(pieces, [&](const std::vector<Tensor>& each) {
      return ops::cast(concat(each, -3), type_);
    });
  }

 private:
  /// The operands in the working type, known to fit together.
  [[nodiscard]] RecurrentOperands checked(RecurrentOperands given) const {
    expect_float(given.x, "the input");
    expect_rank(given.x, 3, "the input");
    expect_rank(given.hidden_weights, 3, "the recurrence weight tensor");
    const size_t activations = cell_.usual_activations.size() * directions_;
    if (!options_.activations.empty() && options_.activations.size() != activations) {
      refuse("{} activations are given, but {} are needed", options_.activations.size(),
             activations);
    }
    const Index batch = given.x.shape()[1];
    const Index units = given.hidden_weights.shape()[2];
    const Index rows = units * cell_.gates;
    const auto fit = [&](Tensor& tensor, const Shape& shape, std::string_view role) {
      expect_type(tensor, type_, role);
      tensor = ops::cast(conform(tensor, shape, role), working_type(type_));
    };
    fit(given.input_weights, {directions_, rows, given.x.shape()[2]}, "the weight tensor");
    fit(given.hidden_weights, {directions_, rows, units}, "the recurrence weight tensor");
    if (given.bias) fit(*given.bias, {directions_, rows * 2}, "the bias");
    if (given.hidden) fit(*given.hidden, {directions_, batch, units}, "the initial hidden state");
    if (given.cell) fit(*given.cell, {directions_, batch, units}, "the initial cell state");
    if (given.peepholes) fit(*given.peepholes, {directions_, units * 3}, "the peephole tensor");
    if (given.lengths) {
      if (!is_integer(given.lengths->type())) {
        refuse("the sequence lengths are {}, but must be integers", type_of(*given.lengths));
      }
      given.lengths = conform(*given.lengths, {batch}, "the list of sequence lengths");
    }
    given.x = ops::cast(given.x, working_type(type_));
    return given;
  }

  [[nodiscard]] Expr is_in_sequence(const Index& step, const Index& sequence) const {
    if (!operands_.lengths) return true;
    return step < checked_index((*operands_.lengths)(sequence), steps_ + 1,
                                "a sequence length is negative, or more than the input has steps");
  }

  [[nodiscard]] Order sense(int direction) const {
    const bool is_reversed = direction == 1 || options_.direction == Direction::Reverse;
    return is_reversed ? Order::Descending : Order::Ascending;
  }

  [[nodiscard]] Expr initial(int direction, int part, const Index& b, const Index& unit) const {
    const std::optional<Tensor>& given = part == 0 ? operands_.hidden : operands_.cell;
    return given ? (*given)(direction, b, unit) : constant(working_type(type_), 0);
  }

  [[nodiscard]] Step step_for(int direction) const {
    const auto own = [&](const Tensor& tensor) { return take(tensor, Index(direction)); };
    Step step{{}, own(operands_.hidden_weights), {}, {}, cell_.usual_activations, options_};
    std::optional<Tensor> input_bias;
    if (operands_.bias) {
      const std::vector<Tensor> halves =
          split(own(*operands_.bias), Shape(2, units_ * cell_.gates));
      input_bias = halves[0];
      step.bias = halves[1];
    }
    if (operands_.peepholes) step.peepholes = own(*operands_.peepholes);
    for (size_t i = 0; i < step.activations.size() && !options_.activations.empty(); ++i) {
      step.activations[i] = options_.activations[(direction * step.activations.size()) + i];
    }
    // All the steps' inputs make one large product, outside the recurrence.
    const Tensor data = options_.quantizes_data ? through_levels(operands_.x, false) : operands_.x;
    const Tensor shares = project(data, own(operands_.input_weights), input_bias);
    step.inputs = split(shares, Shape(cell_.gates, units_), 2);
    return step;
  }

  /// [T, B, parts * H]. Past its length, a sequence keeps its state.
  [[nodiscard]] Tensor run(int direction) const {
    const Step step = step_for(direction);
    const Shape shape{steps_, operands_.x.shape()[1], units_ * cell_.parts};
    const std::vector<Var> axes = make_axes(shape);
    const Index unit = axes[2];
    Expr start = initial(direction, 0, axes[1], unit);
    if (cell_.parts > 1) {
      start = select(unit < units_, start, initial(direction, 1, axes[1], unit - units_));
    }
    const auto advance = [&](const Tensor& previous) {
      const State state = split(previous, Shape(cell_.parts, units_), 2);
      const Tensor next = concat(cell_.advance(step, state), 2);
      return compute("kept", shape, [&](const Point& at) {
        return select(is_in_sequence(at[0], at[1]), next(at), previous(at));
      });
    };
    return scan("state", axes, 0, start, advance, sense(direction));
  }

  [[nodiscard]] Tensor every_hidden_state(const Tensor& states) const {
    return compute("hidden", {steps_, 1, states.shape()[1], units_}, [&](const Point& at) {
      return select(is_in_sequence(at[0], at[2]), states(at[0], at[2], at[3]), 0);
    });
  }

  [[nodiscard]] Tensor last_state(const Tensor& states, int direction, int part) const {
    const Index last = sense(direction) == Order::Ascending ? steps_ - 1 : 0;
    return compute("last", {1, states.shape()[1], units_}, [&](const Point& at) {
      return select(steps_ > 0, states(last, at[1], at[2] + units_ * part),
                    initial(direction, part, at[1], at[2]));
    });
  }

  Cell cell_;
  const RecurrentOptions& options_;
  DType type_;
  int directions_;
  RecurrentOperands operands_;
  Index steps_;
  Index units_;
};

const Activation kSigmoid = [](const Tensor& x) { return sigmoid(x); };
const Activation kTanh = [](const Tensor& x) { return tanh(x); };

}  // namespace

std::vector<Tensor> rnn(const RecurrentOperands& operands, const RecurrentOptions& options) {
  return Layer({1, 1, {kTanh}, advance_rnn}, operands, options).results();
}

std::vector<Tensor> gru(const RecurrentOperands& operands, const RecurrentOptions& options) {
  return Layer({3, 1, {kSigmoid, kTanh}, advance_gru}, operands, options).results();
}

std::vector<Tensor> lstm(const RecurrentOperands& operands, const RecurrentOptions& options) {
  return Layer({4, 2, {kSigmoid, kTanh, kTanh}, advance_lstm}, operands, options).results();
}

}  // namespace tilewright::ops
