// Regrouping the elements of a narrow tensor as words, along the axis that a sum walks.
#pragma once

#include <map>
#include <optional>
#include <tuple>

#include "graph/stage_editor.h"

namespace tilewright {

/// Word j holds the elements at stride * j + dilation * i along one axis of a tensor.
struct Cut {
  size_t axis;
  int count;
  int64_t stride;
  int64_t dilation;
  /// How many of a word's elements the sum needs at most.
  int64_t needed;

  [[nodiscard]] bool is_blocks() const { return stride == count && dilation == 1; }
  auto operator<=>(const Cut&) const = default;
};

/// An operand, and how it is read when `words` runs in the place of one reduced axis.
struct WordRead {
  Cut cut;
  Load read;
  /// Whether the elements past the end of the sum lie past the end of the tensor, and so are zeros.
  bool ends_with_sum;
};

/// Nothing unless `depth` moves one index of `read`, by a constant step. A word has `count`
/// elements.
std::optional<WordRead> cut_along(Load read, const Var& depth, const Var& words, int count);

/// Makes the tensors of words, each once.
class WordMaker {
 public:
  explicit WordMaker(StageEditor& editor) : editor_(editor) {}

  /// With `is_exact`, elements past the end are zeros. `is_stored` says that the tensor may as well
  /// lie in memory.
  Buffer words_of(const Buffer& tensor, const Cut& cut, bool is_exact, bool is_stored);

 private:
  /// `value` for whole words, if it only pads, moves or flips bits, and leaves the axis `old` as it
  /// is.
  std::optional<Expr> on_words(const Expr& value, const Var& old, const Var& word, Cut cut,
                               bool is_stored);

  StageEditor& editor_;
  std::map<std::tuple<int64_t, Cut, bool, bool>, Buffer> made_;
};

}  // namespace tilewright
