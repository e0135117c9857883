// Replacing a stage by several, while looking at the current definitions of those before it.
#pragma once

#include <functional>
#include <optional>

#include "graph/dataflow.h"
#include "graph/pass_options.h"

namespace tilewright {

class StageEditor {
 public:
  StageEditor(Graph& graph, const PassOptions& options);

  /// Gives `rule` each computed stage in order, and puts what it returns in the stage's place,
  /// after the stages that it has added. Then folds the new constants, and drops dead stages.
  void replace(const std::function<std::optional<Stage>(const Stage&)>& rule);

  Buffer add(Stage stage);
  /// Adds the map `value` over `axes`, and returns its element at those axes.
  Expr add_map(const std::string& name, const std::vector<Var>& axes, const Expr& value,
               Role role = Role::None);
  Buffer add_constant(const std::string& name, Constant constant);

  [[nodiscard]] const Stage& stage(const Buffer& tensor) const { return stages_.at(tensor); }
  /// These return null for another kind of stage.
  [[nodiscard]] const Map* map(const Buffer& tensor) const { return stage(tensor).as<Map>(); }
  [[nodiscard]] const Constant* constant(const Buffer& tensor) const {
    return stage(tensor).as<Constant>();
  }
  /// The value of the map that `read` takes an element of, at that element.
  [[nodiscard]] Expr inlined(const Load& read) const;

  /// Whether a user's schedule names the stage, which must then stay.
  [[nodiscard]] bool is_named(const Buffer& tensor) const {
    return options_.constraints.stages.contains(tensor.name());
  }
  /// Whether the tensor was there before the pass, and just one stage needed it.
  [[nodiscard]] bool has_one_use(const Buffer& tensor) const;
  /// The stages that read `tensor` before the pass, or nothing if it is an output or is new.
  [[nodiscard]] std::optional<std::vector<Buffer>> readers(const Buffer& tensor) const;
  /// Notes that the stage being replaced now does the work of the one that gave `tensor`.
  void absorb(const Buffer& tensor) { absorbed_.push_back(tensor); }

 private:
  Graph& graph_;
  const PassOptions& options_;
  Dataflow flow_;
  std::vector<Buffer> tensors_;  // By position in `flow_`.
  std::unordered_map<Buffer, Stage> stages_;
  std::vector<Stage> added_;
  std::vector<Buffer> absorbed_;
};

/// Whether `value` is a literal that can serve as a scale: above 0, finite and normal.
bool is_positive(const Expr& value);

/// Those of `axes` that `value` uses.
std::vector<Var> used_axes(const Expr& value, std::vector<Var> axes);

}  // namespace tilewright
