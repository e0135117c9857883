// A model of 16-bit floats computes in f32 from node to node, as ONNX Runtime does on a CPU.
//
// Each such value keeps the type that the model gives it, so operands are checked and outputs
// returned as declared. But a node reads the f32 tensor that the value was rounded from, and the
// rounding is dead unless the value leaves the model.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "te/tensor.h"

namespace tilewright::onnx {

class HalfPrecision {
 public:
  using Operands = std::vector<std::optional<Tensor>>;
  /// Adds a tensor to the graph, and returns its handle.
  using Add = std::function<Tensor(const Tensor&)>;

  /// What the operator `op` should compute on in place of `operands`, if that is anything else.
  std::optional<Operands> widen(const std::string& op, Operands operands, const Add& add);
  /// The value of a result that was computed so, where the model gives it the type `declared`.
  Tensor narrow(const Tensor& result, DType declared, const Add& add);

  /// The 16-bit type of the operands, if `op` is a product that a GPU's tensor cores can take.
  static std::optional<DType> factor_type(const std::string& op, const Operands& operands);

  /// Forgets its conversions if the builder's epoch has changed, as they may be out of sight.
  void enter(int64_t epoch) {
    if (std::exchange(epoch_, epoch) != epoch) converted_.clear();
  }

 private:
  int64_t epoch_ = 0;
  /// By the value: what it was rounded from, and the exact conversions made so far.
  std::unordered_map<Buffer, Tensor> unrounded_;
  std::unordered_map<Buffer, Tensor> converted_;
};

}  // namespace tilewright::onnx
