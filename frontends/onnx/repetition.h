// What Loop and Scan share. One that is short, or that constants decide, is unrolled. Any other is
// repeated by the call.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "frontends/loops.h"
#include "frontends/onnx/flow_call.h"

namespace tilewright::onnx {

/// Unrolled iterations fuse with each other, but each takes time to compile.
constexpr int64_t kFewIterations = 16;

constexpr std::string_view kDryRun = "in the body, which never runs but gives the results' shapes";
std::string iteration_name(int64_t i);

/// Ends an attempt to unroll.
struct NotUnrolled : std::exception {};

/// `unroll` is told how many iterations it may add. Past the few that are worth it, it gets its
/// turn only for a body that cannot be compiled once, or that builds a sequence. Otherwise it is
/// just rehearsed, to learn the sizes and integers that the repeated loop would leave open.
Values unroll_or_repeat(FlowCall& call, const std::function<Values(int64_t most)>& unroll,
                        const std::function<Values()>& repeat);

void check_output_count(const FileGraph& body, size_t carried);

struct BodyResults {
  Expr goes_on;
  /// The carried values, and then the scanned ones.
  Values values;
};

/// `add_loop`, where sequences may be among the carried values. This sets those, and the body.
Values add_loop_of_values(FlowCall& call, Loop loop, const Values& first,
                          const std::function<BodyResults(const Index&, const Values&)>& body);

/// Where the parts of a scan input or output lie.
struct Direction {
  int64_t axis = 0;
  bool is_reversed = false;
};

/// The outputs of an unrolled body, iteration after iteration: first its state, then parts to be
/// stacked.
class Iterations {
 public:
  Iterations(const FileGraph& body, Values state);

  [[nodiscard]] const Values& state() const { return state_; }
  [[nodiscard]] size_t stack_count() const { return parts_.size(); }

  void advance(const Values& outputs);
  /// In place of all iterations: the stacks are empty, but of parts like these.
  void take_shapes_from(const Values& outputs);
  /// The last state, and then the stacks.
  Values finish(const FlowCall& call, const std::vector<Direction>& directions) &&;

 private:
  void add_parts(const Values& outputs);

  Values state_;
  std::vector<std::vector<Tensor>> parts_;
  bool is_empty_ = false;
};

}  // namespace tilewright::onnx
