// Recurrent layers, with the weights and results of ONNX's RNN, GRU and LSTM.
//
// With T steps, B sequences, I features, H hidden units, D directions and G gates (1, 3 or 4):
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "te/ops/operands.h"

namespace tilewright::ops {

struct RecurrentOperands {
  Tensor x;                              // [T, B, I]
  Tensor input_weights;                  // [D, G * H, I]
  Tensor hidden_weights;                 // [D, G * H, H]
  std::optional<Tensor> bias = {};       // [D, 2 * G * H]: for the input, then for the hidden state
  std::optional<Tensor> lengths = {};    // [B]
  std::optional<Tensor> hidden = {};     // [D, B, H]
  std::optional<Tensor> cell = {};       // [D, B, H], LSTM only
  std::optional<Tensor> peepholes = {};  // [D, 3 * H], LSTM only
};

enum class Direction : uint8_t { Forward, Reverse, Both };

using Activation = std::function<Tensor(const Tensor&)>;

struct RecurrentOptions {
  Direction direction = Direction::Forward;
  /// Those of the first direction, then those of the second. Empty for the usual ones.
  std::vector<Activation> activations = {};
  /// Bounds what goes into the activations of the gates.
  std::optional<double> clip = {};
  /// GRU: the reset gate scales the hidden state's product, not the hidden state.
  bool resets_after_product = false;
  /// LSTM: the forget gate is one minus the input gate.
  bool couples_gates = false;
  /// The input, and the hidden state of each step, are rounded to u8 before their products.
  bool quantizes_data = false;
};

/// Each returns the hidden state at every step [T, D, B, H], which is zero past a sequence's
/// length, and at the last step [D, B, H]. `lstm` also returns the last cell state.
std::vector<Tensor> rnn(const RecurrentOperands& operands, const RecurrentOptions& options = {});
std::vector<Tensor> gru(const RecurrentOperands& operands, const RecurrentOptions& options = {});
std::vector<Tensor> lstm(const RecurrentOperands& operands, const RecurrentOptions& options = {});

}  // namespace tilewright::ops
