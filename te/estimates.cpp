#include "te/estimates.h"

#include <algorithm>

namespace tilewright {

Reestimator::Reestimator(const SizeValues& estimates) {
  // Indices are sorted by the age of their variables.
  std::vector<Var> sizes = map_each(estimates, [](const auto& entry) { return entry.first; });
  std::ranges::sort(sizes, {}, &Var::id);
  for (const Var& size : sizes)
    vars_.emplace(size, Var::data_dependent_size(size.name(), estimates.at(size), size.source()));
}

Buffer Reestimator::operator()(const Buffer& tensor) {
  if (const auto known = tensors_.find(tensor); known != tensors_.end()) return known->second;
  const Buffer copy(tensor.name(), tensor.type(), substituter(vars_)(tensor.shape()));
  return tensors_.emplace(tensor, copy).first->second;
}

Stage Reestimator::operator()(const Stage& stage) {
  // Stages may share an axis, and the results of one reduction must go on doing so.
  Stage copy = stage.with_axes([&](const Var& axis) {
    const Var& fresh =
        axes_.try_emplace(axis, axis.name(), substitute(axis.extent(), vars_)).first->second;
    vars_.emplace(axis, fresh);
    return fresh;
  });
  copy.tensor = (*this)(stage.tensor);
  if (copy.defines_size) copy.defines_size = substitute(Index(*copy.defines_size), vars_).as_var();
  Rewriter rewriter = substituter(vars_);
  return copy.rewritten(rewriter).with_loads(
      [&](const Load& read) { return load((*this)(read.buffer), read.indices); });
}

Program Reestimator::operator()(Program program) {
  for (Stage& stage : program.stages) stage = (*this)(stage);
  for (Buffer& output : program.outputs) output = (*this)(output);
  for (SizeCheck& check : program.checks) check.condition = substitute(check.condition, vars_);
  return program;
}

Views Reestimator::operator()(const Views& views) {
  Views copy{map_each(views.stages, [&](const Stage& stage) { return (*this)(stage); })};
  for (const auto& [tensor, site] : views.sites)
    copy.sites.emplace((*this)(tensor), Views::Site{(*this)(site.home), site.offset});
  return copy;
}

}  // namespace tilewright
