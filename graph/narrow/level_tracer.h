// Follows a real value back to the levels that it was dequantised from, through the maps that pad
// it or move it.
#pragma once

#include <optional>
#include <unordered_map>

#include "graph/stage_editor.h"
#include "te/quantization.h"

namespace tilewright {

class LevelTracer {
 public:
  explicit LevelTracer(StageEditor& editor) : editor_(editor) {}

  /// `value` as a dequantisation whose level is a read. Each map on the way gets a twin that does
  /// the same to the levels.
  std::optional<Dequantization> trace(const Expr& value);
  /// Whether constants alone decide the levels of `form`.
  [[nodiscard]] bool is_constant(const Dequantization& form) const;

 private:
  std::optional<Dequantization> unfold(const Expr& value);
  /// In the axes of the map that gives `tensor`.
  std::optional<Dequantization> unfold(const Buffer& tensor);
  [[nodiscard]] Expr as_literal_if_uniform(const Expr& zero) const;

  StageEditor& editor_;
  std::unordered_map<Buffer, std::optional<Dequantization>> forms_;
};

Dequantization substituted(const Dequantization& form, const Substitution& values);

}  // namespace tilewright
