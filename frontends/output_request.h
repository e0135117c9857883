// What --output, --grad and --state ask of a model, in the same words for every front end.
//
//   flags                          differentiated   returned
//   --grad x,w                     y                y, d_x, d_w       y is the model's own output
//   --grad x,w --output h          h                h, d_x, d_w
//   --grad x,w --output d_w        y                d_w
#pragma once

#include <string>
#include <vector>

#include "frontends/model.h"

namespace tilewright {

class OutputRequest {
 public:
  /// `declared` are the model's own outputs, and `known` the names of all its tensors.
  OutputRequest(const ImportOptions& options, const std::vector<std::string>& declared,
                std::vector<std::string> known);

  /// The tensors that a front end must make the outputs of its graph, in this order. None if
  /// the model declares no output and none is chosen.
  [[nodiscard]] std::vector<std::string> imported() const;
  [[nodiscard]] const std::vector<std::string>& returned() const { return returned_; }

  /// Turns a graph with the outputs `imported` into one with the outputs `returned`.
  [[nodiscard]] Graph fulfil(Graph graph) const;

 private:
  void check_ports(const std::vector<Port>& outputs, const std::vector<Port>& wanted) const;

  std::vector<std::string> forward_;
  std::vector<std::string> with_respect_to_;
  std::vector<std::string> returned_;
  std::vector<std::string> known_;
};

}  // namespace tilewright
