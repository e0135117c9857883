#include "driver/commands/compile.h"

#include "codegen/c/write_source.h"
#include "codegen/library/write_library.h"
#include "codegen/llvm/targets.h"
#include "driver/compile/build_model.h"
#include "driver/compile/listings.h"
#include "driver/compile/plan_model.h"

namespace tilewright {
namespace {

std::string library_name(const std::filesystem::path& stem) {
  std::string name = stem.filename();
  if (is_identifier(name)) return name;
  const std::string better = name.empty() ? "net" : NameSupply().fresh(stem.stem().string());
  refuse("the library's name, {}, starts all its symbols, so it must be a C identifier; try -o {}",
         quote(name), quote((stem.parent_path() / better).string()));
}

std::string make_word(const std::filesystem::path& file) {
  std::string word;
  for (const char letter : absolute(file).string()) {
    if (contains(std::string_view("\n\r\t\\"), letter)) {
      refuse("a depfile cannot name {}; rename the file", quote(file.string()));
    }
    if (contains(std::string_view(" #:"), letter)) word += '\\';
    if (letter == '$') word += '$';
    word += letter;
  }
  return word;
}

}  // namespace

CompileResult compile_model(const ModelOptions& options, const std::filesystem::path& stem) {
  const std::string name = library_name(stem);
  std::vector<std::pair<ModelPlan, Build>> builds;
  // What is named after the library, but belongs to one of its lower targets, says which.
  const auto name_for = [&](size_t i, const Target& target) {
    if (i == 0) return std::string(name);
    const std::string level = name + "_" + target.cpu.substr(target.cpu.rfind('-') + 1);
    return target.features.empty() ? level
                                   : level + "_" + target.name.substr(target.name.find('+') + 1);
  };
  for (const Target& target : resolve_targets(options.target, options.threads)) {
    const ModelPlan plan = plan_model(options, target);
    builds.emplace_back(plan, build_model(plan, target, options, name_for(builds.size(), target)));
  }
  const auto models = map_each(builds, [](const auto& each) { return each.second.model; });

  StagedFiles files(stem.parent_path(), builds[0].second.summary.sources);
  naming_model(options, [&] {
    if (models[0].target.is_c()) {
      c::write_source(name, models[0], kernel_captions(builds[0].first, models[0]), files);
    } else {
      write_library(name, models, files,
                    options.writes_archive ? Linkage::StaticAndShared : Linkage::OnlyShared);
    }
  });
  CompileResult result{builds[0].second.summary};
  for (size_t i = 0; i < builds.size(); ++i) {
    const auto& [plan, build] = builds[i];
    stage_listings(name_for(i, build.model.target), plan, build, options, files);
    if (i == 0) continue;
    result.other_builds.push_back(build.summary);
    for (const std::string& warning : build.summary.warnings)
      add_once(result.build.warnings, warning);
  }
  result.files = files.commit();
  return result;
}

std::string dependency_rule(const CompileResult& result) {
  return fmt::format("{}: {}\n", join(map_each(result.files, make_word), " "),
                     join(map_each(result.build.sources, make_word), " "));
}

}  // namespace tilewright
