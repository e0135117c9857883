#include "te/autodiff/new_stages.h"
#include "te/tuples.h"

namespace tilewright::autodiff {

Buffer add_stage(std::vector<Stage>& stages, std::string name, Definition definition) {
  Stage stage{Buffer(name, DType::Bool, {}), std::move(definition)};
  const DType type = stage.values().at(tuple_member(stage)).type();
  stage.tensor = Buffer(std::move(name), type, extents_of(stage.axes()));
  static_cast<void>(stage.tensor.bytes());  // Refuses a size that overflows.
  return stages.emplace_back(std::move(stage)).tensor;
}

std::vector<Var> joined(std::vector<Var> first, const std::vector<Var>& second) {
  append(first, second);
  return first;
}

}  // namespace tilewright::autodiff
