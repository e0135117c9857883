#include "frontends/tensorflow/tensor_lists.h"

#include "frontends/tensorflow/converters.h"
#include "ir/error.h"
#include "te/ops/ops.h"

namespace tilewright::tensorflow {
namespace {

/// A TensorArray's handle comes first, and says nothing here. Its flow, which comes last, is the
/// list.
bool is_array(const std::string& op) { return op.starts_with("TensorArray"); }

Tensor list_of(Call& call) {
  const std::vector<Tensor> operands = call.all_inputs();
  return is_array(call.op()) ? operands.back() : operands.front();
}

Tensor filled_list_of(Call& call) {
  Tensor list = list_of(call);
  if (!call.scope().empty_lists.contains(list.buffer())) return list;
  refuse("the list may be read before anything is written to it, which is not supported");
}

Results reserve(Call& call) {
  if (call.flag("dynamic_size")) refuse("an array that grows is not supported; give it its size");
  call.all_inputs();
  const Expr count = call.value(is_array(call.op()) ? 0 : 1, "size");
  const Tensor list =
      ops::full(ops::sizes_from("size", {count}), Scalar::from_integer(DType::F32, 0));
  call.scope().empty_lists.insert(list.buffer().detached());
  return std::vector{list, list};
}

Tensor read(Call& call) {
  return ops::take(filled_list_of(call), ops::without_negatives(call.input(1)));
}

Tensor write(Call& call) {
  return write_elements(call.scope(), list_of(call), ops::reshape(call.input(1), {1}),
                        ops::unsqueeze(call.input(2), {0}));
}

Tensor write_all(Call& call) {
  return write_elements(call.scope(), list_of(call), call.input(1), call.input(2));
}

Tensor length(Call& call) {
  const Tensor list = list_of(call);
  ops::expect_least_rank(list, 1, "the list");
  return compute("length", std::vector<Var>(), cast(DType::I32, list.shape().front()));
}

}  // namespace

std::optional<ListWrite> as_list_write(const FileNode& node) {
  if (node.op == "TensorListSetItem" && node.inputs.size() == 3)
    return ListWrite{node.inputs[0], node.inputs[1], node.inputs[2]};
  if (node.op == "TensorArrayWriteV3" && node.inputs.size() == 4)
    return ListWrite{node.inputs[3], node.inputs[1], node.inputs[2]};
  return std::nullopt;
}

Tensor write_elements(const Scope& scope, const Tensor& list, const Tensor& indices,
                      const Tensor& elements) {
  ops::expect_least_rank(list, 1, "the list");
  ops::expect_least_rank(elements, 1, "the elements");
  Shape shape = elements.shape();
  shape.front() = list.shape().front();
  const bool is_empty = scope.empty_lists.contains(list.buffer());
  return ops::scatter_points(
      is_empty ? ops::full(shape, Scalar::from_integer(elements.type(), 0)) : list,
      ops::unsqueeze(ops::without_negatives(indices), {1}), elements);
}

Converters list_converters() {
  return {
      {"TensorArrayGatherV3", read},       {"TensorArrayReadV3", read},
      {"TensorArrayScatterV3", write_all}, {"TensorArraySizeV3", length},
      {"TensorArrayV3", reserve},          {"TensorArrayWriteV3", write},
      {"TensorListFromTensor", list_of},   {"TensorListGetItem", read},
      {"TensorListLength", length},        {"TensorListReserve", reserve},
      {"TensorListSetItem", write},        {"TensorListStack", filled_list_of},
  };
}

}  // namespace tilewright::tensorflow
