#include "graph/order_groups.h"

#include <set>

#include "graph/dataflow.h"
#include "graph/patterns.h"

namespace tilewright {
namespace {

struct Job {
  /// The size of its results. The caller's memory counts for nothing.
  double bytes = 0;
  std::set<size_t> operands;
  /// The readers that have not run yet.
  std::set<size_t> readers;
  bool has_run = false;
};

std::vector<Job> jobs_of(const Program& program, const std::vector<StageGroup>& groups) {
  const Dataflow flow(program);
  std::vector<Job> jobs(groups.size());
  std::unordered_map<Buffer, size_t> producers;
  for (size_t i = 0; i < groups.size(); ++i) {
    for (const size_t member : groups[i]) {
      for (const Buffer& operand : program.stages[member].operands()) {
        const auto producer = producers.find(operand);
        if (producer == producers.end()) continue;
        jobs[i].operands.insert(producer->second);
        jobs[producer->second].readers.insert(i);
      }
    }
    for (const size_t position : flow.results_of(groups[i])) {
      const Buffer& result = program.stages[position].tensor;
      producers.emplace(result, i);
      if (!flow.is_output[position])
        jobs[i].bytes += estimated_elements(result) * byte_size(result.type());
    }
  }
  return jobs;
}

bool can_free_memory(const Job& job, const std::vector<Job>& jobs) {
  double freed = 0;
  for (const size_t operand : job.operands) {
    if (!jobs[operand].has_run) return false;
    if (jobs[operand].readers.size() == 1) freed += jobs[operand].bytes;
  }
  return freed > job.bytes;
}

}  // namespace

std::vector<StageGroup> order_groups(const Program& program, std::vector<StageGroup> groups) {
  const auto defines_size = [](const Stage& stage) { return stage.defines_size.has_value(); };
  if (std::ranges::any_of(program.stages, defines_size)) return groups;

  std::vector<Job> jobs = jobs_of(program, groups);
  std::vector<StageGroup> ordered;
  for (size_t due = 0; due < jobs.size(); ++due) {
    for (std::set<size_t> affected{due}; !affected.empty();) {
      const size_t next = affected.extract(affected.begin()).value();
      Job& job = jobs[next];
      if (job.has_run || (next != due && !can_free_memory(job, jobs))) continue;
      job.has_run = true;
      ordered.push_back(std::move(groups[next]));
      affected.insert(job.readers.begin(), job.readers.end());
      for (const size_t operand : job.operands) {
        std::set<size_t>& others = jobs[operand].readers;
        others.erase(next);
        if (others.size() == 1) affected.insert(*others.begin());
      }
    }
  }
  return ordered;
}

}  // namespace tilewright
