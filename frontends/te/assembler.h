// Puts the stages of a kernel file into a graph, under the names that schedules use.
//
//   let c = relu(conv2d(x, w, pads=[1, 1, 1, 1]))       c_padded, c_conv, c
//   let y[i: N] = sum[j: N](a[i, j]) / sum[j: N](b[j])  y_sum, y_sum_2, y
//
// A statement's result has the statement's name. Any other stage has that name, "_" and the word
// that its operator or reducer gave it, and then a number if the file has that name already.
#pragma once

#include <string>
#include <vector>

#include "frontends/model_builder.h"
#include "frontends/te/syntax.h"

namespace tilewright::te {

class Assembler {
 public:
  using Names = std::vector<syntax::Name>;

  Assembler(const Source& source, const syntax::File& file);

  [[nodiscard]] ModelBuilder& builder() { return builder_; }

  /// What is added from now on belongs to the statement that defines `name`.
  void begin(const syntax::Name& name) { statement_ = name; }

  /// Adds the stages behind `results` as one node, and returns handles for later ones to read.
  /// With `names`, one for each, they are the results of the statement.
  std::vector<Tensor> add(const std::string& op, std::vector<Tensor> results,
                          const Names& names = {});
  /// Adds conditions on the sizes of a call.
  void require(std::vector<SizeCheck> checks);

 private:
  [[nodiscard]] Node node_for(const std::string& op) const;
  std::string part_name(const std::string& word);

  const Source& source_;
  ModelBuilder builder_;
  NameSupply names_;
  syntax::Name statement_;
  size_t stage_count_ = 0;
};

}  // namespace tilewright::te
