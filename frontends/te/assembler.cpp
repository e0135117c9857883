#include "frontends/te/assembler.h"

#include <algorithm>
#include <unordered_map>

#include "frontends/te/limits.h"
#include "frontends/te/scope.h"
#include "te/ops/broadcast.h"

namespace tilewright::te {

Assembler::Assembler(const Source& source, const syntax::File& file) : source_(source) {
  for (const syntax::Statement& statement : file.statements) {
    for (const syntax::Name& name : names_of(statement)) names_.reserve(name.text);
  }
}

std::vector<Tensor> Assembler::add(const std::string& op, std::vector<Tensor> results,
                                   const Names& names) {
  std::unordered_map<Buffer, std::string> given;
  for (size_t i = 0; i < names.size(); ++i) {
    // An operator may hand back its operand, which has a name already.
    if (results[i].buffer().provenance() == nullptr || given.contains(results[i].buffer())) {
      results[i] = ops::map_elements("copy", results[i], std::identity());
    }
    given.emplace(results[i].buffer(), names[i].text);
  }

  Program added = collect(results);
  stage_count_ += added.stages.size();
  if (stage_count_ > kMostStages) {
    refuse("the file makes more than {} stages; split it into several files", kMostStages);
  }
  std::unordered_map<Buffer, Buffer> renamed;
  const auto current = [&](const Buffer& old) {
    return renamed.contains(old) ? renamed.at(old) : old;
  };
  for (Stage& stage : added.stages) {
    const Buffer old = stage.tensor;
    stage = stage.with_loads(
        [&](const Load& read) { return load(current(read.buffer), read.indices); });
    stage.tensor = Buffer(given.contains(old) ? given.at(old) : part_name(old.name()), old.type(),
                          old.shape());
    renamed.emplace(old, stage.tensor);
  }
  added.outputs = map_each(added.outputs, current);

  return builder_.add_stages(node_for(op), added);
}

void Assembler::require(std::vector<SizeCheck> checks) {
  if (!checks.empty()) builder_.add_stages(node_for("expression"), {.checks = std::move(checks)});
}

// Only the file's own name goes into the library, which must not depend on where it was built.
Node Assembler::node_for(const std::string& op) const {
  return {statement_.text, op,
          fmt::format("{}:{}", source_.path().filename().string(), source_.line(statement_.at))};
}

std::string Assembler::part_name(const std::string& word) {
  const std::string prefix = statement_.text + "_";
  return names_.fresh(word.starts_with(prefix) ? word : prefix + word);
}

}  // namespace tilewright::te
