#include "autotune/search/regions.h"

namespace tilewright::tuning {
namespace {

/// Disjoint sets of names.
class Links {
 public:
  const std::string& root(const std::string& name) {
    auto entry = parents_.try_emplace(name, name).first;
    while (entry->second != entry->first) {
      entry->second = parents_.at(entry->second);
      entry = parents_.find(entry->second);
    }
    return entry->first;
  }
  void link(const std::string& a, const std::string& b) { parents_[root(a)] = root(b); }

 private:
  std::map<std::string, std::string> parents_;
};

const std::string& result_name(const Program& kernel) { return kernel.outputs.back().name(); }

/// The kernels of `instance` that `other` does not have. Each is linked with the stages that it
/// computes, and with the tensors that it reads in another layout than `other` has for them.
std::vector<size_t> link_changes(const PlanInstance& instance, const PlanInstance& other,
                                 Links& links) {
  std::map<std::string, std::pair<const Task*, Layout>> results;
  for (size_t i = 0; i < other.tasks.size(); ++i) {
    const Program& kernel = other.outline.kernels[i];
    for (const Buffer& output : kernel.outputs)
      results[output.name()] = {other.tasks[i], kernel.stage(output).layout};
  }

  std::vector<size_t> changed;
  for (size_t i = 0; i < instance.tasks.size(); ++i) {
    const Program& kernel = instance.outline.kernels[i];
    const auto same = results.find(result_name(kernel));
    if (same != results.end() && same->second.first == instance.tasks[i]) continue;
    changed.push_back(i);
    for (const Stage& stage : kernel.stages) {
      const auto writer = results.find(stage.name());
      const bool is_relaid = writer != results.end() && writer->second.second != stage.layout;
      if (stage.is_computed() || is_relaid) links.link(stage.name(), result_name(kernel));
    }
  }
  return changed;
}

}  // namespace

std::vector<Region> find_regions(const PlanInstance& before, const PlanInstance& after) {
  Links links;
  const std::vector<size_t> gone = link_changes(before, after, links);
  const std::vector<size_t> come = link_changes(after, before, links);
  std::set<std::string> knobs;
  for (const PlanInstance* instance : {&before, &after}) {
    for (const PlanKnob& knob : instance->outline.knobs) {
      if (before.option_of(knob) == after.option_of(knob)) continue;
      knobs.insert(knob.key);
      for (const std::string& stage : knob.stages) links.link(stage, knob.key);
    }
  }
  std::map<std::string, Region> regions;
  const auto region_of = [&](const PlanInstance& instance, size_t i) -> Region& {
    return regions[links.root(result_name(instance.outline.kernels[i]))];
  };
  for (const size_t i : gone) region_of(before, i).before.push_back(i);
  for (const size_t i : come) region_of(after, i).after.push_back(i);
  for (const std::string& key : knobs) {
    if (regions.contains(links.root(key))) regions.at(links.root(key)).knobs.push_back(key);
  }
  const auto is_explained = [](const auto& entry) {
    const Region& region = entry.second;
    return !region.knobs.empty() && !region.before.empty() && !region.after.empty();
  };
  if (std::ranges::all_of(regions, is_explained)) {
    return map_each(regions, [](const auto& entry) { return entry.second; });
  }
  if (gone.empty() || come.empty()) return {};
  return {{gone, come, {knobs.begin(), knobs.end()}}};
}

PlanConfig with_region(PlanConfig config, const Region& region, const PlanConfig& other) {
  for (const std::string& key : region.knobs) {
    config.erase(key);
    if (other.contains(key)) config[key] = other.at(key);
  }
  return config;
}

}  // namespace tilewright::tuning
