#include "frontends/te/strided_slice.h"

#include <array>

#include "ir/error.h"
#include "ir/printer.h"
#include "te/ops/slice.h"

namespace tilewright::te {
namespace {

constexpr auto kRoles = std::to_array<std::string_view>({"begin", "end", "strides"});

void check_list(const Tensor& list, std::string_view role, const Tensor& x) {
  if (!is_integer(list.type())) {
    refuse("'{}' must hold integers, but {} is {}; convert it with i64(...)", role,
           quote(list.name()), ops::type_of(list));
  }
  if (list.rank() != 1 || list.shape()[0].bounds().high > x.rank()) {
    refuse("'{}' must list at most one number per axis of {}, but {} is {}; write it as [a, b]",
           role, ops::type_of(x), quote(list.name()), ops::type_of(list));
  }
}

std::vector<Index> known_list(const Tensor& list, std::string_view role, ModelBuilder& builder) {
  std::optional<std::vector<Index>> values = builder.indices_of(list);
  if (!values) {
    refuse(
        "'{}' is {}, which is not known until run time, and such slices are not supported; give a "
        "list such as [0, N - 1], or a const",
        role, quote(list.name()));
  }
  for (Index& value : *values) {
    const bool has_wrapped = list.type() == DType::U64 && value.value() < 0;
    if (has_wrapped) value = Interval::kInfinity;
  }
  return *values;
}

}  // namespace

Tensor strided_slice(onnx::Call& call, ModelBuilder& builder) {
  const Tensor x = call.input(0);
  if (!call.has_input(1) || !call.has_input(2)) {
    refuse("an operand is missing; write strided_slice(x, begin, end, strides)");
  }
  std::vector<Tensor> lists = {call.input(1), call.input(2)};
  if (call.has_input(3)) lists.push_back(call.input(3));
  // A wrong type is a mistake, which matters more than what is not supported.
  for (size_t i = 0; i < lists.size(); ++i) check_list(lists[i], kRoles.at(i), x);

  const std::vector<Index> begin = known_list(lists[0], kRoles[0], builder);
  const std::vector<Index> end = known_list(lists[1], kRoles[1], builder);
  const std::vector<Index> strides =
      lists.size() > 2 ? known_list(lists[2], kRoles[2], builder) : Shape(begin.size(), 1);
  if (end.size() != begin.size() || strides.size() != begin.size()) {
    refuse("begin, end and strides have {}, {} and {} numbers; give as many of each", begin.size(),
           end.size(), strides.size());
  }
  if (!is_static(strides)) {
    refuse("the strides {} must be constant; fix those sizes with --dim", to_string(strides));
  }
  std::vector<ops::SliceRange> ranges(begin.size());
  for (int64_t i = 0; i < std::ssize(ranges); ++i) {
    ranges[i] = {i, begin[i], end[i], strides[i].value()};
  }
  return ops::slice(x, ranges, ops::EarlyStart::GivesNothing);
}

}  // namespace tilewright::te
