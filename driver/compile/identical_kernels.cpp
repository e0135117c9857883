#include "driver/compile/identical_kernels.h"

#include <map>
#include <tuple>

#include "autotune/database/kernel_key.h"

namespace tilewright {
namespace {

/// The kernel's stages and those of its fallback, among which its own inputs and result appear
/// again.
Program all_stages(const Kernel& kernel) {
  Program program = kernel.program;
  if (!kernel.fallback) return program;
  append(program.stages, kernel.fallback->test.stages);
  append(program.stages, kernel.fallback->exact.stages);
  return program;
}

std::vector<std::string> check_messages(const Program& kernel) {
  std::vector<std::string> messages;
  for (const Stage& stage : kernel.stages) {
    for (const Expr& value : stage.values()) {
      for_each_expr(value, [&](const Expr& part) {
        if (const auto* check = part.as<Require>()) messages.push_back(check->message);
      });
    }
  }
  return messages;
}

/// Compiled code numbers its checks by their text, so identical kernels must agree on which checks
/// share one.
std::vector<size_t> message_pattern(const Program& kernel) {
  std::unordered_map<std::string, size_t> numbers;
  return map_each(check_messages(kernel), [&](const std::string& message) {
    return numbers.try_emplace(message, numbers.size()).first->second;
  });
}

std::optional<std::vector<std::string>> user_steps(const ModelPlan& plan, size_t position) {
  const auto user_schedules = plan.user_schedules.find(position);
  if (user_schedules == plan.user_schedules.end()) return std::nullopt;
  return map_each(to_portable_steps(plan.kernels[position].program, user_schedules->second.steps()),
                  [](const Step& step) { return to_string(step); });
}

auto identity_of(const ModelPlan& plan, size_t position) {
  const Program program = all_stages(plan.kernels[position]);
  std::vector<int64_t> sampled;
  for (const Var& size : program.sizes()) {
    for (const SizeValues& sample : plan.samples)
      sampled.push_back(sample.contains(size) ? sample.at(size) : 0);
  }
  return std::tuple(kernel_key(program), message_pattern(program), user_steps(plan, position),
                    sampled);
}

}  // namespace

IdenticalKernels find_identical_kernels(const ModelPlan& plan) {
  IdenticalKernels identical;
  std::map<decltype(identity_of(plan, 0)), size_t> groups;
  for (size_t i = 0; i < plan.kernels.size(); ++i) {
    const auto [group, is_new] = groups.try_emplace(identity_of(plan, i), groups.size());
    if (is_new) identical.firsts.push_back(i);
    identical.groups.push_back(group->second);
  }
  return identical;
}

KernelRenaming::KernelRenaming(const Kernel& first, const Kernel& other)
    : first_(all_stages(first)),
      other_(all_stages(other)),
      sizes_(bind_vars(first_.sizes(), as_indices(other_.sizes()))) {
  const std::vector<std::string> from = check_messages(first_);
  const std::vector<std::string> to = check_messages(other_);
  for (size_t i = 0; i < from.size(); ++i) messages_.emplace(from[i], to.at(i));
}

const Stage& KernelRenaming::stage(const Buffer& tensor) const {
  return other_.stages.at(first_.position(tensor));
}

std::string KernelRenaming::message(const std::string& message) const {
  const auto found = messages_.find(message);
  return found == messages_.end() ? message : found->second;
}

}  // namespace tilewright
