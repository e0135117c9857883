// The same stages, with other estimates for their symbolic sizes.
#pragma once

#include <unordered_map>
#include <vector>

#include "te/stage.h"
#include "te/storage.h"

namespace tilewright {

/// An estimate belongs to its symbol, so this makes new symbols, and new tensors of them. Names and
/// positions stay, so the steps of a schedule fit the original and the copy alike. What one object
/// copies still fits together.
class Reestimator {
 public:
  /// Other sizes keep their symbols.
  explicit Reestimator(const SizeValues& estimates);

  Buffer operator()(const Buffer& tensor);
  Stage operator()(const Stage& stage);
  Program operator()(Program program);
  Views operator()(const Views& views);

 private:
  Substitution vars_;
  std::unordered_map<Var, Var> axes_;
  std::unordered_map<Buffer, Buffer> tensors_;
};

}  // namespace tilewright
