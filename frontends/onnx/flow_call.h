// The operators that run subgraphs, and those of sequences and optionals.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "frontends/onnx/call.h"
#include "frontends/onnx/model_file.h"
#include "frontends/onnx/value.h"

namespace tilewright::onnx {

/// A Call whose operands may be sequences and optionals, and which can run subgraphs.
class FlowCall : public Call {
 public:
  /// The importer, as one node sees it.
  struct Host {
    std::function<Values(const FileGraph&, Values)> run;
    std::function<std::vector<Tensor>(const std::vector<Tensor>&)> add;
    /// Runs an import that will be rolled back, on an account of its own; see Expansion::rehearse.
    std::function<void(const std::function<void()>&)> rehearse;
    /// Notes that any of the node's subgraphs may run.
    std::function<void()> leave_undecided;
    /// The node as the model knows it, with the way to it in its name.
    Node origin;
    /// Whether loops must be unrolled wherever they can be.
    bool prefers_unrolling = false;
    /// Set for an If whose condition the importer has dealt with.
    std::optional<bool> condition = {};
  };

  /// Thrown by `run` if an unsupported node leaves a result unknown.
  struct Blocked : std::exception {};

  FlowCall(Setting setting, const FileNode& node, Values operands, ModelBuilder& builder,
           Host host);

  /// `Omitted` past the last.
  Value operand(size_t position);
  Values operands_from(size_t first);
  Tensor tensor(size_t position);
  /// Nothing for one whose length only the call knows. Refuses what is no sequence.
  std::optional<Sequence> known_sequence(size_t position);

  /// The subgraph in a required attribute, which must take `input_count` inputs.
  const FileGraph& graph(const std::string& name, size_t input_count);
  /// Imports `graph` once. `context` says which time this is, for messages.
  [[nodiscard]] Values run(const FileGraph& graph, Values inputs, std::string_view context) const;
  /// Adds new tensors to the model. Only such handles may be returned or given to a subgraph.
  [[nodiscard]] std::vector<Tensor> add(const std::vector<Tensor>& tensors) const {
    return host_.add(tensors);
  }
  [[nodiscard]] Tensor add(const Tensor& tensor) const { return host_.add({tensor}).front(); }
  [[nodiscard]] ops::Ragged add(const ops::Ragged& list) const;
  /// A sequence in the form that may change at run time. Any other value stays as it is.
  [[nodiscard]] Value opened(const Value& value) const;

  [[nodiscard]] const Host& host() const { return host_; }

  /// A tensor that holds one boolean.
  static Tensor flag_of(const Value& value, std::string_view role);
  /// A tensor that holds one integer.
  static Tensor integer_of(const Value& value, std::string_view role);
  /// The one element of an integer tensor, if constants and symbolic sizes decide it.
  std::optional<Index> index_of(const Value& value, std::string_view role);
  /// The same as an i64, which is a read if data decides it.
  Expr integer_value(const Value& value, std::string_view role);
  [[nodiscard]] int64_t number(const Index& size, std::string_view role) const;

 private:
  const FileNode& flow_node_;
  Values operands_;
  Host host_;
};

/// One entry per operand: the tensor, or nothing if it is none.
std::vector<std::optional<Tensor>> tensors_among(const Values& operands);

/// By operator type.
using FlowConverters = std::map<std::string, std::function<Values(FlowCall&)>>;

const FlowConverters& flow_converters();

/// The families, each in a file of its own.
FlowConverters branch_converters();
FlowConverters loop_converters();
FlowConverters scan_converters();
FlowConverters sequence_converters();

}  // namespace tilewright::onnx
