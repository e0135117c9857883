#include "frontends/tensorflow/regions.h"

#include <algorithm>
#include <array>

#include "ir/error.h"

namespace tilewright::tensorflow {
namespace {

std::string parent_of(const std::string& region) { return region.substr(0, region.rfind('/')); }

/// 'L', 'T' or 'F', or 0 outside of all regions.
char kind_of(const std::string& region) {
  return region.empty() ? '\0' : region[region.rfind('/') + 1];
}

[[noreturn]] void refuse_structure(const FileNode& node, std::string_view what) {
  refuse("{}: {}; only the branches and loops that tf.cond and tf.while_loop make are supported",
         node.origin().describe(), what);
}

}  // namespace

bool is_control_flow(const std::string& op) {
  constexpr auto kOperators = std::to_array<std::string_view>(
      {"Enter", "Exit", "LoopCond", "Merge", "NextIteration", "Switch"});
  return contains(kOperators, op);
}

std::string region_of(const FileNode& node, size_t index) {
  if (node.opened.empty()) return node.region;
  const char* arm = index == 0 ? "/F" : "/T";
  return node.region + (node.op == "Enter" ? "/L" : arm) + node.opened;
}

bool lies_inside(const std::string& inner, const std::string& outer) {
  return inner.starts_with(outer + "/");
}

void RegionFinder::visit(FileNode& node) {
  constexpr int kDeepest = 64;
  if (is_control_flow(node.op)) {
    const size_t wanted = node.op == "Switch" || node.op == "Merge" ? 2 : 1;
    if (node.inputs.size() != wanted)
      refuse_structure(node, fmt::format("it must have {} inputs", wanted));
  }
  if (node.op == "NextIteration") {
    nodes_.emplace(node.name, &node);
    return;
  }
  node.region = node.op == "Merge" ? after_merge(node) : innermost_input(node);
  if (node.op == "Exit") {
    if (kind_of(node.region) != 'L') refuse_structure(node, "it lies in no loop");
    node.region = parent_of(node.region);
  } else if (node.op == "Enter") {
    const auto* frame = node.find<std::string>("frame_name");
    node.opened = number_of(frame != nullptr ? "frame " + *frame : "frame");
  } else if (node.op == "Switch") {
    const TensorName predicate = source_of(node.inputs[1]);
    const FileNode* source = find(predicate.node);
    if (source == nullptr || source->op != "LoopCond") node.opened = number_of(predicate.text());
  }
  if (std::ranges::count(node.region, '/') > kDeepest)
    refuse_structure(node, fmt::format("it is nested more than {} deep", kDeepest));
  nodes_.emplace(node.name, &node);
}

const FileNode* RegionFinder::find(const std::string& name) const {
  const auto found = nodes_.find(name);
  return found != nodes_.end() ? found->second : nullptr;
}

TensorName RegionFinder::source_of(TensorName name) const {
  for (const FileNode* node = find(name.node);
       node != nullptr && node->op == "Identity" && !node->inputs.empty(); node = find(name.node))
    name = node->inputs.front();
  return name;
}

std::string RegionFinder::number_of(const std::string& key) {
  return std::to_string(numbers_.try_emplace(key, numbers_.size()).first->second);
}

std::string RegionFinder::innermost_input(const FileNode& node) const {
  std::vector<std::string> regions;
  for (const TensorName& input : node.inputs) {
    const FileNode* source = find(input.node);
    if (source != nullptr && source->op == "NextIteration")
      refuse_structure(node, "it reads a NextIteration, but is no Merge");
    if (source != nullptr) regions.push_back(region_of(*source, input.index));
  }
  for (const std::string& control : node.controls) {
    const FileNode* source = find(control);
    if (source != nullptr)
      regions.push_back(source->op == "Enter" ? region_of(*source, 0) : source->region);
  }
  std::string innermost;
  for (const std::string& region : regions) {
    if (region == innermost || lies_inside(innermost, region)) continue;
    if (!lies_inside(region, innermost))
      refuse_structure(node, "its inputs lie in different branches or loops");
    innermost = region;
  }
  return innermost;
}

std::string RegionFinder::after_merge(const FileNode& merge) const {
  std::vector<std::string> regions;
  for (const TensorName& input : merge.inputs) {
    const FileNode* source = find(input.node);
    if (source != nullptr && source->op != "NextIteration")
      regions.push_back(region_of(*source, input.index));
  }
  if (regions.size() == 1 && kind_of(regions[0]) == 'L') return regions[0];
  std::ranges::sort(regions);
  if (regions.size() == 2 && kind_of(regions[0]) == 'F') {
    std::string other_arm = regions[0];
    other_arm[other_arm.rfind('/') + 1] = 'T';
    if (other_arm == regions[1]) return parent_of(other_arm);
  }
  refuse_structure(merge, "its inputs are not the two arms of one branch");
}

}  // namespace tilewright::tensorflow
