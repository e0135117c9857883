// One node as a converter sees it: typed access to its operands and attributes.
#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "frontends/model_builder.h"
#include "frontends/tensorflow/graph_file.h"

namespace tilewright::tensorflow {

/// What has been imported so far.
struct Scope {
  struct Entry {
    const FileNode* node = nullptr;
    std::vector<Tensor> results;
  };

  /// Refuses a result that the node does not have.
  [[nodiscard]] const Tensor& tensor(const TensorName& name) const;

  ModelBuilder builder;
  /// By node name.
  std::unordered_map<std::string, Entry> entries;
  /// The stages that move a layer's channels last.
  std::unordered_set<Buffer> transposed;
  /// The tensors that stand for complex ones, with the two parts on one more axis.
  std::unordered_set<Buffer> complex;
  /// The lists that nothing has been written to; see tensor_lists.h.
  std::unordered_set<Buffer> empty_lists;
  /// The tensors whose gradients are wanted.
  std::unordered_set<Buffer> watched;
};

/// Each accessor refuses what is missing or of the wrong kind. A `role` is TensorFlow's name for an
/// input. Attributes that a converter does not ask for are ignored, as most only repeat types.
class Call {
 public:
  Call(const FileNode& node, Scope& scope) : node_(&node), scope_(&scope) {}

  [[nodiscard]] const std::string& name() const { return node_->name; }
  [[nodiscard]] const std::string& op() const { return node_->op; }
  [[nodiscard]] size_t input_count() const { return node_->inputs.size(); }
  [[nodiscard]] Scope& scope() const { return *scope_; }
  [[nodiscard]] ModelBuilder& builder() const { return scope_->builder; }
  [[nodiscard]] bool has_gradients() const { return !scope_->watched.empty(); }

  Tensor input(size_t position);
  /// Those from `first` up to but excluding `end`, of which there must be one.
  std::vector<Tensor> inputs(size_t first, size_t end);
  std::vector<Tensor> all_inputs() { return inputs(0, input_count()); }
  /// See Scope::complex. `input` refuses such a tensor.
  Tensor complex_input(size_t position);
  Tensor as_complex(const Tensor& parts);
  /// The node that gives an input, past any identities, for converters that match a pattern.
  /// Nothing where that would bypass a tensor whose gradient is wanted.
  std::optional<Call> producer(size_t position);

  /// The elements of an integer input, as i64: indices if constants and symbolic sizes decide them,
  /// else reads. Their number must be constant.
  std::vector<Expr> values(size_t position, std::string_view role);
  /// The same, of an input that must have `count` elements.
  std::vector<Expr> values(size_t position, std::string_view role, size_t count);
  Expr value(size_t position, std::string_view role) { return values(position, role, 1).front(); }
  /// The elements of an integer input that constants decide.
  std::vector<int64_t> numbers(size_t position, std::string_view role);
  int64_t number(size_t position, std::string_view role);
  /// An input with one element of `type`: a literal if constants decide it, else a read.
  Expr scalar(size_t position, std::string_view role, DType type);

  /// Without a fallback, an attribute is required. Files may leave out those at their defaults.
  [[nodiscard]] int64_t integer(const std::string& name,
                                std::optional<int64_t> fallback = {}) const;
  [[nodiscard]] double real(const std::string& name, std::optional<double> fallback = {}) const;
  [[nodiscard]] bool flag(const std::string& name, bool fallback = false) const;
  [[nodiscard]] std::string text(const std::string& name) const;
  [[nodiscard]] std::vector<int64_t> integers(
      const std::string& name, std::optional<std::vector<int64_t>> fallback = {}) const;
  [[nodiscard]] DType type(const std::string& name, std::optional<DType> fallback = {}) const;
  [[nodiscard]] const StoredTensor& stored(const std::string& name) const;
  /// A string that must be one of `choices`.
  [[nodiscard]] std::string choice(const std::string& name, const std::vector<std::string>& choices,
                                   std::optional<std::string> fallback = {}) const;

  /// What the attribute `data_format` says. Without it, channels are last.
  [[nodiscard]] bool has_channels_last() const;
  /// A feature map from the node's format to that of the operator library, and back.
  [[nodiscard]] Tensor to_channels_first(const Tensor& x) const;
  Tensor to_own_format(const Tensor& x);

  /// Refuses an input that the converter never asked for, and a type `T` that no input has.
  void check_inputs() const;

 private:
  Tensor any_input(size_t position);
  template <typename Value>
  const Value* attribute(const std::string& name, bool is_required) const;
  template <typename Value>
  Value attribute_or(const std::string& name, std::optional<Value> fallback) const;
  [[nodiscard]] std::string describe_input(size_t position) const;

  const FileNode* node_;
  Scope* scope_;
  size_t seen_inputs_ = 0;
};

/// Whether a producer was found, and is of this type.
inline bool is(const std::optional<Call>& call, std::string_view op) {
  return call && call->op() == op;
}

}  // namespace tilewright::tensorflow
