#include "driver/listings.h"

#include "codegen/llvm/targets.h"
#include "driver/schedule_text.h"
#include "ir/error.h"

namespace tilewright {

std::string listing(const Plan& plan, const CompiledModel& model, std::string KernelObject::* form,
                    std::string_view comment) {
  std::vector<std::string> headings(model.kernels.size());
  for (size_t i = 0; i < plan.kernels.size(); ++i) {
    const auto nodes =
        map_each(plan.kernels[i].nodes, [&](size_t node) { return plan.nodes[node].describe(); });
    headings[model.calls[i].kernel] += fmt::format("{} kernel {}: {}\n", comment, i, join(nodes));
  }
  std::string text;
  for (size_t i = 0; i < model.kernels.size(); ++i) {
    text += headings[i] + model.kernels[i].*form + "\n";
  }
  return text;
}

void stage_listings(const std::string& name, const Plan& plan, const Build& build,
                    const ModelOptions& options, StagedFiles& files) {
  const CompiledModel& model = build.model;
  const ListingOptions& wanted = options.listings;
  if (options.lists_schedules) files.write(name + ".schedule", print_schedules(plan, build));
  if (wanted.loops) files.write(name + ".loops", listing(plan, model, &KernelObject::loops, "#"));
  if (wanted.llvm) files.write(name + ".ll", listing(plan, model, &KernelObject::llvm, ";"));
  if (wanted.assembly) {
    const std::string_view comment = is_aarch64(model.target) ? "//" : "#";
    files.write(name + ".s", listing(plan, model, &KernelObject::assembly, comment));
  }
}

void write_listings_here(const Plan& plan, const Build& build, const ModelOptions& options) {
  if (!wants_listings(options)) return;
  StagedFiles files("");
  stage_listings(options.model.stem(), plan, build, options, files);
  files.commit();
}

}  // namespace tilewright
