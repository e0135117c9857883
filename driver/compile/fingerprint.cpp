#include "driver/compile/fingerprint.h"

#include <fmt/ranges.h>

#include <fstream>
#include <iterator>

#include "autotune/database/kernel_key.h"
#include "codegen/llvm/hash.h"
#include "codegen/llvm/targets.h"
#include "codegen/own_file.h"
#include "ir/printer.h"

namespace tilewright {
namespace {

using Facts = std::vector<std::string>;

void add_settings(const ModelOptions& options, const Target& target, Facts& facts) {
  append(facts, Facts{own_file_stamp(), llvm_version(), target.name, target.cpu, target.features,
                      options.model.filename()});
  facts.push_back(fmt::format("{} {} {} {}", target.extensions, target.threads,
                              target.core.l1_bytes, target.core.l2_bytes));
  facts.push_back(fmt::format("{} {} {} {}", options.optimize, options.winograd, options.bf16,
                              options.import.samples));
  facts.push_back(options.database.filename());
  if (!is_regular_file(options.database)) return;
  std::ifstream records(options.database, std::ios::binary);
  facts.emplace_back(std::istreambuf_iterator(records), std::istreambuf_iterator<char>());
}

void add_checks(const std::vector<SizeCheck>& checks, Facts& facts) {
  for (const auto& [condition, message] : checks)
    append(facts, Facts{to_exact_string(condition), message});
}

/// The key has the exact structure, and the text has the names and messages.
void add_stages(const Model& model, Facts& facts) {
  const Program& program = model.program;
  append(facts, Facts{kernel_key(program), to_string(program), to_string(model.control)});
  const std::vector<Var> sizes = program.sizes();
  for (const Stage& stage : program.stages) {
    const auto origin = model.origins.find(stage.tensor);
    facts.push_back(origin != model.origins.end() ? fmt::to_string(origin->second) : "");
    if (stage.defines_size)
      facts.push_back(
          fmt::to_string(std::ranges::find(sizes, *stage.defines_size) - sizes.begin()));
    facts.push_back(
        fmt::format("{} {}", static_cast<int>(stage.role), stage.unrolled_axis.value_or(kMaxRank)));
  }
  add_checks(program.checks, facts);
  for (const BasicBlock& block : model.control.blocks) add_checks(block.checks, facts);
}

void add_interface(const Model& model, Facts& facts) {
  for (const std::vector<Port>* ports : {&model.inputs, &model.outputs}) {
    for (const auto& [name, tensor] : *ports)
      facts.push_back(fmt::format("{} {}", model.program.position(tensor), name));
    facts.emplace_back();
  }
  for (const Node& node : model.nodes)
    append(facts, Facts{node.describe(),
                        std::string(node.factor_type ? to_string(*node.factor_type) : "")});
  for (const UserSchedule& schedule : model.schedules) {
    facts.push_back(schedule.result);
    for (const Step& step : schedule.steps) facts.push_back(to_string(step));
  }
  append(facts, model.warnings);
}

}  // namespace

std::string fingerprint(const ModelOptions& options, const Target& target) {
  const Model& model = *options.definition;
  Facts facts;
  add_settings(options, target, facts);
  add_stages(model, facts);
  add_interface(model, facts);
  std::vector<std::string_view> parts(facts.begin(), facts.end());
  for (const Stage& stage : model.program.stages) {
    if (const auto* constant = stage.as<Constant>())
      parts.emplace_back(reinterpret_cast<const char*>(constant->data.data()),
                         constant->data.bytes());
  }
  return strong_hash(parts);
}

}  // namespace tilewright
