#include "driver/compile/listings.h"

#include "codegen/llvm/targets.h"
#include "driver/compile/user_schedules/schedule_text.h"
#include "ir/error.h"

namespace tilewright {

std::vector<std::vector<std::string>> kernel_captions(const Plan& plan,
                                                      const CompiledModel& model) {
  std::vector<std::vector<std::string>> captions(model.kernels.size());
  for (size_t i = 0; i < plan.kernels.size(); ++i) {
    const auto nodes =
        map_each(plan.kernels[i].nodes, [&](size_t node) { return plan.nodes[node].describe(); });
    captions[model.calls[i].kernel].push_back(fmt::format("kernel {}: {}", i, join(nodes)));
  }
  return captions;
}

std::string listing(const Plan& plan, const CompiledModel& model, std::string KernelObject::* form,
                    std::string_view comment) {
  const auto captions = kernel_captions(plan, model);
  std::string text;
  for (size_t i = 0; i < model.kernels.size(); ++i) {
    for (const std::string& line : captions[i]) text += fmt::format("{} {}\n", comment, line);
    text += model.kernels[i].*form + "\n";
  }
  return text;
}

namespace {

/// One module, so that `ptxas` takes it: the kernels' own differ only after their headers.
std::string ptx_listing(const Plan& plan, CompiledModel model) {
  std::string header;
  for (KernelObject& kernel : model.kernels) {
    const size_t length = kernel.ptx.find('\n', kernel.ptx.find(".address_size")) + 1;
    header = kernel.ptx.substr(0, length);
    kernel.ptx.erase(0, length);
  }
  return header + listing(plan, model, &KernelObject::ptx, "//");
}

}  // namespace

void stage_listings(const std::string& name, const Plan& plan, const Build& build,
                    const ModelOptions& options, StagedFiles& files) {
  const CompiledModel& model = build.model;
  const ListingOptions& wanted = options.listings;
  if (options.lists_schedules) files.write(name + ".schedule", print_schedules(plan, build));
  if (wanted.loops) files.write(name + ".loops", listing(plan, model, &KernelObject::loops, "#"));
  if (wanted.llvm) files.write(name + ".ll", listing(plan, model, &KernelObject::llvm, ";"));
  if (wanted.ptx) files.write(name + ".ptx", ptx_listing(plan, model));
  if (wanted.assembly) {
    const std::string_view comment = is_aarch64(model.target) ? "//" : "#";
    files.write(name + ".s", listing(plan, model, &KernelObject::assembly, comment));
  }
}

void write_listings_here(const Plan& plan, const Build& build, const ModelOptions& options) {
  if (!wants_listings(options)) return;
  StagedFiles files("", build.summary.sources);
  stage_listings(options.model.stem(), plan, build, options, files);
  files.commit();
}

}  // namespace tilewright
