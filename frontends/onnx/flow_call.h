// The operators that are carried out while importing: control flow, sequences and optionals.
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
    /// Notes that any of the node's subgraphs may run.
    std::function<void()> leave_undecided;
  };

  /// Thrown by `run` if an unsupported node leaves a result unknown.
  struct Blocked : std::exception {};

  FlowCall(Setting setting, const FileNode& node, Values operands, ModelBuilder& builder,
           Host host);

  /// `Omitted` past the last.
  Value operand(size_t position);
  Values operands_from(size_t first);
  Tensor tensor(size_t position);
  Sequence sequence(size_t position);

  /// The subgraph in a required attribute, which must take `input_count` inputs.
  const FileGraph& graph(const std::string& name, size_t input_count);
  /// Imports `graph` once. `context` says which time this is, for messages.
  [[nodiscard]] Values run(const FileGraph& graph, Values inputs, std::string_view context) const;
  /// Adds new tensors to the model. Only such handles may be returned or given to a subgraph.
  [[nodiscard]] std::vector<Tensor> add(const std::vector<Tensor>& tensors) const {
    return host_.add(tensors);
  }
  [[nodiscard]] Tensor add(const Tensor& tensor) const { return host_.add({tensor}).front(); }

  /// The one element of a boolean tensor, which must be known.
  bool truth_of(const Value& value, std::string_view role);
  /// The one element of an integer tensor, if constants and symbolic sizes decide it.
  std::optional<Index> index_of(const Value& value, std::string_view role);
  /// A size or index that must be known.
  [[nodiscard]] int64_t number(const std::optional<Index>& index, std::string_view role) const;

 private:
  [[noreturn]] void refuse_undecided(std::string_view role, std::string_view reason) const;

  const FileNode& flow_node_;
  Values operands_;
  ModelBuilder& model_;
  Host host_;
};

/// One entry per operand: the tensor, or nothing if it is none.
std::vector<std::optional<Tensor>> tensors_among(const Values& operands);

/// By operator type.
using FlowConverters = std::map<std::string, std::function<Values(FlowCall&)>>;

const FlowConverters& flow_converters();

/// The families, each in a file of its own.
FlowConverters control_flow_converters();
FlowConverters sequence_converters();

}  // namespace tilewright::onnx
