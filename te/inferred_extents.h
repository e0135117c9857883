// Axes that take their extents from the tensors that they index.
//
//   const Var i("i", inferred()), j("j", inferred()), k("k", inferred());
//   const Tensor c = compute("c", {i, j}, sum({k}, a(i, k) * b(k, j)));
#pragma once

#include <string>
#include <vector>

#include "te/stage.h"

namespace tilewright {

/// As the extent of an axis of `compute` or of a reduction: the size of the tensors that are read
/// with that axis alone as an index.
Index inferred();

/// What the reads along one axis have said of its extent so far.
class ExtentFinder {
 public:
  explicit ExtentFinder(std::string axis) : axis_(std::move(axis)) {}

  /// Refuses a size that certainly differs from an earlier one.
  void note(const std::string& tensor, const Index& size);
  /// Refuses if there was no read.
  [[nodiscard]] Index extent() const;
  [[nodiscard]] bool is_known() const { return extent_.has_value(); }
  /// For the sizes that may differ.
  [[nodiscard]] const std::vector<SizeCheck>& checks() const { return checks_; }

 private:
  std::string axis_;
  std::string source_;
  std::optional<Index> extent_;
  std::vector<SizeCheck> checks_;
};

}  // namespace tilewright
