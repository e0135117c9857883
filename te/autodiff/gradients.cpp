#include "te/autodiff/gradients.h"

#include <unordered_map>

#include "ir/error.h"
#include "ir/large_stack.h"
#include "te/autodiff/differentiate.h"
#include "te/ops/operands.h"
#include "te/provenance.h"

namespace tilewright {
namespace {

void expect_differentiable(const Tensor& tensor, std::string_view remedy) {
  if (!is_float(tensor.type())) {
    refuse("{} is {}, but only a tensor of floats has a gradient; {}", quote(tensor.name()),
           ops::type_of(tensor), remedy);
  }
  if (tensor.buffer().provenance() == nullptr) {
    refuse("the definition of {} is not at hand; give a tensor that compute or an operator made",
           quote(tensor.name()));
  }
}

Tensor checked_seed(const Tensor& seed, const Tensor& output) {
  const std::string role =
      fmt::format("the seed {} of {}", quote(seed.name()), quote(output.name()));
  ops::expect_type(seed, output.type(), role);
  return ops::conform(seed, output.shape(), role);
}

/// Turns the buffers of a program back into tensors, which keep their definitions alive.
class Handles {
 public:
  /// Learns `roots` and all that they are computed from.
  explicit Handles(const std::vector<Tensor>& roots) {
    std::vector<Buffer> waiting = map_each(roots, [](const Tensor& root) { return root.buffer(); });
    while (!waiting.empty()) {
      const Buffer tensor = waiting.back();
      waiting.pop_back();
      if (tensor.provenance() == nullptr || !handles_.emplace(tensor, tensor).second) continue;
      append(waiting, Stage{tensor, tensor.provenance()->definition}.operands());
    }
  }

  void define(const Stage& stage) {
    const Stage attached = stage.with_loads(
        [&](const Load& read) { return load((*this)[read.buffer].buffer(), read.indices); });
    const Buffer& tensor = stage.tensor;
    handles_.emplace(tensor, Buffer(tensor.name(), tensor.type(), tensor.shape(),
                                    make_chain_link(Provenance{attached.definition})));
  }

  Tensor operator[](const Buffer& tensor) const {
    const auto found = handles_.find(tensor);
    return Tensor(found != handles_.end() ? found->second : tensor);
  }

 private:
  std::unordered_map<Buffer, Buffer> handles_;
};

}  // namespace

std::vector<Tensor> gradients(const std::vector<Tensor>& outputs, const std::vector<Tensor>& seeds,
                              const std::vector<Tensor>& with_respect_to) {
  if (!has_large_stack()) {
    return run_on_large_stack([&] { return gradients(outputs, seeds, with_respect_to); });
  }
  if (seeds.size() != outputs.size()) {
    refuse("there are {} outputs but {} seeds; give each output one seed of its own type and shape",
           outputs.size(), seeds.size());
  }
  std::vector<Tensor> roots = outputs;
  std::vector<Buffer> wanted;
  for (const Tensor& tensor : with_respect_to) {
    expect_differentiable(tensor, "ask for that of a float tensor");
    wanted.push_back(roots.emplace_back(tensor).buffer().detached());
  }
  const Program program = collect(roots);
  std::vector<autodiff::Seed> planted;
  for (size_t i = 0; i < outputs.size(); ++i) {
    expect_differentiable(outputs[i], "leave it out of the outputs");
    const Tensor& seed = roots.emplace_back(checked_seed(seeds[i], outputs[i]));
    planted.push_back({outputs[i].buffer().detached(), seed.buffer().detached()});
  }

  const autodiff::Backward backward = autodiff::differentiate(program, planted, wanted);
  Handles handles(roots);
  for (const Stage& stage : backward.stages) handles.define(stage);
  return map_each(backward.gradients, [&](const Buffer& gradient) { return handles[gradient]; });
}

}  // namespace tilewright
