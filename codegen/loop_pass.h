// A pass over the loop IR, and the running of a list of them.
#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <utility>

#include "ir/stmt.h"

namespace tilewright {

struct LoopPass {
  std::string_view name;
  std::function<Function(Function)> run;
};

/// Makes a pass of a function that rewrites statements, or of a rule for expressions.
template <auto kRewrite>
Function on_body(Function function) {
  if constexpr (std::invocable<decltype(kRewrite), const Stmt&>) {
    function.body = kRewrite(function.body);
  } else {
    Rewriter rewriter(kRewrite);
    function.body = rewrite(function.body, rewriter);
  }
  return function;
}

/// Sees the loops after each pass. Several threads may call it, for different functions.
using LoopObserver = std::function<void(std::string_view pass, const Function&)>;

inline Function run_passes(std::span<const LoopPass> passes, Function function,
                           const LoopObserver& after_pass) {
  for (const LoopPass& pass : passes) {
    function = pass.run(std::move(function));
    if (after_pass) after_pass(pass.name, function);
  }
  return function;
}

}  // namespace tilewright
