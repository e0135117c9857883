#include "frontends/tensorflow/inline_functions.h"

#include <unordered_map>

#include "ir/error.h"

namespace tilewright::tensorflow {
namespace {

/// Calls within calls multiply, so a small file could ask for any amount of memory.
constexpr size_t kMostAddedBytes = size_t{1} << 28U;
constexpr int kDeepest = 64;

/// About what a node takes in memory.
size_t bytes_of(const FileNode& node) {
  size_t bytes = sizeof(node) + node.name.size() + node.op.size() + node.place.size();
  for (const TensorName& input : node.inputs) bytes += sizeof(input) + input.node.size();
  for (const auto& [name, value] : node.attributes) {
    bytes += sizeof(value) + name.size();
    if (const auto* tensor = std::get_if<StoredTensor>(&value)) bytes += tensor->bytes.size();
    if (const auto* text = std::get_if<std::string>(&value)) bytes += text->size();
    if (const auto* list = std::get_if<std::vector<int64_t>>(&value)) bytes += list->size() * 8;
  }
  return bytes;
}

/// A body names a result as "node:role:index", with the index counted within the role. The roles
/// that come first need no entry here.
size_t first_of_role(std::string_view role) {
  static const std::unordered_map<std::string_view, size_t> later_roles = {
      {"indices", 1},         {"idx", 1},
      {"output_true", 1},     {"value_index", 1},
      {"batch_mean", 1},      {"batch_variance", 2},
      {"reserve_space_1", 3}, {"reserve_space_2", 4},
      {"reserve_space_3", 5}};
  const auto found = later_roles.find(role);
  return found != later_roles.end() ? found->second : 0;
}

class Inliner {
 public:
  explicit Inliner(const GraphFile& file) : functions_(file.functions) {}

  void add(FileNode node, int depth) {
    const auto* named =
        node.op.ends_with("PartitionedCall") ? node.find<FunctionName>("f") : nullptr;
    const auto callee = functions_.find(named != nullptr ? named->name : node.op);
    if (callee != functions_.end()) expand(node, callee->first, callee->second, depth);
    nodes_.push_back(std::move(node));
  }

  std::vector<FileNode> finish() && { return std::move(nodes_); }

 private:
  void expand(FileNode& call, const std::string& name, const FileFunction& function, int depth) {
    if (depth == kDeepest) {
      refuse("calls of the function {} nest more than {} deep; write it without recursion",
             quote(name), kDeepest);
    }
    if (call.inputs.size() != function.arguments.size()) {
      refuse("{}: the function {} takes {} inputs, not {}; export the graph again",
             call.origin().describe(), quote(name), function.arguments.size(), call.inputs.size());
    }
    std::unordered_map<std::string_view, const TensorName*> arguments;
    for (size_t i = 0; i < call.inputs.size(); ++i) {
      arguments.emplace(function.arguments[i], &call.inputs[i]);
    }
    const std::string scope = fmt::format("{}/{}/", call.name, name);
    const auto resolve = [&](const TensorName& local) {
      const size_t colon = local.node.find(':');
      const auto argument = arguments.find(local.node);
      TensorName global = argument != arguments.end()
                              ? *argument->second
                              : TensorName{scope + local.node.substr(0, colon), local.index};
      if (colon != std::string::npos) global.index += first_of_role(local.node.substr(colon + 1));
      count(global.node.size());
      return global;
    };
    for (FileNode node : function.nodes) {
      node.name.insert(0, scope);
      node.place = call.place;
      node.controls.clear();
      count(bytes_of(node));
      node.inputs = map_each(node.inputs, resolve);
      add(std::move(node), depth + 1);
    }
    call.inputs = map_each(function.results, resolve);
    call.op = "IdentityN";
  }

  void count(size_t bytes) {
    added_bytes_ += bytes;
    if (added_bytes_ <= kMostAddedBytes) return;
    refuse(
        "inlining the graph's functions takes more than {} MiB; freeze it with "
        "aggressive_inlining=True",
        kMostAddedBytes >> 20U);
  }

  const std::map<std::string, FileFunction>& functions_;
  std::vector<FileNode> nodes_;
  size_t added_bytes_ = 0;
};

}  // namespace

void inline_functions(GraphFile& file) {
  Inliner inliner(file);
  for (FileNode& node : file.nodes) inliner.add(std::move(node), 0);
  file.nodes = std::move(inliner).finish();
}

}  // namespace tilewright::tensorflow
