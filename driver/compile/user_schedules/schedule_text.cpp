#include "driver/compile/user_schedules/schedule_text.h"

#include <algorithm>
#include <map>

#include "autotune/database/kernel_key.h"
#include "driver/compile/user_schedules/user_steps.h"

namespace tilewright {
namespace {

/// The steps that make a user schedule claim `stage` and lay it out, where `steps` do not.
std::vector<Step> preamble(const ScheduledStage& stage, const std::vector<Step>& steps,
                           bool is_result) {
  std::vector<Mention> mentions = mentions_in(steps);
  std::erase_if(mentions, [&](const Mention& mention) { return mention.stage != stage.name; });
  const bool is_inlined =
      mentions.size() == 1 && std::holds_alternative<steps::Inline>(steps[mentions[0].step]);
  if (const Layout& layout = stage.stage.layout; !layout.is_plain() && !is_inlined) {
    return {steps::SetLayout{stage.name, layout.parts(stage.stage.tensor.rank())}};
  }
  if (is_result || std::ranges::any_of(mentions, &Mention::is_changed)) return {};
  return {steps::Reorder{stage.name, stage.axis_names}};  // The order that it has anyway.
}

std::string print_block(size_t position, const Program& kernel, const std::vector<Step>& steps) {
  const Schedule plain(kernel);
  std::vector<std::string> members;
  std::vector<Step> all;
  for (const ScheduledStage& stage : plain.stages()) {
    if (!stage.stage.is_computed()) continue;
    members.push_back(stage.name);
    // The result's layout comes first, where it stays when a pasted block is printed again.
    const bool is_result = &stage == &plain.stages().back();
    const std::vector<Step> more = preamble(stage, steps, is_result);
    all.insert(is_result ? all.begin() : all.end(), more.begin(), more.end());
  }
  append(all, steps);
  std::string text =
      fmt::format("# kernel {}: {}\nschedule {} {{\n", position, join(members), members.back());
  for (const Step& step : all) text += "  " + to_string(step) + "\n";
  return text + "}\n";
}

}  // namespace

std::string print_schedules(const Plan& plan, const Build& build) {
  std::map<size_t, const Program*> firsts;
  std::vector<std::string> blocks;
  for (size_t i = 0; i < plan.kernels.size(); ++i) {
    const Program& kernel = plan.kernels[i].program;
    const size_t code = build.model.calls[i].kernel;
    std::vector<Step> steps = build.schedules[code].typical_schedule().steps();
    if (const auto [first, is_new] = firsts.try_emplace(code, &kernel); !is_new) {
      steps = from_portable_steps(kernel, to_portable_steps(*first->second, steps));
    }
    blocks.push_back(print_block(i, kernel, steps));
  }
  return join(blocks, "\n");
}

}  // namespace tilewright
