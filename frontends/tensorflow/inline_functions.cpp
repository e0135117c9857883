#include "frontends/tensorflow/inline_functions.h"

#include <unordered_map>

#include <algorithm>
#include <array>
#include <span>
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
  for (const std::string& control : node.controls) bytes += sizeof(std::string) + control.size();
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
  static const std::unordered_map<std::string_view, size_t> later_roles = {{"indices", 1},
                                                                           {"idx", 1},
                                                                           {"output_true", 1},
                                                                           {"value_index", 1},
                                                                           {"flow", 1},
                                                                           {"selected_scores", 1},
                                                                           {"batch_mean", 1},
                                                                           {"batch_variance", 2},
                                                                           {"reserve_space_1", 3},
                                                                           {"reserve_space_2", 4},
                                                                           {"reserve_space_3", 5}};
  const auto found = later_roles.find(role);
  return found != later_roles.end() ? found->second : 0;
}

class Inliner {
 public:
  explicit Inliner(const GraphFile& file) : functions_(file.functions) {}

  void add(FileNode node, int depth) {
    if (node.op == "If" || node.op == "StatelessIf") {
      expand_if(node, depth);
    } else if (node.op == "While" || node.op == "StatelessWhile") {
      expand_while(node, depth);
    } else if (const Callee* callee =
                   node.op.ends_with("PartitionedCall") ? find_named(node, "f") : find(node.op)) {
      node.inputs = expand(node, *callee, node.inputs, node.controls, depth);
      node.op = "IdentityN";
    }
    nodes_.push_back(std::move(node));
  }

  std::vector<FileNode> finish() && { return std::move(nodes_); }

 private:
  using Callee = std::pair<const std::string, FileFunction>;
  using Names = std::vector<TensorName>;

  [[nodiscard]] const Callee* find(const std::string& name) const {
    const auto found = functions_.find(name);
    return found != functions_.end() ? &*found : nullptr;
  }

  [[nodiscard]] const Callee* find_named(const FileNode& call, const std::string& attribute) const {
    const auto* named = call.find<FunctionName>(attribute);
    return named != nullptr ? find(named->name) : nullptr;
  }

  /// Adds a node that helps to carry out `call`, and returns its name, which no file can have.
  std::string add_part(const FileNode& call, const std::string& op, size_t number, Names inputs) {
    FileNode part{
        fmt::format("{}/{}#{}", call.name, op, number), op, std::move(inputs), {}, {}, call.place};
    if (op == "Enter") part.attributes.emplace("frame_name", call.name);
    if (op == "Enter" || op == "Switch") part.controls = call.controls;
    count(bytes_of(part));
    return nodes_.emplace_back(std::move(part)).name;
  }

  void expand_if(FileNode& call, int depth) {
    const std::array arms{find_named(call, "else_branch"), find_named(call, "then_branch")};
    if (contains(arms, nullptr) || call.inputs.empty()) return;
    std::vector<std::string> switches;
    switches.reserve(call.inputs.size());
    for (const TensorName& input : call.inputs)
      switches.push_back(add_part(call, "Switch", switches.size(), {input, call.inputs.front()}));
    std::array<Names, 2> results;
    for (const size_t side : {0, 1}) {
      const std::string pivot = add_part(call, "Identity", side, {{switches.front(), side}});
      const Names arguments =
          map_each(std::span(switches).subspan(1),
                   [&](const std::string& each) { return TensorName{each, side}; });
      results[side] =
          expand(call, *arms[side], arguments, {pivot}, depth, side == 0 ? "else" : "then");
    }
    expect_count(call, results[1], results[0].size());
    call.inputs.clear();
    for (size_t i = 0; i < results[0].size(); ++i)
      call.inputs.push_back({add_part(call, "Merge", i, {results[0][i], results[1][i]})});
    call.op = "IdentityN";
  }

  void expand_while(FileNode& call, int depth) {
    const Callee* test = find_named(call, "cond");
    const Callee* body = find_named(call, "body");
    if (test == nullptr || body == nullptr || call.inputs.empty()) return;
    Names values;
    for (size_t i = 0; i < call.inputs.size(); ++i) {
      const TensorName first{add_part(call, "Enter", i, {call.inputs[i]})};
      values.push_back({add_part(call, "Merge", i,
                                 {first, {fmt::format("{}/NextIteration#{}", call.name, i)}})});
    }
    const Names flags = expand(call, *test, values, {values.front().node}, depth, "cond");
    expect_count(call, flags, 1);
    const TensorName goes_on{add_part(call, "LoopCond", 0, flags)};
    for (size_t i = 0; i < values.size(); ++i) {
      const std::string fork = add_part(call, "Switch", i, {values[i], goes_on});
      call.inputs[i] = {add_part(call, "Exit", i, {{fork, 0}})};
      values[i] = {add_part(call, "Identity", i, {{fork, 1}})};
    }
    const Names nexts = expand(call, *body, values, {values.front().node}, depth, "body");
    expect_count(call, nexts, values.size());
    for (size_t i = 0; i < nexts.size(); ++i) add_part(call, "NextIteration", i, {nexts[i]});
    call.op = "IdentityN";
  }

  static void expect_count(const FileNode& call, const Names& results, size_t wanted) {
    if (results.size() == wanted) return;
    refuse("{}: one of its functions returns {} tensors, not {}; export the graph again",
           call.origin().describe(), results.size(), wanted);
  }

  /// Returns the function's results. Its nodes that read nothing get `controls`, which keep them in
  /// the branch or loop of the call. Their names start with the call's, and then `role` if it is
  /// given.
  Names expand(const FileNode& call, const Callee& callee, const Names& inputs,
               const std::vector<std::string>& controls, int depth, const std::string& role = "") {
    const auto& [name, function] = callee;
    if (depth == kDeepest) {
      refuse("calls of the function {} nest more than {} deep; write it without recursion",
             quote(name), kDeepest);
    }
    if (inputs.size() != function.arguments.size()) {
      refuse("{}: the function {} takes {} inputs, not {}; export the graph again",
             call.origin().describe(), quote(name), function.arguments.size(), inputs.size());
    }
    std::unordered_map<std::string_view, const TensorName*> arguments;
    for (size_t i = 0; i < inputs.size(); ++i) arguments.emplace(function.arguments[i], &inputs[i]);
    const std::string scope = fmt::format("{}/{}/", call.name, role.empty() ? name : role);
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
      const bool calls = std::ranges::any_of(node.attributes, [](const auto& entry) {
        return std::holds_alternative<FunctionName>(entry.second);
      });
      node.controls = node.inputs.empty() || calls ? controls : std::vector<std::string>();
      count(bytes_of(node));
      node.inputs = map_each(node.inputs, resolve);
      add(std::move(node), depth + 1);
    }
    return map_each(function.results, resolve);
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
