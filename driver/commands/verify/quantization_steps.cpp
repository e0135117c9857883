#include "driver/commands/verify/quantization_steps.h"

#include <algorithm>
#include <cmath>

#include "te/quantization.h"

namespace tilewright {
namespace {

constexpr double kNudge = 1.0 / 16;
/// Two drifts that are independent lie further from each other than each does from the model.
constexpr double kDriftAllowance = 1.5;

/// Equal infinities and NaNs count as no distance.
double distance(const Array& a, const Array& b) {
  double squares = 0;
  for (int64_t i = 0; i < a.size(); ++i) {
    const double x = a.at(i).real();
    const double y = b.at(i).real();
    if (x != y && !(std::isnan(x) && std::isnan(y))) squares += (x - y) * (x - y);
  }
  return std::sqrt(squares);
}

}  // namespace

double quantization_step(const Program& program, const Buffer& tensor) {
  // A stage that reads one tensor and does no arithmetic hands its step on.
  double scale = 1;
  for (const Stage* stage = &program.stage(tensor); stage->as<Map>() != nullptr;) {
    const Expr& value = stage->as<Map>()->value;
    if (as_rounding(value)) return scale;
    const std::optional<Dequantization> form = as_dequantization(value);
    const auto* factor = form ? form->scale.as<Literal>() : nullptr;
    const auto* read = (factor != nullptr ? form->level : value).as<Load>();
    if (read == nullptr) break;
    if (factor != nullptr) scale *= std::abs(factor->value.real());
    stage = &program.stage(read->buffer);
  }
  return 0;
}

std::optional<Graph> with_nudged_roundings(Graph graph) {
  bool has_roundings = false;
  Rewriter nudge([&](const Expr& node) {
    const std::optional<Rounding> rounding = as_rounding(node);
    has_roundings |= rounding.has_value();
    return rounding ? Rounding{rounding->steps + kNudge, rounding->zero}.value() : node;
  });
  // The roundings of weights are the same in every build.
  std::unordered_set<Buffer> known;
  for (Stage& stage : graph.program.stages) {
    const auto is_known = [&](const Buffer& operand) { return known.contains(operand); };
    if (stage.as<Input>() == nullptr && std::ranges::all_of(stage.operands(), is_known)) {
      known.insert(stage.tensor);
    } else {
      stage = stage.rewritten(nudge);
    }
  }
  return has_roundings ? std::optional(std::move(graph)) : std::nullopt;
}

bool is_within_drift(const Array& found, const Array& expected, const Array& nudged,
                     const Array& plain) {
  if (found.type() != expected.type() || found.dims() != expected.dims() ||
      nudged.dims() != plain.dims())
    return false;
  return distance(found, expected) <= kDriftAllowance * distance(nudged, plain);
}

}  // namespace tilewright
