#include "api/executable.h"

#include <mutex>

#include "codegen/library/loaded_model.h"
#include "driver/compile/build_model.h"

namespace tilewright {
namespace {

/// The runtime would blame a wrong count on a signature that this caller has never seen.
void check_count(size_t count, const std::vector<Buffer>& ports, std::string_view role) {
  if (count == ports.size()) return;
  const auto names = map_each(ports, [](const Buffer& port) { return quote(port.name()); });
  refuse("the call has {} {}{}, but the pipeline has {}; pass {}", count, role,
         count == 1 ? "" : "s", ports.size(), ports.empty() ? "none" : join(names));
}

template <typename Memory>
std::vector<tw_tensor> as_tensors(const std::vector<View<Memory>>& views) {
  return map_each(views, [](const View<Memory>& view) {
    return as_tensor(view.type(), view.dims(), view.data());
  });
}

}  // namespace

struct Executable::State {
  State(const Build& build, int threads)
      : summary(build.summary),
        inputs(build.model.inputs),
        outputs(build.model.outputs),
        model(build.model, threads) {}

  BuildSummary summary;
  std::vector<Buffer> inputs;
  std::vector<Buffer> outputs;
  LoadedModel model;
  std::mutex turn;
};

Executable::Executable(const Build& build, int threads)
    : state_(std::make_shared<State>(build, threads)) {}

std::vector<Array> Executable::run(const std::vector<InputView>& inputs) const {
  check_count(inputs.size(), state_->inputs, "input");
  const std::scoped_lock lock(state_->turn);
  std::vector<tw_tensor> outputs(state_->outputs.size());
  state_->model.call(as_tensors(inputs), outputs);
  return state_->model.copy_out(outputs);
}

void Executable::run(const std::vector<InputView>& inputs,
                     const std::vector<OutputView>& outputs) const {
  check_count(inputs.size(), state_->inputs, "input");
  check_count(outputs.size(), state_->outputs, "output");
  std::vector<tw_tensor> tensors = as_tensors(outputs);
  for (size_t i = 0; i < outputs.size(); ++i) {
    // The runtime would take this for a request to find the memory itself.
    if (outputs[i].data() != nullptr || !outputs[i].dims().empty()) continue;
    refuse("output {} has no data: its pointer is null", quote(state_->outputs[i].name()));
  }
  const std::scoped_lock lock(state_->turn);
  state_->model.call(as_tensors(inputs), tensors);
}

void Executable::reset() const {
  const std::scoped_lock lock(state_->turn);
  state_->model.reset();
}

void Executable::seed(uint64_t seed) const {
  const std::scoped_lock lock(state_->turn);
  state_->model.seed(seed);
}

const BuildSummary& Executable::summary() const { return state_->summary; }

}  // namespace tilewright
