#include "driver/commands/verify/bisect_passes.h"

#include <algorithm>

#include "codegen/library/loaded_model.h"
#include "codegen/llvm/targets.h"
#include "driver/compile/build_model.h"

namespace tilewright {

std::vector<Array> run_plainly(const Graph& graph, const Target& target,
                               const std::vector<std::vector<Array>>& calls) {
  const ModelOptions plain{.optimize = false, .definition = std::make_shared<Model>(Model{graph})};
  // Plain schedules would use one thread of a GPU.
  const Target cpu = target.is_gpu() ? resolve_target("host", 0) : target;
  LoadedModel model(build_model(plan_model(plain, cpu), cpu, plain).model);
  return map_each(calls, [&](const std::vector<Array>& inputs) { return model.run(inputs); })
      .back();
}

std::optional<std::string> first_wrong_pass(const ModelOptions& options, const Target& target,
                                            const std::function<bool(const Graph&)>& is_right) {
  std::vector<std::pair<std::string, Graph>> graphs;
  ModelOptions quiet = options;
  quiet.dump_folder.clear();
  plan_model(quiet, target, [&](std::string_view pass, const Graph& graph) {
    if (pass != "import") graphs.emplace_back(pass, graph);
  });
  const auto first =
      std::ranges::partition_point(graphs, [&](const auto& each) { return is_right(each.second); });
  return first != graphs.end() ? std::optional(first->first) : std::nullopt;
}

}  // namespace tilewright
