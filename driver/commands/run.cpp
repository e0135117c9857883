#include "driver/commands/run.h"

#include <cctype>
#include <set>

#include "codegen/library/loaded_model.h"
#include "codegen/llvm/targets.h"
#include "driver/commands/model_inputs.h"
#include "driver/compile/build_model.h"
#include "driver/compile/listings.h"
#include "driver/compile/plan_model.h"
#include "frontends/npy.h"

namespace tilewright {
namespace {

namespace fs = std::filesystem;

std::string safe_stem(const std::string& name) {
  constexpr size_t kLongest = 200;  // File systems allow 255 bytes.
  std::string stem = name.empty() ? "_" : name.substr(0, kLongest);
  for (char& letter : stem) {
    const bool is_inner_mark = (letter == '.' || letter == '-') && &letter != stem.data();
    if (std::isalnum(static_cast<unsigned char>(letter)) == 0 && !is_inner_mark) letter = '_';
  }
  return stem;
}

}  // namespace

RunResult run_model(const ModelOptions& options, const std::map<std::string, fs::path>& inputs,
                    const fs::path& folder) {
  const Target target = target_to_run(options.target, options.threads);
  const ModelPlan plan = plan_model(options, target);
  const auto arrays = naming_model(
      options, [&] { return read_inputs(plan.inputs, inputs, MissingInput::IsRefused); });
  const Build build = build_model(plan, target, options);
  const auto values = naming_model(options, [&] { return LoadedModel(build.model).run(arrays); });

  RunResult result{build.summary};
  std::vector<fs::path> sources = build.summary.sources;
  for (const auto& [name, file] : inputs) sources.push_back(file);
  StagedFiles files(folder, sources);
  const std::vector<std::string> file_names = output_file_names(names_of(plan.outputs));
  for (size_t i = 0; i < values.size(); ++i) {
    files.write(file_names[i], encode_npy(values[i]));
    result.outputs.push_back({plan.outputs[i].name, values[i], folder / file_names[i]});
  }
  stage_listings(options.model.stem(), plan, build, options, files);
  files.commit();
  return result;
}

std::vector<std::string> output_file_names(const std::vector<std::string>& tensor_names) {
  // A name that is safe as it stands keeps its file, whatever comes before it.
  std::set<std::string> reserved;
  for (const std::string& name : tensor_names) {
    if (safe_stem(name) == name) reserved.insert(name);
  }
  std::set<std::string> taken = reserved;
  return map_each(tensor_names, [&](const std::string& name) {
    if (reserved.erase(name) > 0) return name + ".npy";
    const std::string base = safe_stem(name);
    std::string stem = base;
    for (int number = 2; !taken.insert(stem).second; ++number) {
      stem = fmt::format("{}_{}", base, number);
    }
    return stem + ".npy";
  });
}

}  // namespace tilewright
