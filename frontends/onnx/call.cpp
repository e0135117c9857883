#include "frontends/onnx/call.h"

#include <algorithm>
#include <array>

#include "frontends/input_file.h"
#include "ir/printer.h"
#include "te/ops/operands.h"

namespace tilewright::onnx {
namespace {

std::string_view kind_of(const Attribute& attribute) {
  static constexpr auto kKinds = std::to_array<std::string_view>(
      {"of a kind that is not supported", "an integer", "a float", "a string", "a list of integers",
       "a list of floats", "a tensor", "a list of strings", "a graph",
       "a reference to an attribute of a function"});
  static_assert(kKinds.size() == std::variant_size_v<Attribute>);
  return kKinds.at(attribute.index());
}

/// ONNX tells 1 from 1.0 and from [1], but a person writes alpha=1 or axes=1.
template <typename Value>
std::optional<Value> as_meant(const Attribute& attribute) {
  const auto* whole = std::get_if<int64_t>(&attribute);
  if constexpr (std::same_as<Value, double>) {
    if (whole != nullptr) return static_cast<double>(*whole);
  } else if constexpr (std::same_as<Value, std::vector<int64_t>>) {
    if (whole != nullptr) return Value{*whole};
  } else if constexpr (std::same_as<Value, std::vector<double>>) {
    if (const auto* list = std::get_if<std::vector<int64_t>>(&attribute))
      return Value(list->begin(), list->end());
  }
  return std::nullopt;
}

}  // namespace

Tensor Call::input(size_t position) {
  if (std::optional<Tensor> tensor = optional_input(position)) return *tensor;
  refuse_missing(name_of(position));
}

void Call::refuse_missing(const std::string& what) const {
  if (is_in_kernel_file()) refuse("{} is missing; add it to the call", what);
  refuse("{} is missing; in opset {} this operator requires it", what, opset());
}

void Call::expect_one_element(size_t position) {
  const Tensor tensor = input(position);
  if (element_count(tensor.shape()) == 1) return;
  refuse("{} must hold one element, not {}; give a scalar", name_of(position),
         ops::type_of(tensor));
}

std::optional<Tensor> Call::optional_input(size_t position) {
  seen_inputs_ = std::max(seen_inputs_, position + 1);
  return has_input(position) ? inputs_[position] : std::nullopt;
}

std::vector<Tensor> Call::all_inputs() {
  std::vector<Tensor> tensors = {input(0)};
  for (size_t i = 1; i < inputs_.size(); ++i) tensors.push_back(input(i));
  return tensors;
}

bool Call::has_input(size_t position) const {
  return position < inputs_.size() && inputs_[position].has_value();
}

Tensor Call::integer_list(size_t position) {
  constexpr int64_t kLongestList = 1 << 16;
  Tensor tensor = input(position);
  if (tensor.type() != DType::I64 && tensor.type() != DType::I32) {
    refuse("{} must hold i64 or i32, but {} is {}; cast it", name_of(position),
           quote(node_.inputs[position]), ops::type_of(tensor));
  }
  if (tensor.rank() > 1 || element_count(tensor.shape()).bounds().low > kLongestList) {
    refuse("{} must be a list of at most {} numbers, but {} is {}; check the order of the inputs",
           name_of(position), kLongestList, quote(node_.inputs[position]), ops::type_of(tensor));
  }
  return tensor;
}

std::vector<Expr> Call::values(size_t position) {
  if (auto elements = builder_.values_of(integer_list(position))) return *elements;
  refuse("{} must have a constant length of at most {}, but {} is {}; fix its size with --dim",
         name_of(position), ModelBuilder::kMostElements, quote(node_.inputs[position]),
         ops::type_of(input(position)));
}

Expr Call::value(size_t position) {
  expect_one_element(position);
  return values(position).front();
}

std::vector<int64_t> Call::numbers(size_t position) {
  const auto known = builder_.indices_of(integer_list(position));
  if (!known) refuse_unknown(position);
  if (is_static(*known)) return constant_dims(*known);
  refuse("{} is {}, but must be constant; fix those sizes with --dim", name_of(position),
         to_string(*known));
}

std::optional<Expr> Call::scalar(size_t position) {
  const std::optional<Tensor> tensor = optional_input(position);
  if (!tensor) return std::nullopt;
  expect_one_element(position);
  if (const std::optional<Array> value = builder_.value_of(*tensor)) return value->at(0);
  return (*tensor)(std::vector<Index>(tensor->rank()));
}

std::vector<Expr> Call::elements(size_t position) {
  const Tensor tensor = input(position);
  const Index length = element_count(tensor.shape());
  if (tensor.rank() != 1 || !length.is_constant() || length.value() > ModelBuilder::kMostElements) {
    refuse("{} must be a list of a constant length of at most {}, not {}; reshape it",
           name_of(position), ModelBuilder::kMostElements, ops::type_of(tensor));
  }
  const std::optional<Array> known = builder_.value_of(tensor);
  std::vector<Expr> list;
  list.reserve(length.value());
  for (int64_t i = 0; i < length.value(); ++i) list.push_back(known ? known->at(i) : tensor(i));
  return list;
}

Scalar Call::known_scalar(size_t position) {
  const Tensor tensor = input(position);
  expect_one_element(position);
  if (const std::optional<Array> value = builder_.value_of(tensor)) return value->at(0);
  refuse_unknown(position);
}

std::optional<Index> Call::known_index(size_t position) {
  const Tensor tensor = input(position);
  if (tensor.rank() != 0 || !is_signed(tensor.type())) return std::nullopt;
  const std::optional<std::vector<Index>> known = builder_.indices_of(tensor);
  return known ? std::optional(known->front()) : std::nullopt;
}

template <typename Value>
Value Call::attribute(const std::string& name, std::optional<Value> fallback) {
  seen_attributes_.insert(name);
  const auto found = node_.attributes.find(name);
  if (found == node_.attributes.end()) {
    if (fallback) return *std::move(fallback);
    refuse_missing("the attribute " + quote(name));
  }
  if (const auto* value = std::get_if<Value>(&found->second)) return *value;
  if (auto meant = as_meant<Value>(found->second); meant && is_in_kernel_file())
    return *std::move(meant);
  refuse("the attribute '{}' is {}, but must be {}; correct its value", name,
         kind_of(found->second), kind_of(Value()));
}

int64_t Call::integer(const std::string& name, std::optional<int64_t> fallback) {
  return attribute(name, fallback);
}

double Call::real(const std::string& name, std::optional<double> fallback) {
  return attribute(name, fallback);
}

bool Call::flag(const std::string& name, bool fallback) { return integer(name, fallback) != 0; }

std::vector<int64_t> Call::integers(const std::string& name,
                                    std::optional<std::vector<int64_t>> fallback) {
  return attribute(name, std::move(fallback));
}

std::vector<double> Call::reals(const std::string& name) {
  return attribute<std::vector<double>>(name, std::nullopt);
}

std::string Call::text(const std::string& name) {
  return attribute<std::string>(name, std::nullopt);
}

std::vector<std::string> Call::texts(const std::string& name) {
  return attribute(name, std::optional(std::vector<std::string>()));
}

Array Call::array(const std::string& name) {
  return decode(attribute<StoredTensor>(name, std::nullopt), setting_.folders);
}

std::string Call::choice(const std::string& name, const std::vector<std::string>& choices) {
  std::string value = attribute(name, std::optional(choices.front()));
  if (contains(choices, value)) return value;
  refuse("the attribute '{}' is {}; use one of {}", name, quote(value), join(choices));
}

bool Call::has_attribute(const std::string& name) const { return node_.attributes.contains(name); }

std::optional<std::vector<int64_t>> Call::moved_list(const std::string& name, size_t position,
                                                     int64_t since) {
  if (opset() < since) return has_attribute(name) ? std::optional(integers(name)) : std::nullopt;
  return has_input(position) ? std::optional(numbers(position)) : std::nullopt;
}

void Call::check_all_seen() const {
  for (size_t i = seen_inputs_; i < inputs_.size(); ++i) {
    if (!has_input(i)) continue;
    refuse("input {} is one too many for opset {}; remove it, or correct the model's opset", i,
           opset());
  }
  for (const auto& [name, value] : node_.attributes) {
    if (seen_attributes_.contains(name)) continue;
    const std::string hint = suggest(name, {seen_attributes_.begin(), seen_attributes_.end()});
    refuse("the attribute {} is not supported in opset {}{}", quote(name), opset(),
           hint.empty() ? "; remove it, or correct the model's opset" : hint);
  }
}

void Call::refuse_unknown(size_t position) const {
  refuse(
      "{} must be known at compile time, but {} is not{}; fix that value with --set, or the sizes "
      "with --dim",
      name_of(position), quote(node_.inputs[position]), builder_.dependence_of(*inputs_[position]));
}

}  // namespace tilewright::onnx
