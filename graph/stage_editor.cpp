#include "graph/stage_editor.h"

#include <cmath>

#include "graph/fold_constants.h"
#include "ir/extents.h"
#include "ir/support.h"

namespace tilewright {

StageEditor::StageEditor(Graph& graph, const PassOptions& options)
    : graph_(graph), options_(options), flow_(graph.program) {
  for (const Stage& each : graph.program.stages) {
    stages_.emplace(each.tensor, each);
    tensors_.push_back(each.tensor);
  }
}

void StageEditor::replace(const std::function<std::optional<Stage>(const Stage&)>& rule) {
  const bool has_changed = replace_stages(graph_, [&](const Stage& old) {
    absorbed_.clear();
    const std::optional<Stage> changed = old.is_computed() ? rule(old) : std::nullopt;
    if (!changed && added_.empty()) return std::vector<Stage>();
    for (const Buffer& tensor : absorbed_) {
      for (const size_t node : std::vector(graph_.origins[tensor]))
        add_once(graph_.origins[old.tensor], node);
    }
    add(changed.value_or(old));
    return std::exchange(added_, {});
  });
  if (has_changed) fold_constants(graph_, options_);
}

Buffer StageEditor::add(Stage stage) {
  stages_.insert_or_assign(stage.tensor, stage);
  return added_.emplace_back(std::move(stage)).tensor;
}

Expr StageEditor::add_map(const std::string& name, const std::vector<Var>& axes, const Expr& value,
                          Role role) {
  const Buffer tensor(name, value.type(), extents_of(axes));
  return load(add({.tensor = tensor, .definition = Map{axes, value}, .role = role}),
              as_indices(axes));
}

Buffer StageEditor::add_constant(const std::string& name, Constant constant) {
  const Buffer tensor(name, constant.data.type(), constant.data.shape());
  return add({tensor, std::move(constant)});
}

Expr StageEditor::inlined(const Load& read) const {
  const Map& source = *map(read.buffer);
  return substitute(source.value, bind_vars(source.axes, read.indices));
}

bool StageEditor::has_one_use(const Buffer& tensor) const {
  const auto found = flow_.positions.find(tensor);
  return found != flow_.positions.end() && flow_.readers[found->second].size() == 1 &&
         !flow_.is_output[found->second];
}

std::optional<std::vector<Buffer>> StageEditor::readers(const Buffer& tensor) const {
  const auto found = flow_.positions.find(tensor);
  if (found == flow_.positions.end() || flow_.is_output[found->second]) return std::nullopt;
  return map_each(flow_.readers[found->second], [&](size_t reader) { return tensors_[reader]; });
}

bool is_positive(const Expr& value) {
  const auto* literal = value.as<Literal>();
  return literal != nullptr && std::isnormal(literal->value.real()) && literal->value.real() > 0;
}

std::vector<Var> used_axes(const Expr& value, std::vector<Var> axes) {
  const std::vector<Var> used = vars_in(value);
  std::erase_if(axes, [&](const Var& axis) { return !contains(used, axis); });
  return axes;
}

}  // namespace tilewright
