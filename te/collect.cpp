// The program that some tensors need, with each stage after those that it depends on.
#include <algorithm>
#include <unordered_set>

#include "ir/extents.h"
#include "te/provenance.h"
#include "te/tensor.h"

namespace tilewright {
namespace {

/// A tensor on its way into a program.
struct Visit {
  Buffer tensor;
  std::optional<Var> defines_size = {};
  bool is_ready = false;  // What it needs has been visited.
};

/// The stages that decide the sizes among `sizes` that data decides.
std::vector<Visit> size_sources(const std::vector<Var>& sizes) {
  std::vector<Visit> sources;
  for (const Var& size : sizes) {
    if (size.source() != nullptr) sources.push_back({Expr(size.source()).as<Load>()->buffer, size});
  }
  return sources;
}

/// What must come before a computed stage.
std::vector<Visit> needs_of(const Stage& stage) {
  std::vector<Visit> needs;
  std::vector<Var> sizes = stage.sizes();
  for (const Buffer& operand : stage.operands()) {
    needs.push_back({operand});
    append(sizes, data_dependent_sizes(operand.shape()));
  }
  append(needs, size_sources(sizes));
  return needs;
}

}  // namespace

Program collect(const std::vector<Tensor>& outputs, const std::vector<Tensor>& inputs) {
  Program program;
  std::unordered_set<Buffer> seen;
  const auto add = [&](const Visit& root) {
    for (std::vector<Visit> stack = {root}; !stack.empty();) {
      const auto [tensor, defines_size, is_ready] = stack.back();
      stack.pop_back();
      if (tensor.provenance() == nullptr || (!is_ready && !seen.insert(tensor).second)) continue;
      const Stage stage{tensor.detached(), tensor.provenance()->definition, {}, defines_size};
      if (is_ready || !stage.is_computed()) {
        program.stages.push_back(stage.with_loads(
            [](const Load& read) { return load(read.buffer.detached(), read.indices); }));
        continue;
      }
      stack.push_back({tensor, defines_size, true});
      std::vector<Visit> needs = needs_of(stage);
      for (const SizeCheck& check : tensor.provenance()->checks) {
        append(needs, size_sources(vars_in(check.condition)));
        program.checks.push_back(check);
      }
      stack.insert(stack.end(), needs.rbegin(), needs.rend());
    }
  };
  for (const Tensor& input : inputs) add({input.buffer()});
  for (const Tensor& input : inputs) {
    std::ranges::for_each(size_sources(data_dependent_sizes(input.shape())), add);
  }
  for (const Tensor& output : outputs) add({output.buffer()});
  program.outputs = map_each(outputs, [](const Tensor& out) { return out.buffer().detached(); });
  return program;
}

}  // namespace tilewright
