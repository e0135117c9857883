#include "autotune/session/regions.h"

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

/// The kernels of `course` that `other` does not have. Each is linked with the stages that it
/// computes, and with the tensors that it reads in another layout than `other` has for them.
std::vector<size_t> link_changes(const Course& course, const Course& other, Links& links) {
  std::map<std::string, size_t> results;
  for (size_t i = 0; i < other.tasks.size(); ++i)
    results[result_name(other.outline.kernels[i])] = i;
  std::vector<size_t> changed;
  for (size_t i = 0; i < course.tasks.size(); ++i) {
    const Program& kernel = course.outline.kernels[i];
    const auto twin = results.find(result_name(kernel));
    if (twin != results.end() && other.tasks[twin->second] == course.tasks[i]) continue;
    changed.push_back(i);
    for (const Stage& stage : kernel.stages) {
      const auto writer = results.find(stage.name());
      const bool is_relaid =
          writer != results.end() &&
          other.outline.kernels[writer->second].stages.back().layout != stage.layout;
      if (stage.is_computed() || is_relaid) links.link(stage.name(), result_name(kernel));
    }
  }
  return changed;
}

}  // namespace

std::vector<Region> find_regions(const Course& before, const Course& after) {
  Links links;
  const std::vector<size_t> gone = link_changes(before, after, links);
  const std::vector<size_t> come = link_changes(after, before, links);
  std::set<std::string> forks;
  for (const Course* course : {&before, &after}) {
    for (const Fork& fork : course->outline.forks) {
      if (before.pick(fork) == after.pick(fork)) continue;
      forks.insert(fork.key);
      for (const std::string& stage : fork.stages) links.link(stage, fork.key);
    }
  }
  std::map<std::string, Region> regions;
  const auto region_of = [&](const Course& course, size_t i) -> Region& {
    return regions[links.root(result_name(course.outline.kernels[i]))];
  };
  for (const size_t i : gone) region_of(before, i).before.push_back(i);
  for (const size_t i : come) region_of(after, i).after.push_back(i);
  for (const std::string& key : forks) {
    if (regions.contains(links.root(key))) regions.at(links.root(key)).forks.push_back(key);
  }
  const auto is_explained = [](const auto& entry) {
    const Region& region = entry.second;
    return !region.forks.empty() && !region.before.empty() && !region.after.empty();
  };
  if (std::ranges::all_of(regions, is_explained)) {
    return map_each(regions, [](const auto& entry) { return entry.second; });
  }
  if (gone.empty() || come.empty()) return {};
  return {{gone, come, {forks.begin(), forks.end()}}};
}

Picks with_region(Picks picks, const Region& region, const Picks& other) {
  for (const std::string& key : region.forks) {
    picks.erase(key);
    if (other.contains(key)) picks[key] = other.at(key);
  }
  return picks;
}

}  // namespace tilewright::tuning
