#include "frontends/tensorflow/call.h"

#include <algorithm>
#include <array>

#include "ir/error.h"
#include "te/ops/reshape.h"

namespace tilewright::tensorflow {
namespace {

std::string_view kind_of(const Attribute& attribute) {
  static constexpr auto kKinds = std::to_array<std::string_view>(
      {"of another kind", "an integer", "a float", "a boolean", "a string", "a list of integers",
       "a type", "a shape", "a tensor", "a function"});
  static_assert(kKinds.size() == std::variant_size_v<Attribute>);
  return kKinds.at(attribute.index());
}

}  // namespace

const Tensor& Scope::tensor(const TensorName& name) const {
  if (!entries.contains(name.node))
    refuse("{} lies inside a branch or a loop, so nothing outside that can read it",
           quote(name.text()));
  const auto& [node, results] = entries.at(name.node);
  if (name.index < results.size()) return results[name.index];
  refuse("there is no tensor {}: in inference, node {} ({}) has {} result{}; name another",
         quote(name.text()), quote(node->name), node->op, results.size(),
         results.size() == 1 ? "" : "s");
}

Tensor Call::any_input(size_t position) {
  if (position >= input_count()) {
    refuse("input {} is missing; this operator requires it, so export the graph again", position);
  }
  seen_inputs_ = std::max(seen_inputs_, position + 1);
  return scope_->tensor(node_->inputs[position]);
}

Tensor Call::input(size_t position) {
  Tensor tensor = any_input(position);
  if (!scope_->complex.contains(tensor.buffer())) return tensor;
  refuse("input {} is complex; take its magnitudes or its parts first", position);
}

Tensor Call::complex_input(size_t position) {
  Tensor tensor = any_input(position);
  if (scope_->complex.contains(tensor.buffer())) return tensor;
  refuse("the input must be the result of an RFFT, but {}", describe_input(position));
}

Tensor Call::as_complex(const Tensor& parts) {
  scope_->complex.insert(parts.buffer().detached());
  return parts;
}

std::vector<Tensor> Call::inputs(size_t first, size_t end) {
  std::vector<Tensor> tensors = {input(first)};
  for (size_t i = first + 1; i < end; ++i) tensors.push_back(input(i));
  return tensors;
}

std::optional<Call> Call::producer(size_t position) {
  input(position);
  for (const TensorName* name = &node_->inputs[position];;) {
    if (scope_->watched.contains(scope_->tensor(*name).buffer())) return std::nullopt;
    const FileNode& node = *scope_->entries.at(name->node).node;
    if (node.op != "Identity") return Call(node, *scope_);
    name = &node.inputs.front();
  }
}

std::string Call::describe_input(size_t position) const {
  const TensorName& name = node_->inputs[position];
  return fmt::format("{} is {}", quote(name.text()), ops::type_of(scope_->tensor(name)));
}

std::vector<Expr> Call::values(size_t position, std::string_view role) {
  constexpr int64_t kLongestList = 1 << 16;
  const Tensor tensor = input(position);
  if (!is_signed(tensor.type())) {
    refuse("'{}' must hold i32 or i64, but {}; cast it", role, describe_input(position));
  }
  if (tensor.rank() > 2 || element_count(tensor.shape()).bounds().low > kLongestList) {
    refuse("'{}' must be a list of at most {} numbers, but {}; check the order of the inputs", role,
           kLongestList, describe_input(position));
  }
  if (auto elements = scope_->builder.values_of(tensor)) return *elements;
  refuse("'{}' must have a constant length of at most {}, but {}; fix its size with --dim", role,
         ModelBuilder::kMostElements, describe_input(position));
}

std::vector<Expr> Call::values(size_t position, std::string_view role, size_t count) {
  std::vector<Expr> elements = values(position, role);
  if (elements.size() == count) return elements;
  refuse("'{}' must hold {} number{} here, but {}; correct its length", role, count,
         count == 1 ? "" : "s", describe_input(position));
}

std::vector<int64_t> Call::numbers(size_t position, std::string_view role) {
  const std::vector<Index> indices = map_each(values(position, role), to_index);
  if (is_static(indices)) return constant_dims(indices);
  refuse(
      "'{}' must be known at compile time, but {} is not{}; fix that value with --set, or the "
      "sizes "
      "with --dim",
      role, quote(node_->inputs[position].text()), builder().dependence_of(input(position)));
}

int64_t Call::number(size_t position, std::string_view role) {
  values(position, role, 1);
  return numbers(position, role).front();
}

Expr Call::scalar(size_t position, std::string_view role, DType type) {
  const Tensor tensor = input(position);
  if (element_count(tensor.shape()) != 1 || tensor.type() != type) {
    refuse("'{}' must be one {}, but {}; give such a scalar", role, to_string(type),
           describe_input(position));
  }
  if (const std::optional<Array> known = scope_->builder.value_of(tensor)) return known->at(0);
  return tensor(std::vector<Index>(tensor.rank()));
}

template <typename Value>
const Value* Call::attribute(const std::string& name, bool is_required) const {
  if (const auto* value = node_->find<Value>(name)) return value;
  if (node_->attributes.contains(name)) {
    refuse("the attribute '{}' is {}, but must be {}; correct its value", name,
           kind_of(node_->attributes.at(name)), kind_of(Value()));
  }
  if (is_required) refuse("the attribute '{}' is missing; this operator requires it", name);
  return nullptr;
}

template <typename Value>
Value Call::attribute_or(const std::string& name, std::optional<Value> fallback) const {
  const auto* value = attribute<Value>(name, !fallback.has_value());
  return value != nullptr ? *value : *std::move(fallback);
}

int64_t Call::integer(const std::string& name, std::optional<int64_t> fallback) const {
  return attribute_or(name, fallback);
}

double Call::real(const std::string& name, std::optional<double> fallback) const {
  return attribute_or(name, fallback);
}

bool Call::flag(const std::string& name, bool fallback) const {
  return attribute_or(name, std::optional(fallback));
}

std::string Call::text(const std::string& name) const {
  return attribute_or<std::string>(name, std::nullopt);
}

std::vector<int64_t> Call::integers(const std::string& name,
                                    std::optional<std::vector<int64_t>> fallback) const {
  return attribute_or(name, std::move(fallback));
}

DType Call::type(const std::string& name, std::optional<DType> fallback) const {
  const auto* value = attribute<StoredType>(name, !fallback.has_value());
  return value != nullptr ? value->get() : *fallback;
}

const StoredTensor& Call::stored(const std::string& name) const {
  return *attribute<StoredTensor>(name, /*is_required=*/true);
}

std::string Call::choice(const std::string& name, const std::vector<std::string>& choices,
                         std::optional<std::string> fallback) const {
  std::string value = attribute_or(name, std::move(fallback));
  if (contains(choices, value)) return value;
  refuse("the attribute '{}' is {}; use one of {}", name, quote(value), join(choices));
}

bool Call::has_channels_last() const {
  return choice("data_format", {"NHWC", "NCHW", "NDHWC", "NCDHW"}, "NHWC").ends_with('C');
}

Tensor Call::to_channels_first(const Tensor& x) const {
  if (!has_channels_last()) return x;
  ops::expect_least_rank(x, 2, "the input");
  ops::Axes order = ops::axis_range(0, x.rank());
  std::rotate(order.begin() + 1, order.end() - 1, order.end());
  return ops::transpose(x, order);
}

Tensor Call::to_own_format(const Tensor& x) {
  if (!has_channels_last()) return x;
  ops::Axes order = ops::axis_range(0, x.rank());
  std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  Tensor result = ops::transpose(x, order);
  scope_->transposed.insert(result.buffer().detached());
  return result;
}

void Call::check_inputs() const {
  if (seen_inputs_ < input_count()) {
    refuse("input {} is one too many for this operator; remove it", seen_inputs_);
  }
  const auto* declared = node_->find<StoredType>("T");
  const auto has_it = [&](const TensorName& name) {
    const Tensor& tensor = scope_->tensor(name);
    return tensor.type() == declared->known || scope_->complex.contains(tensor.buffer());
  };
  if (declared == nullptr || declared->name == "DT_VARIANT" || input_count() == 0 ||
      std::ranges::any_of(node_->inputs, has_it)) {
    return;
  }
  refuse("the attribute 'T' is {}, but no input has that type; cast the inputs, or correct it",
         declared->name);
}

}  // namespace tilewright::tensorflow
