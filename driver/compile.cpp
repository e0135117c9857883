#include "driver/compile.h"

#include "codegen/c/write_source.h"
#include "codegen/library/write_library.h"
#include "codegen/llvm/targets.h"
#include "driver/listings.h"
#include "driver/plan_model.h"

namespace tilewright {
namespace {

std::string library_name(const std::filesystem::path& stem) {
  std::string name = stem.filename();
  if (is_identifier(name)) return name;
  const std::string better = name.empty() ? "net" : NameSupply().fresh(stem.stem().string());
  refuse("the library's name, {}, starts all its symbols, so it must be a C identifier; try -o {}",
         quote(name), quote((stem.parent_path() / better).string()));
}

}  // namespace

CompileResult compile_model(const ModelOptions& options, const std::filesystem::path& stem) {
  const std::string name = library_name(stem);
  const Target target = resolve_target(options.target, options.threads);
  const ModelPlan plan = plan_model(options, target);
  const Build build = build_model(plan, target, options, name);

  StagedFiles files(stem.parent_path());
  naming_model(options, [&] {
    if (is_c(target)) {
      c::write_source(name, build.model, kernel_captions(plan, build.model), files);
    } else {
      write_library(name, build.model, files);
    }
  });
  stage_listings(name, plan, build, options, files);
  return {build.summary, files.commit()};
}

}  // namespace tilewright
