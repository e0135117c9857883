// A part of a model that a call repeats. Its body is added, and compiled, once.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "frontends/model_builder.h"

namespace tilewright {

/// A call fails whose loop goes on for longer, since that may well be for ever.
constexpr int64_t kMostRunTimeIterations = int64_t{1} << 24;

/// What a body leaves behind.
struct Iteration {
  /// It compares sizes; see ModelBuilder::condition_of.
  Expr goes_on = true;
  std::vector<Tensor> carried;
  /// Those of all iterations are stacked along a new first axis.
  std::vector<Tensor> scanned = {};
};

struct Loop {
  Node node;
  /// The most iterations, if anything says. It may be negative.
  std::optional<Index> trips;
  /// Whether there is a first iteration, as far as `trips` allows one.
  Expr starts = true;
  /// The values that the first iteration gets. Their sizes may change later, but not their ranks.
  std::vector<Tensor> carried = {};
  /// Adds the body to the builder. It is called again until the carried shapes have settled.
  std::function<Iteration(const Index& iteration, const std::vector<Tensor>& carried)> body = {};
  /// Whether `trips` is the length of a tensor, so that the loop is sure to end in due time.
  bool is_bounded = false;
};

/// Returns the carried values after the last iteration, and then the stacks.
std::vector<Tensor> add_loop(ModelBuilder& builder, const Loop& loop);

}  // namespace tilewright
